"""One tenant's storage for the length of a request or task: it follows the tenant as it moves."""

import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, TypeVar, overload

from storage_backends import arbiter, keys
from storage_backends.concurrency import in_parallel, setting
from storage_backends.contract import (
    LISTING_PAGE,
    BasePlacement,
    IndexEntry,
    Partition,
    Record,
    read_page,
    read_pages,
)
from storage_backends.errors import (
    DoesNotExist,
    NoTenant,
    PlacementGone,
    Unavailable,
    WrongTenant,
)
from storage_backends.files.names import delete_file
from storage_backends.moves.handover import await_handover
from storage_backends.moves.transfer import Transfer
from storage_backends.retry import with_retries
from storage_backends.routes import ResolvedRoute, Routes
from storage_backends.slots import SLOTS, Mode, Slot

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")

# New files by name, each with the placements known to hold it.
Uploads = dict[str, list[BasePlacement]]

# A long task looks at its route again after this many seconds. Old placements are kept far longer.
ROUTE_TRUSTED_FOR = 2.0

_current: ContextVar["Store | None"] = ContextVar("store", default=None)
# Inside a read: the results that its parts share, by name.
_reading: ContextVar[dict[Hashable, Future[Any]] | None] = ContextVar("reading", default=None)


class Destination(NamedTuple):
    """Where a slot's calls go now, the term of its fence, and whether commits are journaled."""

    placement: BasePlacement
    partition: Partition
    term: int
    journaled: bool
    slot: int


class Store:
    def __init__(self, tenant: str, routes: Routes, route: ResolvedRoute) -> None:
        self.tenant = tenant
        self.route = route
        # The files that no record names, and that no commit still in doubt could come to name.
        self.uploads: Uploads = {}
        # How many commits it has begun, by which rows that were read ahead are known to be old.
        self.commits = 0
        self._routes = routes
        self._route_read_at = time.monotonic()
        self._handed_over: set[tuple[int, int]] = set()

    def read(self, call: Callable[[], T]) -> T:
        """Run reads that use `locate`, again if the route turns out to have been too old."""
        if _reading.get() is not None:
            # The outermost read does the checking, so pool threads never touch the catalog.
            return with_retries(call)
        while True:
            try:
                with setting(_reading, {}):
                    result = with_retries(call)
            except PlacementGone:
                if not self.refresh():
                    raise
            except DoesNotExist:
                if not self.refresh_if_old():
                    raise
            else:
                if not self.refresh_if_old():
                    return result

    def once(self, name: Hashable, call: Callable[[], T]) -> T:
        """Inside read(), make a call once for all of that read's parts, on whatever thread."""
        shared, mine = _reading.get(), Future[T]()
        assert shared is not None
        first: Future[T] = shared.setdefault(name, mine)
        if first is mine:
            try:
                mine.set_result(call())
            except BaseException as error:
                del shared[name]
                mine.set_exception(error)
        return first.result()

    def read_slot(self, slot: int, call: Callable[[Destination], T]) -> T:
        """As read(), for a call on wherever one slot is."""
        return self.read(lambda: call(self.locate(slot)))

    def listing(self, slot: int, start: str, stop: str) -> Iterator[IndexEntry]:
        """Yield the keys and values in a range of one slot, wherever it is by each page."""

        def read(start: str, stop: str, size: int) -> list[IndexEntry]:
            return self.read_slot(
                slot, lambda to: to.partition.index_range(None, start, stop, size)
            )

        for entries, _ in read_pages(read, start, stop, LISTING_PAGE):
            yield from entries

    def scan(self, prefix: str) -> Iterator[Record]:
        """Yield the records under a prefix, slot by slot. The first pages are read side by side."""

        def read(slot: int, start: str) -> tuple[list[Record], str | None]:
            return self.read_slot(
                slot, lambda to: read_page(to.partition.key_range, start, keys.after(prefix), 100)
            )

        reads = [partial(read, slot, prefix) for slot in SLOTS]
        pages = self.read(lambda: in_parallel(reads, when=self.route.source.remote))
        for slot, (records, cursor) in enumerate(pages):
            yield from records
            while cursor:
                more, cursor = read(slot, cursor)
                yield from more

    def locate(self, slot: int) -> Destination:
        route = self.route
        if route.target and self._on_target(route, route.target, slot):
            partition = route.target.partition(slot)
            return Destination(route.target, partition, route.term + 1, False, slot)
        journaled = route.target is not None
        return Destination(route.source, route.source.partition(slot), route.term, journaled, slot)

    def refresh_fence(self, slot: int) -> None:
        """After a fence refused a commit, advance or hand over the slot. Needs no worker."""
        self.refresh()
        self.confirm()
        route = self.route
        if route.target and self._on_target(route, route.target, slot):
            return
        state = Slot(route.source, slot).advance_fence(route.term)
        if state.is_frozen_at(route.term) and route.handing_over:
            await_handover(Transfer(route, slot))
        elif (state.has_left or state.term > route.term) and not self.refresh():
            if state.mode is Mode.RETIRED:
                raise Unavailable("This workspace's storage has been closed.")
            raise arbiter.StaleRoute

    def shut_out_old_routes(self, slot: int) -> None:
        """Make sure that no writer whose route is older than this one's can commit to a slot."""
        self.refresh_fence(slot)
        to = self.locate(slot)
        Slot(to.placement, slot).clear_heads(to.term)

    def refresh(self) -> bool:
        """Read the route again, and say whether it changed."""
        old, self._route_read_at = self.route, time.monotonic()
        self.route = self._routes.read()
        return self.route.version != old.version

    def refresh_if_old(self) -> bool:
        changed = time.monotonic() - self._route_read_at > ROUTE_TRUSTED_FOR and self.refresh()
        return self.confirm() or changed

    def confirm(self) -> bool:
        """Make sure that the store has not moved on, and say whether the route had to change.

        Raises StaleRoute if the catalog itself is behind, rather than serve an old copy.
        """
        changed = False
        while arbiter.is_behind(self.route, cached=True):
            if not (changed := self.refresh()):
                raise arbiter.StaleRoute
        return changed

    def check_active(self) -> None:
        """Raise NoTenant or WrongTenant unless this store's tenant is the active one."""
        current_store(self.tenant)

    def discard_uploads(self) -> None:
        # What cannot be deleted now goes with its placement, and is no reason to fail a request.
        with suppress(Unavailable, OSError):
            while self.uploads:
                name, holders = self.uploads.popitem()
                delete_file(name, *(placement.files for placement in holders))

    def _on_target(self, route: ResolvedRoute, target: BasePlacement, slot: int) -> bool:
        # Before the decision to hand over, the source held everything when this route was read.
        if not route.handing_over:
            return False
        if (route.term, slot) not in self._handed_over:
            mode = Slot(target, slot).state().mode
            if mode is Mode.RETIRED:
                raise PlacementGone(f"Placement {target.id} has been retired.")
            if mode is Mode.INBOUND:
                return False
            self._handed_over.add((route.term, slot))
        return True


@contextmanager
def activate(store: Store | None) -> Iterator[None]:
    """Make a store the active one. At the end, delete the uploads that no record names."""
    token = _current.set(store)
    try:
        yield
    finally:
        _current.reset(token)
        if store:
            store.discard_uploads()


def active_tenant() -> str | None:
    return store.tenant if (store := _current.get()) else None


def current_store(owner: str | None = None) -> Store:
    """Return the active tenant's store, which must be `owner`'s if one is named."""
    store = _current.get()
    if store is None:
        raise NoTenant
    if owner is not None and owner != store.tenant:
        raise WrongTenant(
            "This query or document belongs to another tenant than the active one. Load it again "
            "inside the tenant that you mean to use."
        )
    return store


@overload
def gather(a: Callable[[], T], b: Callable[[], U], /) -> tuple[T, U]: ...
@overload
def gather(a: Callable[[], T], b: Callable[[], U], c: Callable[[], V], /) -> tuple[T, U, V]: ...
@overload
def gather(*reads: Callable[[], Any]) -> tuple[Any, ...]: ...
def gather(*reads: Callable[[], Any]) -> tuple[Any, ...]:
    """Run independent reads in the time of one round trip. They may only read documents."""
    store = current_store()
    return tuple(store.read(lambda: in_parallel(reads, when=store.route.source.remote)))
