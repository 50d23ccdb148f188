"""Bring a slot's records to the target.

Batches may land in any order, twice, or out of date: whatever changed since journaling began is in
the journal, which is not drained until the copy pass is gone.
"""

import time
from functools import partial
from typing import NamedTuple

from storage_backends import keys
from storage_backends.backoff import patiently, until_answered
from storage_backends.checkpoints import Stage, Stretch
from storage_backends.contract import Write
from storage_backends.errors import ConditionFailed
from storage_backends.moves.pacing import next_page_size, page_size
from storage_backends.moves.transfer import Transfer
from storage_backends.parallel import in_parallel
from storage_backends.slots import State, present_copy_pass


class _Copied(NamedTuple):
    records: int
    index_rows: int
    rest: Stretch | None


def copy_pages(transfer: Transfer, state: State, width: int) -> State:
    """Copy a page from each of so many stretches, and return the checkpoint after them."""
    pages = in_parallel([partial(_copy_page, transfer, each) for each in state.left[:width]])
    records = sum(page.records for page in pages)
    state = state.but(
        left=(*(page.rest for page in pages if page.rest), *state.left[width:]),
        copied=state.copied + records,
        rows=state.rows + records + sum(page.index_rows for page in pages),
    )
    return state if state.left else state.at(Stage.VERIFY)


def _copy_page(transfer: Transfer, stretch: Stretch) -> _Copied:
    started, size, target = time.monotonic(), page_size(stretch), transfer.target
    read = partial(transfer.source.partition.key_range, stretch.start, stretch.stop, size)
    records = patiently(read)
    transfer.copy_files(records)
    batches = transfer.batches([Write(None, record) for record in records])
    inserts = [partial(_insert, transfer, batch) for batch in batches]
    in_parallel(inserts, when=target.placement.remote and transfer.side_by_side(Stage.COPY))

    rows = sum(len(record.indexes) for record in records) if target.partition.has_index_rows else 0
    if len(records) < size:
        return _Copied(len(records), rows, None)
    page = next_page_size(records, time.monotonic() - started + transfer.rest_owed())
    rest = stretch._replace(start=keys.just_after(records[-1].key), page=page)
    return _Copied(len(records), rows, rest)


def _insert(transfer: Transfer, batch: list[Write]) -> None:
    """Leave out what an earlier attempt or another mover has put there."""
    target = transfer.target.partition

    def commit() -> None:
        with transfer.pace():
            target.commit([present_copy_pass(), *batch])

    while batch:
        try:
            until_answered(commit)
            return
        except ConditionFailed:
            stored = target.get_many([write.key for write in batch])
            if not any(stored):
                raise
            batch = [write for write, record in zip(batch, stored, strict=True) if record is None]
