"""Drive a move in short steps. All its state is stored, so any number of movers may run or die."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from storage_backends import arbiter
from storage_backends.calls import in_background
from storage_backends.concurrency import both, in_parallel
from storage_backends.contract import BasePlacement, Record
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
# Seconds for which steps go on from the last one's checkpoints, and do not ask the arbiter again.
# That is as safe as one long step: each write is conditional on its checkpoint.
CARRIED_FOR = 2.0


class Phase(StrEnum):
    COPYING = "copying"
    VERIFYING = "verifying"
    HANDING_OVER = "handing_over"
    # Finished or cancelled: the route's source tells which.
    ENDED = "ended"


@dataclass(frozen=True)
class Progress:
    phase: Phase
    # Each slot's state on the target, the target's id, and when they were last all read from it.
    states: Sequence[State] = ()
    target: str = ""
    read_at: float = 0.0

    @property
    def total(self) -> int:
        return sum(max(state.counted, state.copied) for state in self.states)

    @property
    def copied(self) -> int:
        return sum(state.copied for state in self.states)

    @property
    def verified(self) -> int:
        return sum(map(_verified, self.states))

    @property
    def pauses(self) -> Mapping[int, float]:
        """Return the seconds for which each slot that has been handed over refused writes."""
        return {
            n: each.pause for n, each in enumerate(self.states) if each.mode is not Mode.INBOUND
        }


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


def step(routes: Routes, term: int, seconds: float, last: Progress | None = None) -> Progress:
    """Take a begun move forward for about this long. Its `last` step's result saves some reads.

    Raises Mismatch, on which the caller cancels, or another Unavailable, on which it tries later.
    """
    route = routes.read()
    if route.term != term:
        return Progress(Phase.ENDED)
    assert route.target is not None
    if last and (last.target != route.target.id or time.monotonic() > last.read_at + CARRIED_FOR):
        last = None
    try:
        return _step(routes, route, seconds, last)
    except arbiter.StaleRoute:
        if routes.read().term == term:
            raise
        return Progress(Phase.ENDED)


def _step(routes: Routes, route: ResolvedRoute, seconds: float, last: Progress | None) -> Progress:
    assert route.target is not None
    # The arbiter knows of a move before anything is copied, and of its verdict before any freeze.
    if (route.handing_over or not last) and (phase := _follow_arbiter(routes, route)):
        return Progress(phase)
    runner = StageRunner(seconds, _backlog_allowed(route))
    # Writers wait for the handover, so it never rests and does not run at background priority.
    with in_background(when=not route.handing_over):
        read_at = last.read_at if last else time.monotonic()
        states = last.states if last else arbiter.states_of(route.target)
        slots = [(Transfer(route, number), states[number]) for number in SLOTS]
        work = _hand_over if route.handing_over else _prepare
        phase, states = work(routes, route, runner, slots)
    if runner.outrun:
        in_force = time.time() < route.write_delay_until
        routes.swap(route, route.slowed(route.write_delay if in_force else 0))
    return Progress(phase, states, route.target.id, read_at)


def _follow_arbiter(routes: Routes, route: ResolvedRoute) -> Phase | None:
    """Enter the move in the arbiter. If that is ahead, correct the route and return the phase."""
    source = arbiter.record_move(route)
    if not arbiter.is_leaving_by(source, route):
        if source.has_left:
            raise arbiter.StaleRoute
        if arbiter.veto(route.source, route.term):
            leave(routes, route.term)
        return Phase.ENDED
    if source.has_left and not route.handing_over:
        routes.swap(route, replace(route, handing_over=True))
        return Phase.HANDING_OVER
    return None


def _prepare(
    routes: Routes, route: ResolvedRoute, runner: StageRunner, slots: SlotStates
) -> tuple[Phase, list[State]]:
    states = [state for _, state in slots]
    # No slot that has records begins a stage until all have ended the one before.
    stage = min((state.stage for state in states), key=list(SlotStage).index)
    if stage is not SlotStage.READY:
        parallel = slots[0][0].is_parallel(stage)
        width = _width(states) if parallel else 1
        work = [partial(runner.run_stage, stage, width, *slot) for slot in slots]
        states = in_parallel(work, when=parallel)
    if any(state.stage in (SlotStage.COUNT, SlotStage.COPY) for state in states):
        return Phase.COPYING, states
    if any(state.stage is not SlotStage.READY for state in states):
        return Phase.VERIFYING, states
    # A slot past this term could never be frozen, and its journal would be incomplete.
    if any(state.term != route.term for state in arbiter.states_of(route.source)):
        raise arbiter.StaleRoute
    decided = routes.swap(route, replace(route, handing_over=True))
    return Phase.HANDING_OVER if decided else Phase.VERIFYING, states


def _hand_over(
    routes: Routes, route: ResolvedRoute, runner: StageRunner, slots: SlotStates
) -> tuple[Phase, list[State]]:
    assert route.target is not None
    states = [state for _, state in slots]
    left = {n: transfer for n, (transfer, state) in enumerate(slots) if state.mode is Mode.INBOUND}
    looks = in_parallel([partial(_look, each) for each in left.values()], when=slots[0][0].remote)
    sources = {number: source for number, (source, _) in zip(left, looks, strict=True)}
    idle = [number for number, (_, backlog) in zip(left, looks, strict=True) if not backlog]

    def switch(number: int) -> None:
        ready = number in idle
        if not (ready or runner.over):
            states[number], ready = runner.catch_up(left[number], states[number])
        if ready:
            states[number] = hand_over(left[number], sources[number], states[number])

    for numbers in _handover_order(list(left), idle):
        in_parallel([partial(switch, number) for number in numbers], when=slots[0][0].remote)
    # The route goes on only when the target itself has said that every slot is open.
    if all(state.mode is not Mode.INBOUND for state in states):
        routes.swap(route, ResolvedRoute(route.term + 1, route.target))
    return Phase.HANDING_OVER, states


def _look(transfer: Transfer) -> tuple[State, list[Record]]:
    """Return a slot's state on the source, and the start of its journal."""
    state, backlog = transfer.source.state, transfer.journal.page
    return both(partial(with_retries, state), partial(with_retries, backlog), when=transfer.remote)


def _handover_order(left: list[int], idle: list[int]) -> list[list[int]]:
    """Return slots in the sets that are handed over together.

    Those with an empty journal go first, several at a time, or all at once if none has a writer.
    A busy slot goes alone, so that no other lengthens its pause.
    """
    size = len(SLOTS) if idle == left else IDLE_TOGETHER
    together = [idle[at : at + size] for at in range(0, len(idle), size)]
    return together + [[number] for number in left if number not in idle]


def _backlog_allowed(route: ResolvedRoute) -> int:
    """Allow more keys at the freeze as the write delay grows: a longer pause then costs less."""
    return int(HANDOVER_KEYS * (1 + route.write_delay / FIRST_DELAY))


def _width(states: Sequence[State]) -> int:
    """Return how many key ranges of each slot to work on at once."""
    filled = sum(1 for state in states if state.counted and state.left)
    return max(1, PAGES_AT_ONCE // max(filled, 1))


def _verified(state: State) -> int:
    """Return the verified share of a slot's rows, scaled to its number of records."""
    if state.stage in (SlotStage.CATCH_UP, SlotStage.READY):
        return state.copied
    return min(state.copied, state.copied * state.verified // max(state.rows, 1))
