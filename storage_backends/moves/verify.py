"""Compare the two sides of a slot: every record and its files, and every index row."""

import time
from collections.abc import Set
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from storage_backends import keys
from storage_backends.concurrency import in_parallel
from storage_backends.contract import LISTING_PAGE, IndexEntry, Partition, Record, read_page
from storage_backends.errors import ConditionFailed
from storage_backends.files.names import is_intact
from storage_backends.moves.copy import next_page_size, page_size
from storage_backends.moves.transfer import Mismatch, Transfer
from storage_backends.rebuildable import is_rebuildable
from storage_backends.retry import with_retries
from storage_backends.slots import KeyRange, SlotStage, State

Row = TypeVar("Row", Record, IndexEntry)


class _Verified(NamedTuple):
    rows: int
    rest: KeyRange | None
    # The indexes that its records are in.
    indexes: Set[str] = frozenset()


def verify_pages(transfer: Transfer, state: State, width: int) -> State:
    """Check a page of `width` key ranges, and return the checkpoint after them. Raises Mismatch."""
    pages = in_parallel(
        [
            partial(_verify_index if each.in_index else _verify_records, transfer, state, each)
            for each in state.left[:width]
        ]
    )
    seen = sorted({name for page in pages for name in page.indexes}.difference(state.indexes))
    left = (*(page.rest for page in pages if page.rest), *state.left[width:])
    if transfer.target.placement.has_index_rows:
        left += tuple(KeyRange("", keys.LAST, name) for name in seen)
    verified = state.verified + sum(page.rows for page in pages)
    state = state.but(left=left, verified=verified, indexes=(*state.indexes, *seen))
    return state if left else state.but(stage=SlotStage.CATCH_UP)


def _verify_records(transfer: Transfer, state: State, span: KeyRange) -> _Verified:
    started, size = time.monotonic(), page_size(span)
    pages = transfer.read_both(lambda side: read_page(side.key_range, span.start, span.stop, size))
    records, different, cursor = _compare(*pages)
    _recheck(transfer, state, "record", different)
    needed = (each.files for each in records if not is_rebuildable(each.key))
    checks = [partial(_verify_file, transfer, name) for names in needed for name in names]
    in_parallel(checks, when=transfer.remote)
    page = next_page_size(records, time.monotonic() - started + transfer.rest_owed())
    rest = span._replace(start=cursor, page=page) if cursor else None
    return _Verified(len(records), rest, set().union(*(record.indexes for record in records)))


def _verify_file(transfer: Transfer, name: str) -> None:
    # A mover that stalled past the end of its move may see a file go while it looks.
    with suppress(FileNotFoundError):
        if is_intact(transfer.target.placement.files, name):
            return
    raise Mismatch("file", name)


def _verify_index(transfer: Transfer, state: State, span: KeyRange) -> _Verified:
    def read(side: Partition) -> tuple[list[IndexEntry], str | None]:
        listing = partial(side.index_range, span.in_index)
        return read_page(listing, span.start, span.stop, LISTING_PAGE)

    entries, different, cursor = _compare(*transfer.read_both(read))
    _recheck(transfer, state, f"the row in index {span.in_index} of record", different)
    return _Verified(len(entries), span._replace(start=cursor) if cursor else None)


def _compare(
    source: tuple[list[Row], str | None], target: tuple[list[Row], str | None]
) -> tuple[list[Row], set[str], str | None]:
    """Compare two pages as far as both reach.

    Returns the target's rows up to there, the keys that differ, and where the next page starts.
    """
    cursor = min(filter(None, [source[1], target[1]]), default=None)
    if source[0] == target[0]:
        return target[0], set(), cursor
    ours, theirs = (
        {row.position: row for row in rows if cursor is None or row.position < cursor}
        for rows, _ in (source, target)
    )
    different: set[str] = set()
    for at, row in (ours | theirs).items():
        if ours.get(at) != theirs.get(at):
            different |= {row.key, ours.get(at, row).key}
    return list(theirs.values()), different, cursor


def _recheck(transfer: Transfer, state: State, what: str, different: set[str]) -> None:
    """Raise Mismatch unless the journal explains each difference, or was replayed meanwhile."""
    unexplained = different and different - with_retries(transfer.journal.all_keys)
    if unexplained:
        if transfer.target.state().version != state.version:
            raise ConditionFailed(0)
        raise Mismatch(what, min(unexplained))
