"""The store's own word on a placement, which no restore of the catalog can take back.

The state of slot 0 is the arbiter. A move's verdict and every change to the deed are swapped in
there before the catalog hears of them, and nothing is destroyed unless the arbiter agrees.
"""

import time
from collections.abc import Callable
from functools import partial

from storage_backends.calls import in_background
from storage_backends.concurrency import in_parallel
from storage_backends.contract import BasePlacement
from storage_backends.errors import PlacementGone, Unavailable
from storage_backends.retry import with_retries
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import ARBITER, SLOTS, Departure, Mode, Slot, State, Verdict

# Seconds for which a process trusts a route that the store has confirmed. No catalog is restored
# as quickly as this, so a request seldom pays for the check.
CONFIRMED_FOR = 30.0
MOST_CONFIRMED = 10_000

# By the source's id: the version of the route, and when it was confirmed.
_confirmed: dict[str, tuple[tuple[int, bool], float]] = {}


class StaleRoute(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "This workspace's storage has moved on from where the catalog has it, as after a "
            "restore of the catalog. The service's operator can run `manage.py tenant reconcile`."
        )


def read(placement: BasePlacement) -> State:
    return with_retries(Slot(placement, ARBITER).state)


def states_of(placement: BasePlacement) -> list[State]:
    reads = [partial(with_retries, Slot(placement, number).state) for number in SLOTS]
    return in_parallel(reads, when=placement.remote)


def is_behind(route: ResolvedRoute, *, cached: bool = False) -> bool:
    """Say whether the store knows of a move or an erasure that this route does not.

    That is ordinary for a route that is no longer the catalog's, so read the route again.
    """
    version, at = _confirmed.get(route.source.id, (None, 0.0))
    if cached and version == route.version and time.monotonic() - at < CONFIRMED_FOR:
        return False
    try:
        with in_background():
            behind = _is_behind(route)
    except PlacementGone:
        behind = True
    if behind:
        _confirmed.pop(route.source.id, None)
    else:
        trust(route)
    return behind


def trust(route: ResolvedRoute) -> None:
    """Spare this process the check of a route that it knows to be the store's."""
    if len(_confirmed) >= MOST_CONFIRMED:
        _confirmed.clear()
    _confirmed[route.source.id] = route.version, time.monotonic()


def change(placement: BasePlacement, decide: Callable[[State], State | None]) -> State:
    """As Slot.change(), on the arbiter."""
    _confirmed.pop(placement.id, None)
    return Slot(placement, ARBITER).change(decide)


def record_move(route: ResolvedRoute) -> State:
    """Enter a route's move in its source's arbiter, as decided once the route is handing over.

    A move that was cancelled there, or that a later one has replaced, is not entered again.
    """
    assert route.target is not None
    pending = Departure(term=route.term, successor=route.target.id)

    def decide(state: State) -> State | None:
        known = state.departure
        if state.mode is Mode.RETIRED or state.term > route.term:
            return None
        if known not in (None, pending) and (state.has_left or known.term >= route.term):
            return None
        # Slots of format 1 were frozen with no verdict.
        if route.handing_over or state.has_left:
            decided = pending.model_copy(update={"verdict": Verdict.DECIDED})
            return None if decided == known else state.but(departure=decided)
        # Its fence advances in the same swap, or all the other slots would race to advance it.
        return None if pending == known else state.but(departure=pending, term=route.term)

    return change(route.source, decide)


def veto(source: BasePlacement, term: int) -> bool:
    """Make sure that no move up to this term leaves a placement. False if one has been decided."""
    cancelled = Departure(term=term, verdict=Verdict.CANCELLED)

    def decide(state: State) -> State | None:
        known = state.departure
        settled = known and (known == cancelled or known.term > term)
        return None if state.has_left or settled else state.but(departure=cancelled)

    return not change(source, decide).has_left


def is_leaving_by(state: State, route: ResolvedRoute) -> bool:
    """Say whether an arbiter has this route's move on record, and not as cancelled."""
    move, target = state.departure, route.target
    return bool(move and target and (move.term, move.successor) == (route.term, target.id))


def _is_behind(route: ResolvedRoute) -> bool:
    source = read(route.source)
    if source.mode is Mode.RETIRED or (source.successor and not is_leaving_by(source, route)):
        return True
    if not (route.target and route.handing_over):
        return source.has_left
    target = read(route.target)
    return target.has_left or target.departure is not None
