"""Catch up with the writes made during a scan, so that each group is exported as of one moment.

Writers journal their keys under any route that has a target. An export makes the source its own
target: a move that goes nowhere and is always cancelled. Nothing is frozen, so nobody waits for it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from storage_backends import arbiter, keys, markers
from storage_backends.calls import in_background
from storage_backends.concurrency import in_parallel
from storage_backends.contract import BasePlacement, Partition, Record, read_page, read_pages
from storage_backends.documents.schema import group_in
from storage_backends.errors import StorageError, Unavailable
from storage_backends.moves import journal
from storage_backends.retry import with_retries
from storage_backends.routes import ResolvedRoute, Routes
from storage_backends.slots import SLOTS, Mode, Slot

# Commit markers sort first, and are not exported.
DOCUMENTS = keys.after(markers.PREFIX)
# A record may hold 420 kB.
PAGE = 200
# While a group is never quiet, the write delay grows after every few attempts.
ATTEMPTS_PER_DELAY, MOST_ATTEMPTS = 4, 400


class ExportFailed(StorageError):
    """An export cannot be finished, and trying its step again would not help."""


def begin(routes: Routes) -> int:
    """Have writers journal, and return the first term in which they do. No move may be running."""
    while True:
        route = routes.read()
        if routes.swap(route, ResolvedRoute(route.term + 1, route.source, route.source)):
            return route.term + 1


def end(routes: Routes) -> int | None:
    """Let writers stop journaling, if they had been. Returns a term that it skipped, for seal()."""
    while _is_journaled(route := routes.read()):
        if routes.swap(route, ResolvedRoute(route.term + 2, route.source)):
            return route.term + 1
    return None


def seal(placement: BasePlacement, spare_term: int) -> bool:
    """Put every slot at a term that no route has had, and say whether no commit was journaled.

    If none was, the snapshot is the tenant's whole state for as long as is_sealed(): no writer
    holds this term, so the next one has to advance its slot, however it fences its commits.
    """

    def is_quiet(slot: Slot) -> bool:
        slot.advance(spare_term)
        journals = journal.ALL_JOURNALS, keys.after(journal.ALL_JOURNALS)
        return not read_page(slot.partition.list_keys, *journals, 1)[0]

    # The arbiter goes alone, or the others would all race to advance it.
    first, *others = (partial(is_quiet, Slot(placement, number)) for number in SLOTS)
    with in_background():
        return all([first(), *in_parallel(others, when=placement.remote)])


def is_sealed(placement: BasePlacement, spare_term: int) -> bool:
    with in_background():
        state = arbiter.read(placement)
    return state.mode is Mode.OPEN and state.term == spare_term


def journaled_route(routes: Routes) -> ResolvedRoute:
    route = routes.read()
    if not _is_journaled(route):
        raise ExportFailed("The export was interrupted. Start another.")
    return route


def changes(routes: Routes, number: int, since: int) -> Iterator[tuple[str, Record | None]]:
    """Yield the keys and records that override a slot's scan, latest last. None is a deletion.

    Each attempt reads the journal, then the records that it names. A group is settled once an
    attempt finds nothing new for it: every earlier commit has been read, and no later one.
    """
    route, delay = journaled_route(routes), 0.0
    slot = Slot(route.source, number)
    read, unread = slot.partition.key_range, journal.prefix(since)
    seen: set[str] = set()
    unsettled: set[str] | None = None
    for attempt in range(1, MOST_ATTEMPTS):
        # This closes the journals of earlier terms, so they need reading only once.
        if unread != (current := journal.prefix(route.term)):
            slot.advance(route.term)
        latest, more = read_page(read, current, keys.after(journal.ALL_JOURNALS), journal.PAGE)
        if more:
            route = _next_term(routes)
            continue
        active: set[str] = set()
        for page, _ in chain(read_pages(read, unread, current, journal.PAGE), [(latest, None)]):
            wanted = [
                key
                for key in journal.keys_in(entry for entry in page if entry.key not in seen)
                if key >= DOCUMENTS and (unsettled is None or group_in(key) in unsettled)
            ]
            active.update(map(group_in, wanted))
            yield from _records(slot.partition, wanted)
        if not active:
            # Had the journaling stopped, the quiet would prove nothing.
            journaled_route(routes)
            return
        unread, seen, unsettled = current, {entry.key for entry in latest}, active
        if attempt % ATTEMPTS_PER_DELAY == 0:
            route = _next_term(routes, delay)
            delay = route.write_delay
    raise Unavailable("The workspace changes too quickly to be exported just now.")


def _is_journaled(route: ResolvedRoute) -> bool:
    return route.target is not None and route.target.id == route.source.id


def _next_term(routes: Routes, previous_delay: float | None = None) -> ResolvedRoute:
    """Start a fresh journal. Writers must then read the route again, and so see any delay."""
    while True:
        route = journaled_route(routes)
        new = replace(route, term=route.term + 1)
        if previous_delay is not None:
            new = new.slowed(previous_delay)
        if routes.swap(route, new):
            return new


def _records(partition: Partition, wanted: list[str]) -> Iterator[tuple[str, Record | None]]:
    for at in range(0, len(wanted), PAGE):
        some = wanted[at : at + PAGE]
        yield from zip(some, with_retries(partial(partition.get_many, some)), strict=True)
