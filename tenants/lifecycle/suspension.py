"""Close a workspace to its members, and open it again. Its storage is not touched."""

from typing import Any

from django.db import transaction

from tenants.errors import Refused
from tenants.events import announce, notify_owners
from tenants.models import Tenant

REASON_LENGTH = 200


def suspend(tenant: Tenant, reason: str = "", *, by: Any = None) -> None:
    """Refuse every request from now on, showing the reason. Raises Refused."""
    if len(reason) > REASON_LENGTH:
        raise Refused(f"Keep the reason to {REASON_LENGTH} characters.")
    with transaction.atomic():
        _switch(tenant, True, reason, "This workspace is already suspended, or is not in use.")
        summary = f"Suspended the workspace: {reason}" if reason else "Suspended the workspace"
        announce(tenant, "workspace.suspended", summary, by=by)
    text = f"The workspace is suspended. Nothing is lost, and owners can export it.\n\n{reason}"
    notify_owners(tenant, "suspended", text.strip())


def resume(tenant: Tenant, *, by: Any = None) -> None:
    """Raises Refused."""
    with transaction.atomic():
        _switch(tenant, False, "", "This workspace is not suspended.")
        announce(tenant, "workspace.resumed", "Lifted the suspension", by=by)
    notify_owners(tenant, "suspension lifted", "The workspace is no longer suspended.")


def _switch(tenant: Tenant, suspended: bool, reason: str, refusal: str) -> None:
    row = Tenant.objects.filter(pk=tenant.pk, state=Tenant.State.ACTIVE, suspended=not suspended)
    if not row.update(suspended=suspended, suspension_reason=reason):
        raise Refused(refusal)
    tenant.suspended, tenant.suspension_reason = suspended, reason
