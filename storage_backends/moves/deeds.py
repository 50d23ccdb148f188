"""Change a tenant's deed, wherever its arbiter is: on the source, or handed over to the target."""

from collections.abc import Callable

from storage_backends import arbiter
from storage_backends.errors import PlacementGone
from storage_backends.moves.handover import await_handover
from storage_backends.moves.transfer import Transfer
from storage_backends.retry import RETRYABLE, with_retries
from storage_backends.routes import ResolvedRoute, Routes
from storage_backends.slots import ARBITER, Deed, Mode, State


def amend(routes: Routes, change: Callable[[Deed | None], Deed]) -> Deed | None:
    """Swap in `change(deed)`, and return the deed, or None if the tenant has been erased.

    Placements of format 1 have no deed yet. Raises StaleRoute, or another Unavailable.
    """

    def decide(state: State) -> State | None:
        return None if (new := change(state.deed)) == state.deed else state.but(deed=new)

    return _change(routes, decide).deed


def erase(routes: Routes, is_due: Callable[[Deed | None], bool]) -> Deed | None:
    """Replace the arbiter with a tombstone if `is_due(deed)`. Returns as amend() does."""
    tombstone = State(mode=Mode.RETIRED, erased=True)
    return _change(routes, lambda state: tombstone if is_due(state.deed) else None).deed


def _change(routes: Routes, decide: Callable[[State], State | None]) -> State:
    route = routes.read()
    while (state := _change_on(route, decide)) is None:
        old, route = route, routes.read()
        if route.version == old.version:
            raise arbiter.StaleRoute
    return state


def _change_on(route: ResolvedRoute, decide: Callable[[State], State | None]) -> State | None:
    def if_open(state: State) -> State | None:
        return decide(state) if state.mode is Mode.OPEN else None

    try:
        state = arbiter.change(route.source, if_open)
        if route.target and route.handing_over and state.is_frozen_at(route.term):
            with_retries(lambda: await_handover(Transfer(route, ARBITER)), RETRYABLE)
            state = arbiter.change(route.target, if_open)
    except PlacementGone:
        return None
    return state if state.mode is Mode.OPEN or state.erased else None
