"""Read a plan's branches in parallel, and merge their rows into one ordered stream."""

import heapq
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from storage_backends import keys, retry
from storage_backends.concurrency import both, in_parallel
from storage_backends.contract import IndexEntry, Record, read_page, read_pages
from storage_backends.documents import cache, heads, records
from storage_backends.documents.planner import Branch, Plan, Position, sort_key
from storage_backends.documents.schema import BaseDocument, Order, group_in
from storage_backends.documents.sorting import in_order
from storage_backends.errors import Unavailable
from storage_backends.slots import slot_of
from storage_backends.store import Destination, Store

LARGEST_READ = 1000
# Whole records can be large, so fewer are held at once.
LARGEST_DETAILED_READ = 200
LARGEST_CACHED_READ = 250
# An alternative starts once this many rows more than twice the expected ones have been taken. Its
# rows come in ranges, which costs less than fetching by key, and it may collect this many keys.
SPARE_ROWS, LISTED_FOR_EACH_FETCHED, MOST_POSSIBLE = 30, 4, 50_000


class Row(NamedTuple):
    position: Position
    key: str
    value: str = ""
    # The whole record and its placement's id, if details were asked for.
    record: Record | None = None
    placement: str = ""


# Some rows, and where their branch goes on, or None at its end.
_Chunk = tuple[list[Row], str | None]


def rows(
    store: Store, plan: Plan, after: Position | None, expected: int, details: bool
) -> Iterator[Row]:
    """Yield the rows past a position, reading about `expected` from each branch at first."""
    size, details = min(expected, LARGEST_DETAILED_READ), details or plan.details
    if plan.sort:
        found = _sort(store, plan, after)
        return fetch(store, found, size, details) if details else found
    if plan.source:
        return _from_source(store, plan, after, expected, details)
    if plan.by_whole_keys:
        ahead = (branch for branch in plan.branches if branch.start_after(after) == branch.start)
        wanted = sorted(Row(branch.position(branch.start), branch.start) for branch in ahead)
        return fetch(store, iter(wanted), size, details)
    if not _is_complete(store, plan):
        return fetch(store, _sort_without_index(store, plan, after), size, details)
    read = partial(_read, store, plan, details)
    most = LARGEST_DETAILED_READ if details else LARGEST_READ
    found = _merge(store, plan, after, read, min(expected, most), most)
    if not plan.order.each:
        return found
    # A document may have changed since its link was read, or have several links in the ranges.
    return (
        row
        for row in fetch(store, found, size, details)
        if plan.position_of(_document(plan, row.value)) == row.position
    )


def positions(store: Store, plan: Plan, expected: int) -> Iterator[Row]:
    """As rows(), but reading as little of each document as the plan allows."""
    if plan.source and not (plan.sort or plan.narrowing):
        return _numbered(plan)
    direct = not (plan.sort or plan.source or plan.by_whole_keys or plan.repeats)
    if not (direct and _is_complete(store, plan)):
        return rows(store, plan, None, expected, details=False)
    read = partial(_read, store, plan, False) if plan.order.name else _read_keys
    return _merge(store, plan, None, read, min(expected, LARGEST_READ), LARGEST_READ)


def fetch(store: Store, wanted: Iterator[Row], size: int, details: bool) -> Iterator[Row]:
    """Fill in rows that have only a position and a key, leaving out those whose record is gone."""
    while chunk := list(islice(wanted, size)):
        unread = [row.key for row in chunk if details or not row.value]
        found = store.read(partial(_get, store, unread))
        for position, key, value, *_ in chunk:
            if value and not details:
                yield Row(position, key, value)
            elif key in found:
                record, placement = found[key]
                yield Row(position, key, record.value, record if details else None, placement)
        size = min(size * 4, LARGEST_DETAILED_READ)


def _numbered(plan: Plan) -> Iterator[Row]:
    assert plan.source
    return (Row(Position(f"{number:012}", ""), key) for number, key in enumerate(plan.source()))


def _from_source(
    store: Store, plan: Plan, after: Position | None, expected: int, details: bool
) -> Iterator[Row]:
    """Yield a source's rows. If the caller rejects many, race the plan's alternative against them.

    Should that end first, the keys that it did not give are skipped unread.
    """
    possible: set[str] = set()
    is_decided = False
    ahead = (row for row in _numbered(plan) if not after or row.position > after)
    wanted = (row for row in ahead if not is_decided or row.key in possible)
    alternative = plan.alternative() if plan.alternative else None
    for seen, row in enumerate(fetch(store, wanted, min(expected, LARGEST_DETAILED_READ), details)):
        yield row
        if alternative and seen > 2 * expected + SPARE_ROWS and len(possible) < MOST_POSSIBLE:
            listed = list(islice(alternative, LISTED_FOR_EACH_FETCHED))
            possible.update(filter(None, listed))
            if len(listed) < LISTED_FOR_EACH_FETCHED:
                alternative, is_decided = None, True
                if not possible:
                    return


def _get(store: Store, wanted: list[str]) -> dict[str, tuple[Record, str]]:
    def read(group: str, its_keys: list[str]) -> list[tuple[Record, str]]:
        placement, partition, *_ = store.locate(slot_of(group))
        return [(record, placement.id) for record in partition.get_many(its_keys) if record]

    by_group: dict[str, list[str]] = {}
    for key in wanted:
        by_group.setdefault(group_in(key), []).append(key)
    reads = [partial(read, *each) for each in by_group.items()]
    results = in_parallel(reads, when=store.route.source.remote)
    return {each[0].key: each for result in results for each in result}


def _is_complete(store: Store, plan: Plan) -> bool:
    return not plan.order.name or store.route.indexes.is_complete(plan.order.mark)


def _group_of(plan: Plan, branch: Branch) -> str:
    """Return the encoded group that a branch lies in, or "" if it runs through several."""
    rest = branch.prefix.removeprefix(plan.order.prefix if plan.order.name else plan.schema.prefix)
    return "" if plan.order.across else "".join(rest.partition(keys.END)[:2])


def _document(plan: Plan, value: str, whole: Record | None = None) -> BaseDocument:
    return records.read(plan.schema.document, value, whole.detail if whole else "")


def _merge(
    store: Store,
    plan: Plan,
    after: Position | None,
    reader: Callable[[Branch, str, int, Destination], _Chunk],
    size: int,
    most: int,
) -> Iterator[Row]:
    def read(branch: Branch, start: str, size: int) -> _Chunk:
        call = partial(reader, branch, start, size)
        return store.read_slot(branch.slot, call) if start < branch.stop else ([], None)

    def stream(branch: Branch, chunk: _Chunk, size: int) -> Iterator[Row]:
        found, cursor = chunk
        yield from found
        while cursor is not None:
            size = min(size * 4, most)
            found, cursor = read(branch, cursor, size)
            yield from found

    first_reads = [partial(read, b, b.start_after(after), size) for b in plan.branches]
    chunks = store.read(lambda: in_parallel(first_reads, when=store.route.source.remote))
    return heapq.merge(*map(partial(stream, size=size), plan.branches, chunks))


def _read_keys(branch: Branch, start: str, size: int, to: Destination) -> _Chunk:
    found, cursor = read_page(to.partition.list_keys, start, branch.stop, size)
    return [Row(branch.position(key), key) for key in found], cursor


def _read(
    store: Store, plan: Plan, details: bool, branch: Branch, start: str, size: int, to: Destination
) -> _Chunk:
    def whole(at: str, record: Record) -> Row:
        return Row(branch.position(at), record.key, record.value, record, to.placement.id)

    if plan.order.each:
        return _read_list(plan.order, branch, start, size, to)
    index, group = plan.order.name, _group_of(plan, branch)
    # First pages are asked for again and again, and later ones seldom.
    is_first = group and start == branch.start and size <= LARGEST_CACHED_READ
    place = partial(plan.place_in, branch)
    reader = cache.reader(store, plan.schema, to, group, place) if is_first else to.partition
    if details and index is None:
        page, cursor = read_page(reader.key_range, start, branch.stop, size)
        return [whole(record.key, record) for record in page], cursor
    entries, cursor = read_page(partial(reader.index_range, index), start, branch.stop, size)
    if not (details and index):
        return [Row(branch.position(at), key, value) for at, key, value in entries], cursor
    found = to.partition.get_many([entry.key for entry in entries])
    return [
        whole(entry.position, record)
        for entry, record in zip(entries, found, strict=True)
        # It may have gone, or left this range, between the two reads.
        if record and branch.start <= record.indexes.get(index, "") < branch.stop
    ], cursor


def _read_list(order: Order, branch: Branch, start: str, size: int, to: Destination) -> _Chunk:
    """Read an index on a list: its links, and beside them the keys that records have themselves."""

    def read(index: str | None, omitted: str) -> _Chunk:
        listing = partial(to.partition.index_range, index)
        bounds = start.removeprefix(omitted), branch.stop.removeprefix(omitted)
        entries, cursor = read_page(listing, *bounds, size)
        return [
            Row(branch.position(omitted + at), *((key, value) if index else (heads.key_in(value),)))
            for at, key, value in entries
        ], cursor and omitted + cursor

    links = partial(read, None, "")
    if not order.has_own_keys:
        return links()
    chunks = both(links, partial(read, branch.shard, order.prefix), when=to.placement.remote)
    cursor = min((cursor for _, cursor in chunks if cursor), default=None)
    found = {row.position: row for rows, _ in chunks for row in rows}
    reached = (at for at in sorted(found) if not cursor or at < branch.position(cursor))
    return [found[at] for at in reached], cursor


def _sort(store: Store, plan: Plan, after: Position | None) -> Iterator[Row]:
    """Read every match, and yield those past a position in the order of the plan's `sort`."""
    unsorted = rows(store, replace(plan, sort=()), None, LARGEST_READ, details=False)
    pairs = (
        (rest, (row.key, row.value))
        for row in unsorted
        if plan.admits(document := _document(plan, row.value, row.record))
        and (rest := sort_key(document, plan.sort) + row.key) > (after.rest if after else "")
    )
    for rest, (key, value) in in_order(pairs):
        yield Row(Position(rest, ""), key, value)


def _sort_without_index(store: Store, plan: Plan, after: Position | None) -> Iterator[Row]:
    """Yield the position and key of each row that an index still being built would give.

    Raises Unavailable if its groups are too large to read in the time that a request may wait.
    """

    def listing(slot: int, start: str, stop: str, size: int) -> list[IndexEntry]:
        return store.read_slot(slot, lambda to: to.partition.index_range(None, start, stop, size))

    def found() -> Iterator[tuple[str, str]]:
        starts = {(each.slot, plan.schema.prefix + _group_of(plan, each)) for each in plan.branches}
        for slot, start in sorted(starts):
            read = partial(listing, slot)
            for entries, more in read_pages(read, start, keys.after(start), LARGEST_READ):
                for _, key, value in entries:
                    position = plan.position_of(_document(plan, value))
                    if position and (after is None or position > after):
                        # A space sorts before any character of a key.
                        yield " ".join(position), key
                if more and time.monotonic() > deadline:
                    raise Unavailable("This list is being prepared. Try again in a few minutes.")

    deadline = time.monotonic() + retry.TIMEOUT
    for joined, key in in_order(found()):
        yield Row(Position(*joined.split(" ")), key)
