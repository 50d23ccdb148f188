"""A tenant's audit log."""

from typing import Any

from tenants.accounts import email_of
from tenants.models import Tenant
from tenants.workspaces.models import AuditEvent


def record(tenant: Tenant, action: str, summary: str, *, by: Any = None) -> None:
    """Note that a user, or with None the system, did something. Admins read the summary."""
    AuditEvent.objects.create(
        tenant=tenant, action=action, summary=summary, actor=email_of(by) if by else ""
    )
