"""Clear away retired placements, the journals of cancelled moves, and old commit markers."""

from datetime import timedelta

from django.utils import timezone

from storage_backends import markers
from storage_backends.moves.purge import purge_journals
from tenants.background import STEP, Again, for_each_tenant, periodic, upkeep_task
from tenants.background.outbox import has_unsettled_commits
from tenants.background.queue import enqueue
from tenants.models import Move, Placement, Route, Tenant
from tenants.provisioning import release
from tenants.routes import route_from

# A placement that is still there after this long is sent to be purged once more.
PURGE_AGAIN_AFTER = timedelta(hours=1)


@periodic(30)
def purge_retired_placements() -> None:
    now = timezone.now()
    due = Placement.objects.filter(state=Placement.State.RETIRED, purge_after__lte=now)
    for placement in due.select_related("tenant").order_by("purge_after")[:200]:
        abandoned = Move.objects.filter(target=placement).exclude(phase=Move.Phase.DONE).first()
        if abandoned and abandoned.started is None and abandoned.jobs.exists():
            # The move's job may still be making it, and purges it afterwards.
            continue
        # This sends it to the back, so none is sent twice and one that fails holds up no other.
        if due.filter(pk=placement.pk).update(purge_after=now + PURGE_AGAIN_AFTER):
            purge_placement.schedule(placement.tenant, 0, placement.pk)
            if abandoned:
                clear_journals.schedule(placement.tenant, 0)


@upkeep_task
def purge_placement(tenant: Tenant, placement_id: str) -> None:
    placement = tenant.placements.filter(pk=placement_id).first()
    if placement and not release(placement, STEP):
        raise Again(after=1)


@upkeep_task
def clear_journals(tenant: Tenant) -> None:
    route = Route.objects.filter(pk=tenant.pk).first()
    if route and not purge_journals(route_from(route), STEP):
        raise Again


@for_each_tenant(24 * 3600)
def collect_garbage() -> None:
    # Without its marker, a commit that landed would be settled as one that did not.
    if not has_unsettled_commits() and not markers.collect_garbage(STEP, enqueue):
        raise Again
