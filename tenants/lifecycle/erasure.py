"""Delete a tenant: a waiting period, then close it, empty each placement, and forget it."""

import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from storage_backends.arbiter import StaleRoute
from storage_backends.errors import PlacementGone, Unavailable
from storage_backends.moves import deeds, recovery
from storage_backends.moves.purge import purge
from storage_backends.slots import Deed, Mode
from tenants.background import STEP, Again, upkeep_task
from tenants.conf import Lifecycle
from tenants.errors import Refused
from tenants.events import announce, notify_owners
from tenants.exclusion import lock_route
from tenants.lifecycle.deeds import amend, is_locked_out
from tenants.models import Job, Operation, Placement, Route, Stage, Tenant
from tenants.models.removal import Blocked, Removal, uninstalled_apps
from tenants.moves.cleanup import stop_move
from tenants.provisioning import connect, release
from tenants.provisioning.vaults import erase_vault
from tenants.routes import CatalogRoutes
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
    amend(tenant, lambda deed: deed.but(delete_after=min(due, deed.delete_after or due)))
    with transaction.atomic():
        row = Tenant.objects.filter(pk=tenant.pk).exclude(state=Tenant.State.DELETING)
        if not row.exclude(delete_after__lte=due).update(delete_after=due):
            raise Refused("This workspace is already due to be deleted.")
        announce(tenant, "deletion.requested", f"Asked for deletion on {when}", by=by)
    tenant.delete_after = due
    text = f"The workspace and everything in it will be deleted on {when}."
    if wait:
        text += f" Until then, an owner can export it or keep it:\n\n{workspace_url(tenant=tenant)}"
    notify_owners(tenant, "to be deleted", text, everyone=True)
    if not wait:
        erase.schedule(tenant, 0)


def cancel_deletion(tenant: Tenant, *, by: Any = None) -> None:
    """Open the workspace again. Raises Refused once the deletion has begun."""
    waiting = Tenant.objects.filter(pk=tenant.pk).exclude(delete_after=None)
    kept = waiting.exists() and amend(tenant, lambda deed: deed.but(delete_after=None))
    with transaction.atomic():
        if not kept or not waiting.update(delete_after=None, deletion_problem=""):
            raise Refused("This workspace has no deletion that can be cancelled.")
        announce(tenant, "deletion.cancelled", "Cancelled the deletion", by=by)
    tenant.delete_after = None
    text = "The workspace is open again, and will be kept."
    notify_owners(tenant, "deletion cancelled", text, everyone=True)


def what_blocks_deletion(tenant: Tenant) -> str:
    """Return a sentence that names the rows in the way, or "" if there are none."""
    try:
        _removal(tenant).check(SUBJECT)
    except Blocked as error:
        return str(error)
    return ""


def is_due(deed: Deed | None) -> bool:
    """Say whether a deed allows an erasure. Without one, as in format 1, the catalog decides."""
    return deed is None or (deed.delete_after is not None and deed.delete_after <= timezone.now())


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
        _removal(tenant).check(SUBJECT)
        if deed := _ask_store(tenant):
            _follow(tenant, deed)
            return True
        close(tenant)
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
        try:
            stop_move(move)
        except Unavailable as error:
            if not is_locked_out(tenant, error):
                raise
    return not move.jobs.filter(lane__isnull=False, overdue__gt=timezone.now()).exists()


def _ask_store(tenant: Tenant) -> Deed | None:
    """Have the store agree to the erasure, for good. Returns its deed if it does not."""
    try:
        if Route.objects.filter(pk=tenant.pk).exists():
            return deeds.erase(CatalogRoutes(tenant.pk), is_due)
    except StaleRoute as error:
        raise Blocked(str(error)) from error
    except Unavailable as error:
        if not is_locked_out(tenant, error):
            raise
    # There is no arbiter to ask, so at least no placement may say that it is in use.
    for placement in tenant.placements.exclude(state=Placement.State.PURGED):
        try:
            found = recovery.inspect(connect(placement))
        except Unavailable as error:
            if placement.stage == Stage.REACHED and not is_locked_out(tenant, error):
                raise
            continue
        unrouted = tenant.state in (Tenant.State.PREPARING, Tenant.State.RESTORING)
        moved = unrouted and found.states and found.arbiter.mode is Mode.FROZEN
        if moved or (found.is_live and not is_due(found.arbiter.deed)):
            raise Blocked(str(StaleRoute()))
    return None


def _follow(tenant: Tenant, deed: Deed) -> None:
    """Take the store's date: the catalog is from before a cancellation."""
    with transaction.atomic():
        due = Tenant.objects.filter(pk=tenant.pk, delete_after__lte=timezone.now())
        changed = due.update(delete_after=deed.delete_after, deletion_problem="")
        if changed and not deed.delete_after:
            announce(tenant, "deletion.cancelled", "Kept the workspace, as its storage records")


def close(tenant: Tenant) -> None:
    """Follow the store past the point of no return. Only the placements and a nameless tenant stay.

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
            backup_due=None,
            backup_state=None,
            backup_problem="",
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
    released = [erase_vault(each, STEP) and release(each, STEP, even_if_open=True) for each in left]
    if all(released):
        deletion.advance(ended=timezone.now(), expires=timezone.now() + LATE_UPLOAD_WAIT)
    return all(released)


def _forget(tenant: Tenant) -> bool:
    # A backup may have been under way too.
    if not all(erase_vault(placement, STEP) for placement in tenant.placements.all()):
        return False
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
