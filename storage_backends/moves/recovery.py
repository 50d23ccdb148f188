"""Find which of a tenant's placements holds it, from the stores alone, and take charge of that."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from storage_backends import arbiter, keys
from storage_backends.concurrency import in_parallel
from storage_backends.contract import BasePlacement
from storage_backends.errors import PlacementGone
from storage_backends.moves.handover import hand_over
from storage_backends.moves.transfer import Transfer
from storage_backends.retry import with_retries
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import ARBITER, SLOTS, Mode, Slot, State

# A lost catalog may have given out terms that no store has seen, but never this many.
TERM_JUMP = 1_000_000


class Found(NamedTuple):
    placement: BasePlacement
    # Empty if any slot is missing, as when the placement was dropped or never finished.
    states: list[State]

    @property
    def is_live(self) -> bool:
        return {each.mode for each in self.states} == {Mode.OPEN} and not self.arbiter.has_left

    @property
    def arbiter(self) -> State:
        return self.states[ARBITER]

    @property
    def term(self) -> int:
        """The highest term that it has seen."""
        moves = (each.departure.term for each in self.states if each.departure)
        return max([0, *(each.term for each in self.states), *moves])


def inspect(placement: BasePlacement) -> Found:
    try:
        return Found(placement, arbiter.states_of(placement))
    except PlacementGone:
        return Found(placement, [])


def finish_moves(found: Sequence[Found], known: ResolvedRoute | None) -> list[Found]:
    """Finish any handover that was decided, and return the placements as they then are.

    `known` is the catalog's route, which names the successor of a placement of format 1.
    """
    whole = {each.placement.id: each for each in found if each.states}
    if any(each.arbiter.erased for each in whole.values()):
        return list(found)
    for source in list(whole.values()):
        term, successor = _decided_move(source, known)
        target = whole.get(successor)
        if target and any(state.mode is Mode.INBOUND for state in target.states):
            route = ResolvedRoute(term, source.placement, target.placement, handing_over=True)
            for number in SLOTS:
                hand_over(Transfer(route, number), source.states[number], target.states[number])
            whole |= {each.placement.id: inspect(each.placement) for each in (source, target)}
    return [whole.get(each.placement.id, each) for each in found]


def live_among(found: Sequence[Found]) -> list[Found]:
    """Return the placements whose slots are all open, the one with the highest term first."""
    lives = sorted((each for each in found if each.is_live), key=lambda each: -each.term)
    # On a running site, a whole handover can come between the reads of two placements.
    others = (inspect(each.placement) for each in lives[1:])
    return [*lives[:1], *(each for each in others if each.is_live)]


def take_over(live: Found, known_term: int) -> int | None:
    """Cancel every move from a placement, and return a term that nothing has ever used.

    None means that a move was decided meanwhile. Store the route, and then call fence().
    """
    term = max(live.term, known_term) + TERM_JUMP
    return term if arbiter.veto(live.placement, term - 1) else None


def fence(route: ResolvedRoute) -> None:
    """Shut out every writer and mover on an older route, in all slots."""
    advances = [partial(Slot(route.source, number).advance, route.term) for number in SLOTS]
    in_parallel(advances, when=route.source.remote)


def holds_content(placement: BasePlacement) -> bool:
    with suppress(PlacementGone):
        lists = (placement.partition(number).list_keys for number in SLOTS)
        return any(with_retries(partial(read, keys.CONTENT, keys.CONTENT_END, 1)) for read in lists)
    return False


def _decided_move(source: Found, known: ResolvedRoute | None) -> tuple[int, str]:
    if (move := source.arbiter.departure) and source.arbiter.has_left:
        return move.term, move.successor
    if known and known.target and known.source.id == source.placement.id:
        frozen = any(state.is_frozen_at(known.term) for state in source.states)
        return known.term, known.target.id if frozen else ""
    return 0, ""
