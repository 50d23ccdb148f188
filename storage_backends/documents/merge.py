"""Read a plan's branches side by side, and merge their rows into one ordered stream."""

import heapq
from collections.abc import Iterator
from functools import partial
from itertools import islice

from storage_backends import keys
from storage_backends.contract import Record
from storage_backends.documents.planner import Branch, Plan
from storage_backends.documents.rows import Position, Row, start_of
from storage_backends.documents.schema import group_in
from storage_backends.documents.unindexed import sort_by_hand
from storage_backends.parallel import in_parallel
from storage_backends.slots import slot_of
from storage_backends.store import Store

LARGEST_READ = 1000
# Whole records can be large, so fewer are held at once.
LARGEST_DETAILED_READ = 200

# Some rows, and where their branch goes on, or None at its end.
_Chunk = tuple[list[Row], str | None]


def rows(
    store: Store, plan: Plan, after: Position | None, expected: int, details: bool
) -> Iterator[Row]:
    """Yield the rows past a position, reading about `expected` from each branch at first."""
    size = min(expected, LARGEST_DETAILED_READ)
    if plan.by_whole_keys:
        places = sorted(
            (b.start[len(b.prefix) :], b.prefix, b.start)
            for b in plan.branches
            if start_of(b, after) == b.start
        )
        return fetch(store, iter(places), size, details)
    if plan.order.name and not store.route.indexes.is_complete(plan.order.mark):
        return fetch(store, sort_by_hand(store, plan, after), size, details)
    return _merge(store, plan, after, expected, details)


def _merge(
    store: Store, plan: Plan, after: Position | None, expected: int, details: bool
) -> Iterator[Row]:
    most = LARGEST_DETAILED_READ if details else LARGEST_READ
    size = min(expected, most)

    def read(branch: Branch, start: str, size: int) -> _Chunk:
        return store.read(partial(_read, store, plan.order.name, branch, start, size, details))

    def stream(branch: Branch, chunk: _Chunk, size: int) -> Iterator[Row]:
        found, resume = chunk
        yield from found
        while resume is not None:
            size = min(size * 4, most)
            found, resume = read(branch, resume, size)
            yield from found

    first_reads = [partial(read, b, start_of(b, after), size) for b in plan.branches]
    if len(first_reads) == 1:
        return stream(plan.branches[0], first_reads[0](), size)
    chunks = store.read(lambda: in_parallel(first_reads, when=store.route.source.remote))
    return heapq.merge(*map(partial(stream, size=size), plan.branches, chunks))


def _read(
    store: Store, index: str | None, branch: Branch, start: str, size: int, details: bool
) -> _Chunk:
    if start >= branch.stop:
        return [], None
    placement, partition, *_ = store.locate(branch.slot)
    prefix, cut = branch.prefix, len(branch.prefix)
    found: list[Row]
    if details and index is None:
        records = partition.key_range(start, branch.stop, size)
        found = [(r.key[cut:], prefix, r.key, r.value, r, placement.id) for r in records]
        return found, keys.just_after(records[-1].key) if len(records) == size else None
    entries = partition.index_range(index, start, branch.stop, size)
    if details and index:
        whole = partition.get_many([entry.key for entry in entries])
        found = [
            (at[cut:], prefix, key, record.value, record, placement.id)
            for (at, key, _), record in zip(entries, whole, strict=True)
            # It may have gone, or left this range, between the two reads.
            if record and branch.start <= record.indexes.get(index, "") < branch.stop
        ]
    else:
        found = [(at[cut:], prefix, key, value, None, "") for at, key, value in entries]
    return found, keys.just_after(entries[-1].position) if len(entries) == size else None


def fetch(
    store: Store, places: Iterator[tuple[str, str, str]], size: int, details: bool
) -> Iterator[Row]:
    """Yield the rows at these positions and keys, as far as their records exist."""
    while chunk := list(islice(places, size)):
        found = store.read(partial(_get, store, [key for _, _, key in chunk]))
        for rest, prefix, key in chunk:
            if key in found:
                record, placement = found[key]
                yield (
                    rest,
                    prefix,
                    key,
                    record.value,
                    record if details else None,
                    placement if details else "",
                )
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
