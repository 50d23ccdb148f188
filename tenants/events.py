"""Announce what happened to a tenant. `tenants.workspaces` makes an audit log and mail of it."""

from typing import Any

from tenants import signals
from tenants.models import Tenant


def announce(tenant: Tenant, action: str, summary: str, *, by: Any = None) -> None:
    signals.tenant_changed.send(None, tenant=tenant, action=action, summary=summary, by=by)


def notify_owners(
    tenant: Tenant, subject: str, text: str, *, topic: str = "", everyone: bool = False
) -> None:
    """Call this outside any transaction, since a receiver may wait for a mail server."""
    signals.owners_notified.send(
        None, tenant=tenant, subject=subject, text=text, topic=topic, everyone=everyone
    )
