"""Run a move as short steps of one durable job, which outlives its worker and its broker."""

import time
from typing import NoReturn

from django.utils import timezone

from storage_backends import Unavailable
from storage_backends.arbiter import StaleRoute
from storage_backends.moves import mover
from storage_backends.moves.transfer import Mismatch
from tenants.background import STEP, Again, upkeep_task
from tenants.culprits import note_culprits
from tenants.errors import Refused
from tenants.models import Move, Tenant
from tenants.moves.cleanup import end_move, purge_placement, stop_move
from tenants.provisioning import change_tier, connect, provision
from tenants.provisioning.roster import enrol
from tenants.routes import CatalogRoutes
from tenants.tiers import get_tier

# Seconds between progress reports, before asking a store again, and after an unexpected error.
REPORT_EVERY, WAIT, WAIT_AFTER_ERROR = 0.75, 2.0, 60.0


@upkeep_task
def advance_move(tenant: Tenant, move_id: int) -> None:
    deadline = time.monotonic() + STEP
    rows, progress = Move.objects.filter(pk=move_id).select_related("target"), None
    while (move := rows.first()) and move.ended is None:
        if time.monotonic() > deadline:
            raise Again
        try:
            if move.in_place:
                _change_in_place(move)
            else:
                progress = _step(move, progress)
        except Mismatch as error:
            text = f"The copy differed in {error.what} {error.key}"
            _fail(move, f"{error} {note_culprits(tenant, 'move', text)}")
        except Refused as error:
            _fail(move, str(error))
        except StaleRoute as error:
            _wait(move, str(error), WAIT_AFTER_ERROR)
        except Unavailable as error:
            _wait(move, str(error))
    if move and move.started is None and not move.in_place:
        # It ended while this job may have been making its target, so nobody else could purge that.
        purge_placement(tenant, move.target_id)


@advance_move.on_failure
def give_up(tenant: Tenant, move_id: int) -> None:
    problem = "An unexpected error stopped the move. The operator can see its cause."
    move = Move.objects.filter(pk=move_id, ended=None).first()
    if move and not stop_move(move, problem=problem):
        # Past the decision there is no way back, and the tenant is served meanwhile.
        _report(move, problem=problem)
        advance_move.schedule(tenant, WAIT_AFTER_ERROR, move_id)


def _step(move: Move, last: mover.Progress | None = None) -> mover.Progress | None:
    routes = CatalogRoutes(move.tenant_id)
    if routes.read().term < move.term:
        if not provision(move.target):
            _wait(move)
        if _report(move, started=timezone.now()):
            enrol(move.target)
            mover.begin(routes, connect(move.target), move.term)
        return None
    progress = mover.step(routes, move.term, REPORT_EVERY, last)
    if progress.phase is mover.Phase.ENDED:
        end_move(move)
        return None
    # A mover's own measure of a pause is the fuller one, and it is given only once.
    pauses = {str(slot): seconds for slot, seconds in progress.pauses.items()} | move.pauses
    _report(
        move,
        phase=progress.phase.value,
        total=progress.total,
        copied=progress.copied,
        verified=progress.verified,
        pauses=pauses,
    )
    return progress


def _change_in_place(move: Move) -> None:
    if not change_tier(move.target, get_tier(move.to_tier)):
        _wait(move)
    enrol(move.target)
    end_move(move)


def _fail(move: Move, problem: str) -> None:
    if not stop_move(move, problem=problem):
        _wait(move, problem)


def _wait(move: Move, problem: str = "", seconds: float = WAIT) -> NoReturn:
    _report(move, problem=problem)
    raise Again(after=seconds)


def _report(move: Move, problem: str = "", **facts: object) -> bool:
    """Record how a move stands. False if it has ended."""
    under_way = Move.objects.filter(pk=move.pk, ended=None)
    return bool(under_way.update(heartbeat=timezone.now(), problem=problem, **facts))
