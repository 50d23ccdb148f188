"""Record how a move ended, and clear away retired placements, journals and commit markers."""

import logging
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from storage_backends import markers
from storage_backends.moves import mover
from storage_backends.moves.purge import StillOpen, confirm_unused, purge_journals
from tenants.background import STEP, Again, for_each_tenant, periodic, upkeep_task
from tenants.background.outbox import has_unsettled_commits
from tenants.background.queue import enqueue
from tenants.conf import Core
from tenants.models import Move, Placement, Route, Tenant
from tenants.moves.signals import move_ended, purge_due
from tenants.provisioning import connect, release
from tenants.routes import CatalogRoutes, route_from

logger = logging.getLogger(__name__)

# Nobody ever read from an abandoned target, so it need only outlast uploads that are under way.
ABANDONED_KEPT_FOR = 600.0
# A placement that is still there after this long is sent to be purged once more.
PURGE_AGAIN_AFTER = timedelta(hours=1)


def stop_move(move: Move, *, problem: str = "") -> bool:
    """Leave the tenant where it was; with a `problem`, as a failure. False if it is too late."""
    routes = CatalogRoutes(move.tenant_id)
    if not (move.in_place or mover.veto(routes, move.term)):
        return False
    # One transaction, so that no crash can part the route from the reason.
    with transaction.atomic():
        if not move.in_place:
            mover.leave(routes, move.term)
        end_move(move, problem=problem)
    return True


def end_move(move: Move, *, problem: str = "") -> None:
    """Call this once the route has left the move's term. Safe to repeat."""
    with transaction.atomic():
        # No later move can begin before this one is marked as ended, so the route still tells.
        on_target = Route.objects.filter(pk=move.tenant_id, source=move.target_id)
        arrived = on_target.filter(source__tier=move.to_tier).exists()
        stopped = Move.Phase.FAILED if problem else Move.Phase.CANCELLED
        if Move.objects.filter(pk=move.pk, ended=None).update(
            phase=Move.Phase.DONE if arrived else stopped, ended=timezone.now(), problem=problem
        ):
            if not move.in_place:
                _retire_leftover(move, arrived)
            move.refresh_from_db()
            transaction.on_commit(lambda: move_ended.send_robust(Move, move=move))


def _retire_leftover(move: Move, arrived: bool) -> None:
    kept = Core.get().retention if arrived else min(Core.get().retention, ABANDONED_KEPT_FOR)
    Placement.objects.filter(pk=move.source_id if arrived else move.target_id).update(
        state=Placement.State.RETIRED, purge_after=timezone.now() + timedelta(seconds=kept)
    )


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
    placement = tenant.placements.filter(pk=placement_id, state=Placement.State.RETIRED).first()
    route = Route.objects.filter(pk=tenant.pk).first()
    if placement is None or route is None:
        return
    try:
        confirm_unused(connect(placement), connect(route.source))
    except StillOpen as error:
        # As during a later handover. purge_retired_placements() asks again.
        logger.warning("%s", error)
        return
    answers = purge_due.send(None, placement=placement, home=route.source)
    if not (all(ready for _, ready in answers) and release(placement, STEP)):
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
