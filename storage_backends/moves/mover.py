"""Drive a move in short steps. All its state is stored, so any number of movers may run or die."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial

from storage_backends import arbiter
from storage_backends.calls import in_background
from storage_backends.concurrency import in_parallel
from storage_backends.contract import BasePlacement
from storage_backends.moves.handover import hand_over
from storage_backends.moves.stages import StageRunner
from storage_backends.moves.transfer import Transfer
from storage_backends.pacing import FIRST_DELAY
from storage_backends.retry import with_retries
from storage_backends.routes import ResolvedRoute, Routes
from storage_backends.slots import SLOTS, Mode, SlotStage, State, create_slots

# Each slot's two sides, and its state on the target as last read.
SlotStates = Sequence[tuple[Transfer, State]]

# A backlog of this many keys is usually one batch, with their index rows.
HANDOVER_KEYS = 8
IDLE_TOGETHER = 8
# Across a network, about this many pages are in hand at once, however the slots share them.
PAGES_AT_ONCE = 24


class Phase(StrEnum):
    COPYING = "copying"
    VERIFYING = "verifying"
    HANDING_OVER = "handing_over"
    # Finished or cancelled: the route's source tells which.
    ENDED = "ended"


@dataclass(frozen=True)
class Progress:
    phase: Phase
    total: int = 0
    copied: int = 0
    verified: int = 0
    # Seconds for which each slot refused writes, as far as this step saw.
    pauses: Mapping[int, float] = field(default_factory=dict)


def begin(routes: Routes, target: BasePlacement, term: int) -> None:
    """Start the move numbered `term`, unless it has been started or cancelled."""
    route = routes.read()
    if route.term >= term or route.target:
        return
    begun, source = ResolvedRoute(term, route.source, target), arbiter.read(route.source)
    if not source.has_left:
        create_slots(target)
    elif not arbiter.is_leaving_by(source, begun):
        raise arbiter.StaleRoute
    routes.swap(route, begun)


def cancel(routes: Routes, term: int) -> bool:
    """End the move numbered `term` on its source, begun or not. False if it is too late."""
    if vetoed := veto(routes, term):
        leave(routes, term)
    return vetoed


def veto(routes: Routes, term: int) -> bool:
    """Cancel a move in the store, which has the last word. False if it is too late."""
    route = routes.read()
    return route.term <= term and not route.handing_over and arbiter.veto(route.source, term)


def leave(routes: Routes, term: int) -> None:
    """Take the route past a move that the store has cancelled. Any mover may do so too."""
    while (route := routes.read()).term <= term:
        if routes.swap(route, ResolvedRoute(term + 1, route.source)):
            return


def step(routes: Routes, term: int, seconds: float) -> Progress:
    """Take a begun move forward for about this long.

    Raises Mismatch, on which the caller cancels, or another Unavailable, on which it tries later.
    """
    route = routes.read()
    if route.term != term:
        return Progress(Phase.ENDED)
    assert route.target is not None
    try:
        return _step(routes, route, seconds)
    except arbiter.StaleRoute:
        if routes.read().term == term:
            raise
        return Progress(Phase.ENDED)


def _step(routes: Routes, route: ResolvedRoute, seconds: float) -> Progress:
    assert route.target is not None
    # The arbiter knows of a move before anything is copied, and of its verdict before any freeze.
    source = arbiter.record_move(route)
    if not arbiter.is_leaving_by(source, route):
        if source.has_left:
            raise arbiter.StaleRoute
        if arbiter.veto(route.source, route.term):
            leave(routes, route.term)
        return Progress(Phase.ENDED)
    if source.has_left and not route.handing_over:
        routes.swap(route, replace(route, handing_over=True))
        return Progress(Phase.HANDING_OVER)
    transfers = [Transfer(route, number) for number in SLOTS]
    reads = [partial(with_retries, transfer.target.state) for transfer in transfers]
    slots = list(zip(transfers, in_parallel(reads, when=route.target.remote), strict=True))
    runner = StageRunner(seconds, _backlog_allowed(route))
    if route.handing_over:
        # Writers wait for this part, so it never rests and does not run at background priority.
        progress = _hand_over(routes, route, runner, slots)
    else:
        with in_background():
            progress = _prepare(routes, route, runner, slots)
    if runner.outrun:
        in_force = time.time() < route.write_delay_until
        routes.swap(route, route.slowed(route.write_delay if in_force else 0))
    return progress


def _prepare(
    routes: Routes, route: ResolvedRoute, runner: StageRunner, slots: SlotStates
) -> Progress:
    states = [state for _, state in slots]
    # No slot begins a stage until all have ended the one before.
    stage = min((state.stage for state in states), key=list(SlotStage).index)
    if stage is not SlotStage.READY:
        parallel = slots[0][0].is_parallel(stage)
        width = _width(states) if parallel else 1
        work = [partial(runner.run_stage, stage, width, *slot) for slot in slots]
        states = in_parallel(work, when=parallel)
        copying = any(state.stage in (SlotStage.COUNT, SlotStage.COPY) for state in states)
        return _progress(Phase.COPYING if copying else Phase.VERIFYING, states)
    # A slot past this term could never be frozen, and its journal would be incomplete.
    if any(state.term != route.term for state in arbiter.states_of(route.source)):
        raise arbiter.StaleRoute
    decided = routes.swap(route, replace(route, handing_over=True))
    return _progress(Phase.HANDING_OVER if decided else Phase.VERIFYING, states)


def _hand_over(
    routes: Routes, route: ResolvedRoute, runner: StageRunner, slots: SlotStates
) -> Progress:
    assert route.target is not None
    states = [state for _, state in slots]
    # The route goes on only when the target itself has said that every slot is open.
    if all(state.mode is not Mode.INBOUND for state in states):
        routes.swap(route, ResolvedRoute(route.term + 1, route.target))
        return _progress(Phase.ENDED, states)
    pauses = {}

    def switch(number: int) -> None:
        transfer, state = slots[number]
        if not runner.over and runner.catch_up(transfer, state):
            pauses[number] = hand_over(transfer)

    for numbers in _handover_order(slots):
        in_parallel([partial(switch, number) for number in numbers])
    return _progress(Phase.HANDING_OVER, states, pauses)


def _handover_order(slots: SlotStates) -> list[list[int]]:
    """Return the inbound slots, in the sets that are handed over together.

    A busy slot goes alone, so that no other lengthens its pause. Across a network, slots with an
    empty journal go several at a time.
    """
    left = {n: transfer for n, (transfer, state) in enumerate(slots) if state.mode is Mode.INBOUND}
    remote = [number for number, transfer in left.items() if transfer.remote]
    backlogs = in_parallel([partial(with_retries, left[number].journal.page) for number in remote])
    idle = [number for number, backlog in zip(remote, backlogs, strict=True) if not backlog]
    together = [idle[at : at + IDLE_TOGETHER] for at in range(0, len(idle), IDLE_TOGETHER)]
    return [[number] for number in left if number not in idle] + together


def _backlog_allowed(route: ResolvedRoute) -> int:
    """Allow more keys at the freeze as the write delay grows: a longer pause then costs less."""
    return int(HANDOVER_KEYS * (1 + route.write_delay / FIRST_DELAY))


def _width(states: Sequence[State]) -> int:
    """Return how many key ranges of each slot to work on at once."""
    filled = sum(1 for state in states if state.counted and state.left)
    return max(1, PAGES_AT_ONCE // max(filled, 1))


def _progress(
    phase: Phase, states: Sequence[State], pauses: Mapping[int, float] | None = None
) -> Progress:
    # The stored pause covers handovers that a writer finished while no mover was there.
    stored = {n: state.pause for n, state in enumerate(states) if state.mode is not Mode.INBOUND}
    return Progress(
        phase,
        total=sum(max(state.counted, state.copied) for state in states),
        copied=sum(state.copied for state in states),
        verified=sum(map(_verified, states)),
        pauses={**stored, **(pauses or {})},
    )


def _verified(state: State) -> int:
    """Return the verified share of a slot's rows, scaled to its number of records."""
    if state.stage in (SlotStage.CATCH_UP, SlotStage.READY):
        return state.copied
    return min(state.copied, state.copied * state.verified // max(state.rows, 1))
