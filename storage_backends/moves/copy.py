"""Count a slot's records, divide them into key ranges, and copy those to the target.

Batches may land in any order, twice, or out of date: whatever changed since journaling began is in
the journal, which is not replayed until the copy fence is gone.
"""

import time
from collections.abc import Sequence
from functools import partial

from storage_backends import keys
from storage_backends.concurrency import in_parallel
from storage_backends.contract import Record, Write, read_page
from storage_backends.errors import ConditionFailed
from storage_backends.moves.transfer import Transfer
from storage_backends.retry import UNANSWERED, with_retries
from storage_backends.slots import KeyRange, SlotStage, State, check_copy_fence

COUNT_PAGE = 5000
SHORTEST_RANGE, MOST_RANGES = 300, 16
# A page of whole records starts small, and grows until it takes this long or holds this much.
SMALLEST_PAGE, LARGEST_PAGE, GROWTH = 25, 1000, 40
PAGE_SECONDS, PAGE_BYTES = 3.0, 4_000_000


def count_page(transfer: Transfer, state: State) -> State:
    """Count one page of keys, and return the checkpoint after it."""
    list_keys = transfer.source.partition.list_keys
    page, cursor = read_page(list_keys, state.left[0].start, keys.CONTENT_END, COUNT_PAGE)
    stride = state.stride or SHORTEST_RANGE
    next_cut = (len(state.cuts) + 1) * stride
    # With no network to wait for, several ranges would only make for more and smaller pages.
    cuts = (*state.cuts, *page[next_cut - state.counted :: stride]) if transfer.remote else ()
    while len(cuts) >= MOST_RANGES:
        cuts, stride = cuts[1::2], 2 * stride
    state = state.but(counted=state.counted + len(page), cuts=cuts, stride=stride)
    if cursor:
        return state.but(left=(KeyRange(cursor),))
    # Whatever an empty slot has gained since is in the journal.
    return state.at(SlotStage.COPY if state.counted else SlotStage.VERIFY)


def copy_pages(transfer: Transfer, state: State, width: int) -> State:
    """Copy a page from each of `width` key ranges, and return the checkpoint after them."""
    pages = in_parallel([partial(_copy_page, transfer, each) for each in state.left[:width]])
    records = [record for page, _ in pages for record in page]
    index_rows = sum(len(record.indexes) for record in records)
    state = state.but(
        left=(*(rest for _, rest in pages if rest), *state.left[width:]),
        copied=state.copied + len(records),
        largest=max([state.largest, *map(_length, records)]),
        rows=state.rows + len(records) + index_rows * transfer.target.placement.has_index_rows,
    )
    return state if state.left else state.at(SlotStage.VERIFY, PAGE_BYTES // (state.largest or 1))


def page_size(span: KeyRange) -> int:
    return max(SMALLEST_PAGE, min(span.page, LARGEST_PAGE))


def next_page_size(records: Sequence[Record], seconds: float) -> int:
    """Return how many records to read after a page that held these and took this long."""
    size = sum(map(_length, records))
    return int(len(records) / max(1 / GROWTH, seconds / PAGE_SECONDS, size / PAGE_BYTES))


def _length(record: Record) -> int:
    return len(record.value) + len(record.detail)


def _copy_page(transfer: Transfer, span: KeyRange) -> tuple[list[Record], KeyRange | None]:
    """Return the records copied, and what is left of the range."""
    started, read = time.monotonic(), transfer.source.partition.key_range
    records, cursor = read_page(read, span.start, span.stop, page_size(span))
    transfer.copy_files(records)
    batches = transfer.batches([Write(None, record) for record in records])
    parallel = transfer.target.placement.remote and transfer.is_parallel(SlotStage.COPY)
    in_parallel([partial(_insert, transfer, batch) for batch in batches], when=parallel)
    page = next_page_size(records, time.monotonic() - started + transfer.rest_owed())
    return records, span._replace(start=cursor, page=page) if cursor else None


def _insert(transfer: Transfer, batch: list[Write]) -> None:
    """Insert a batch, less any records that an earlier attempt or another mover has inserted."""
    target = transfer.target.partition
    while batch:
        try:
            with_retries(partial(target.commit, [check_copy_fence(), *batch]), UNANSWERED)
            transfer.target_pacer.rest()
            return
        except ConditionFailed:
            stored = target.get_many([write.key for write in batch])
            if not any(stored):
                raise
            batch = [write for write, record in zip(batch, stored, strict=True) if record is None]
