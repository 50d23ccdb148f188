"""Read a plan's branches in parallel, and merge their rows into one ordered stream."""

import heapq
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from storage_backends import keys, retry
from storage_backends.concurrency import in_parallel
from storage_backends.contract import IndexEntry, Record, read_page, read_pages
from storage_backends.documents.planner import Branch, Plan, Position
from storage_backends.documents.records import parse
from storage_backends.documents.schema import group_in
from storage_backends.errors import Unavailable
from storage_backends.slots import slot_of
from storage_backends.spool import Spool
from storage_backends.store import Destination, Store

LARGEST_READ = 1000
# Whole records can be large, so fewer are held at once.
LARGEST_DETAILED_READ = 200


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
    size = min(expected, LARGEST_DETAILED_READ)
    if plan.by_whole_keys:
        ahead = (branch for branch in plan.branches if branch.start_after(after) == branch.start)
        wanted = sorted(Row(branch.position(branch.start), branch.start) for branch in ahead)
        return fetch(store, iter(wanted), size, details)
    if plan.order.name and not store.route.indexes.is_complete(plan.order.mark):
        return fetch(store, _sort_without_index(store, plan, after), size, details)
    return _merge(store, plan, after, expected, details)


def fetch(store: Store, wanted: Iterator[Row], size: int, details: bool) -> Iterator[Row]:
    """Fill in rows that have only a position and a key, leaving out those whose record is gone."""
    while chunk := list(islice(wanted, size)):
        found = store.read(partial(_get, store, [row.key for row in chunk]))
        for position, key, *_ in chunk:
            if key in found:
                record, placement = found[key]
                yield Row(position, key, record.value, record if details else None, placement)
        size = min(size * 4, LARGEST_DETAILED_READ)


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


def _merge(
    store: Store, plan: Plan, after: Position | None, expected: int, details: bool
) -> Iterator[Row]:
    most = LARGEST_DETAILED_READ if details else LARGEST_READ
    size = min(expected, most)

    def read(branch: Branch, start: str, size: int) -> _Chunk:
        call = partial(_read, plan.order.name, branch, start, size, details)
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


def _read(
    index: str | None, branch: Branch, start: str, size: int, details: bool, to: Destination
) -> _Chunk:
    def whole(at: str, record: Record) -> Row:
        return Row(branch.position(at), record.key, record.value, record, to.placement.id)

    if details and index is None:
        records, cursor = read_page(to.partition.key_range, start, branch.stop, size)
        return [whole(record.key, record) for record in records], cursor
    entries, cursor = read_page(partial(to.partition.index_range, index), start, branch.stop, size)
    if not (details and index):
        return [Row(branch.position(at), key, value) for at, key, value in entries], cursor
    found = to.partition.get_many([entry.key for entry in entries])
    return [
        whole(entry.position, record)
        for entry, record in zip(entries, found, strict=True)
        # It may have gone, or left this range, between the two reads.
        if record and branch.start <= record.indexes.get(index, "") < branch.stop
    ], cursor


def _sort_without_index(store: Store, plan: Plan, after: Position | None) -> Iterator[Row]:
    """Yield the position and key of each row that an index still being built would give.

    Raises Unavailable if its groups are too large to read in the time that a request may wait.
    """

    def listing(slot: int, start: str, stop: str, size: int) -> list[IndexEntry]:
        return store.read_slot(slot, lambda to: to.partition.index_range(None, start, stop, size))

    deadline, schema, spool = time.monotonic() + retry.TIMEOUT, plan.schema, Spool()
    groups = {(each.slot, each.prefix.partition(keys.END)[0] + keys.END) for each in plan.branches}
    for slot, group in sorted(groups):
        start, read = schema.prefix + group, partial(listing, slot)
        for entries, more in read_pages(read, start, keys.after(start), LARGEST_READ):
            spool.put(
                # A space sorts before any character of a key.
                (" ".join(position), key)
                for _, key, value in entries
                if (position := plan.position_of(parse(schema.document, value), after))
            )
            if more and time.monotonic() > deadline:
                raise Unavailable("This list is being prepared. Try again in a few minutes.")
    for joined, key in spool:
        yield Row(Position(*joined.split(" ")), key)
