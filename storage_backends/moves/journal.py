"""The keys written to a source slot during a move, for the mover to bring across."""

import json
import secrets
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from storage_backends import keys
from storage_backends.contract import Partition, Record, Write, read_pages
from storage_backends.errors import ConditionFailed, ReplyLost
from storage_backends.retry import with_retries

# Few enough to delete in one commit.
PAGE = 90
ALL_JOURNALS = keys.join(["j"])


def prefix(term: int) -> str:
    # Named by term, so the mover of a cancelled move cannot delete the next move's entries.
    return keys.join(["j", term])


def entry(term: int, writes: Iterable[Write]) -> Write:
    key = _key_at(term, time.time()) + keys.part(secrets.token_hex(8))
    return Write(None, Record(key, "{}", json.dumps([write.key for write in writes])))


def keys_in(entries: Iterable[Record]) -> list[str]:
    return sorted({key for entry in entries for key in json.loads(entry.detail)})


class Journal:
    def __init__(self, partition: Partition, term: int) -> None:
        self._partition = partition
        self._term = term
        self._start = prefix(term)
        self._stop = keys.after(self._start)

    def page(self) -> list[Record]:
        return self._partition.key_range(self._start, self._stop, PAGE)

    def all_keys(self) -> set[str]:
        pages = read_pages(self._partition.key_range, self._start, self._stop, PAGE)
        return {key for entries, _ in pages for key in keys_in(entries)}

    def arrivals_since(self, moment: float) -> int:
        """Count up to a page of newer entries. Clocks skew this, so it serves only for pacing."""
        start = _key_at(self._term, moment)
        return len(self._partition.list_keys(start, self._stop, PAGE))

    def delete(self, entries: Sequence[Record]) -> None:
        # If this fails, whatever is left is applied again, which changes nothing.
        with suppress(ConditionFailed, ReplyLost):
            with_retries(lambda: self._partition.commit([Write(entry, None) for entry in entries]))


def _key_at(term: int, moment: float) -> str:
    return prefix(term) + keys.part(int(moment * 1000))
