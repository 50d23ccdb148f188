"""Ask for a tenant's deletion, and take that back during the waiting period."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from tenants.errors import Refused
from tenants.events import announce, notify_owners
from tenants.lifecycle.conf import Lifecycle
from tenants.lifecycle.erasure import erase, what_blocks_deletion
from tenants.models import Tenant
from tenants.models.removal import Blocked
from tenants.web.links import workspace_url


def schedule_deletion(tenant: Tenant, *, by: Any = None, wait: timedelta | None = None) -> None:
    """Close a workspace, and delete it after a waiting period. Raises Refused.

    Asking again can only bring the date forward.
    """
    if problem := what_blocks_deletion(tenant):
        raise Blocked(problem)
    wait = timedelta(seconds=Lifecycle.get().deletion_wait) if wait is None else wait
    due = timezone.now() + wait
    when = f"{due:%-d %B %Y at %H:%M} UTC"
    with transaction.atomic():
        row = Tenant.objects.filter(pk=tenant.pk).exclude(state=Tenant.State.DELETING)
        if not row.exclude(delete_after__lte=due).update(delete_after=due):
            raise Refused("This workspace is already due to be deleted.")
        announce(tenant, "deletion.requested", f"Asked for deletion on {when}", by=by)
    tenant.delete_after = due
    text = f"The workspace and everything in it will be deleted on {when}."
    if wait:
        text += f" Until then, an owner can export it or keep it:\n\n{workspace_url(tenant=tenant)}"
    notify_owners(tenant, "to be deleted", text)
    if not wait:
        erase.schedule(tenant, 0)


def cancel_deletion(tenant: Tenant, *, by: Any = None) -> None:
    """Open the workspace again. Raises Refused once the deletion has begun."""
    with transaction.atomic():
        waiting = Tenant.objects.filter(pk=tenant.pk).exclude(delete_after=None)
        if not waiting.update(delete_after=None, deletion_problem=""):
            raise Refused("This workspace has no deletion that can be cancelled.")
        announce(tenant, "deletion.cancelled", "Cancelled the deletion", by=by)
    tenant.delete_after = None
    notify_owners(tenant, "deletion cancelled", "The workspace is open again, and will be kept.")
