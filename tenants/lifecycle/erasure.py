"""Delete a tenant: a waiting period, then close it, empty each placement, and forget it."""

import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from storage_backends.errors import PlacementGone
from storage_backends.moves.purge import purge
from tenants.background import STEP, Again, upkeep_task
from tenants.conf import Lifecycle
from tenants.errors import Refused
from tenants.events import announce, notify_owners
from tenants.exclusion import lock_route
from tenants.models import Job, Operation, Placement, Tenant
from tenants.models.removal import Blocked, Removal, uninstalled_apps
from tenants.moves.cleanup import stop_move
from tenants.provisioning import connect, release
from tenants.web.links import workspace_url

# Longer than any request can last. Retired slots refuse a late commit, but nothing refuses a late
# upload to a shared container, so those are emptied once more after this.
LATE_UPLOAD_WAIT = timedelta(hours=1)
STEP_PAUSE = 0.25
SUBJECT = "This workspace"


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


def what_blocks_deletion(tenant: Tenant) -> str:
    """Return a sentence that names the rows in the way, or "" if there are none."""
    try:
        _removal(tenant).check(SUBJECT)
    except Blocked as error:
        return str(error)
    return ""


@upkeep_task
def erase(tenant: Tenant) -> None:
    # start_due_work() asks again, until the blocker has gone or the deletion is cancelled.
    with suppress(Blocked):
        if not _step(tenant):
            raise Again(after=STEP_PAUSE)


def erase_now(tenant: Tenant) -> None:
    """Do in this process what workers would. Raises Blocked."""
    while not _step(tenant):
        time.sleep(STEP_PAUSE)


def _step(tenant: Tenant) -> bool:
    """Work for a short while. False means: call again."""
    try:
        return _advance(tenant)
    except Blocked as error:
        problem = str(error)
        due = Q(delete_after__isnull=False) | Q(state=Tenant.State.DELETING)
        row = Tenant.objects.filter(due, pk=tenant.pk)
        if row.filter(deletion_problem="").update(deletion_problem=problem):
            notify_owners(tenant, "not deleted yet", f"Nothing has been removed. {problem}")
        row.exclude(deletion_problem=problem).update(deletion_problem=problem)
        raise


def _advance(tenant: Tenant) -> bool:
    if Tenant.objects.filter(pk=tenant.pk, delete_after__lte=timezone.now()).exists():
        if not _end_move(tenant):
            return False
        _close(tenant)
    deletion = tenant.operations.filter(kind=Operation.Kind.DELETION).first()
    if deletion is None:
        return True
    if deletion.expires is None:
        return _release_placements(tenant, deletion)
    return deletion.expires > timezone.now() or _forget(tenant)


def _end_move(tenant: Tenant) -> bool:
    """Stop any move. False while its job runs, since that may be making unrecorded storage."""
    move = tenant.moves.first()
    if move is None:
        return True
    if move.ended is None:
        stop_move(move)
    return not move.jobs.filter(lane__isnull=False, overdue__gt=timezone.now()).exists()


def _close(tenant: Tenant) -> None:
    """Pass the point of no return. Only the placements and a nameless tenant stay.

    Raises Blocked, having changed nothing.
    """
    with transaction.atomic():
        lock_route(tenant.pk)
        if not Tenant.objects.filter(pk=tenant.pk, delete_after__lte=timezone.now()).update(
            state=Tenant.State.DELETING,
            delete_after=None,
            slug=f"deleted-{tenant.pk.hex}",
            name="",
            domain="",
            suspension_reason="",
            deletion_problem="",
        ):
            return
        tenant.jobs.exclude(task=erase.name).delete()
        _removal(tenant).run(SUBJECT)
        tenant.operations.create(kind=Operation.Kind.DELETION)


def _removal(tenant: Tenant) -> Removal:
    """Raises Blocked where rows of the tenant may lie in tables that Django no longer knows."""
    if missing := uninstalled_apps():
        raise Blocked(f"The catalog has tables of {' and '.join(missing)}. Install those apps.")
    return Removal(tenant, *tenant.placements.all(), spared=(Tenant, Placement, Job))


def _release_placements(tenant: Tenant, deletion: Operation) -> bool:
    left = tenant.placements.exclude(state=Placement.State.PURGED)
    # Each gets its turn, so that one which waits for Azure holds up no other.
    released = [release(placement, STEP, even_if_open=True) for placement in left]
    if all(released):
        deletion.advance(ended=timezone.now(), expires=timezone.now() + LATE_UPLOAD_WAIT)
    return all(released)


def _forget(tenant: Tenant) -> bool:
    # A pool that has been removed took any late upload with it.
    for placement in tenant.placements.exclude(pool=None):
        with suppress(PlacementGone):
            if placement.model.shared and not purge(connect(placement), STEP):
                return False
    with transaction.atomic():
        _removal(tenant).check(SUBJECT)
        tenant.placements.all().delete()
        Tenant.objects.filter(pk=tenant.pk).delete()
    return True
