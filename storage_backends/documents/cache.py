"""Meta.cached: answer reads from this process's memory, once the group's head has confirmed them.

Every commit lists its cached documents in the head. So one strong read of that small record says
what has changed since an answer was kept, and only those documents are read again. This rests on
no clock and no message between processes, and an answer is as new as the store's own would be.
"""

import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from math import inf
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from cachetools import LRUCache

from storage_backends import envelope, keys
from storage_backends.concurrency import in_parallel
from storage_backends.contract import IndexEntry, Partition, Record
from storage_backends.documents import changelog
from storage_backends.documents.changelog import Changed
from storage_backends.documents.heads import Head, current_head
from storage_backends.documents.schema import Schema
from storage_backends.store import Destination, Store

# In bytes: all that a process keeps, one answer, and about what Python adds to each row.
CAPACITY, LARGEST_ANSWER, ROW_OVERHEAD = 32 * 2**20, 2**19, 700
# An index is read this much further, so that a few rows can leave a page without a new query.
SPARE_ROWS = 5
# Past this many documents to read again, one query costs less.
MOST_READ_AGAIN = 3
# An answer is given up once this many commits have followed it unasked.
LONGEST_HISTORY = 500

# Gives the only position that a record with this key can have in a range, if that is known.
Place = Callable[[str], str | None]


class Memory:
    """Values by name, of which the least recently used go first."""

    def __init__(self) -> None:
        self._sized: LRUCache[Hashable, tuple[int, Any]] = LRUCache(CAPACITY, itemgetter(0))
        self._lock = threading.Lock()

    def get(self, name: Hashable) -> Any:
        with self._lock:
            return self._sized.get(name, (0, None))[1]

    def put(self, name: Hashable, value: object, size: int = 0) -> None:
        if size <= LARGEST_ANSWER:
            with self._lock:
                self._sized[name] = size + ROW_OVERHEAD, value


memory = Memory()


class _Range(NamedTuple):
    start: str
    stop: str
    limit: int
    in_index: str | None = None
    # Whether its rows are whole records.
    whole: bool = True

    @classmethod
    def of_one(cls, key: str) -> "_Range":
        return cls(key, keys.just_after(key), 1)

    @property
    def rows_kept(self) -> int:
        return self.limit + (SPARE_ROWS if self.in_index else 0)

    def row(self, record: Record) -> Record | IndexEntry:
        position = record.indexes.get(self.in_index, "") if self.in_index else record.key
        return record if self.whole else IndexEntry(position, record.key, record.value)


class _Answer(NamedTuple):
    # The rows are right for every document that no later commit than this has changed.
    as_of: str
    rows: list[Any]
    # The range holds no other row before this position.
    reach: str
    # When the store gave them.
    at: float


def reader(
    store: Store, schema: Schema, to: Destination, group: str, place: Place = str
) -> "Partition | GroupCache":
    """Return what reads one type's records in an encoded group."""
    # Code that logs nothing strikes the mark, which comes back only under a new term.
    if schema.cached and pays(store, to) and store.route.indexes.is_complete(schema.cached):
        return GroupCache(store, to, group, schema.prefix, place)
    return to.partition


def pays(store: Store, to: Destination) -> bool:
    """A local read costs less than confirming it, and a move is about to outdate every answer."""
    return to.placement.remote and not store.route.target


class GroupCache:
    """The reading methods of a Partition, for one group's keys with this prefix."""

    def __init__(
        self, store: Store, to: Destination, group: str, prefix: str = "", place: Place = str
    ) -> None:
        self._store, self._to, self._group = store, to, group
        self._prefix, self._place = prefix, place
        # Under this name, memory holds the latest commit that this process knows to have landed.
        self._name = store.tenant, to.placement.id, to.term, group

    def get(self, key: str) -> Record | None:
        found = self._rows(_Range.of_one(key), lambda _: [self._to.partition.get(key)])
        return next(iter(found), None)

    def get_many(self, wanted: Sequence[str]) -> list[Record | None]:
        read = partial(self._to.partition.get_many, wanted)
        if len(wanted) != 1:
            return read()
        return self._rows(_Range.of_one(wanted[0]), lambda _: read()) or [None]

    def key_range(self, start: str, stop: str, limit: int) -> list[Record]:
        read = partial(self._to.partition.key_range, start, stop)
        return self._rows(_Range(start, stop, limit), read)

    def index_range(self, index: str | None, start: str, stop: str, limit: int) -> list[IndexEntry]:
        read = partial(self._to.partition.index_range, index, start, stop)
        return self._rows(_Range(start, stop, limit, index, whole=False), read)

    def committed(self, head: Head, saved: Iterable[Record]) -> None:
        """Learn of a commit by this process, which left this head and these records."""
        latest = self._follow(head)
        # The many records of a bulk write would only push out those that are being read.
        for record in saved if changelog.names_its_keys(head.changes) else ():
            self._keep_record(record, latest)

    def _rows(self, wanted: _Range, read: Callable[[int], list[Any]]) -> list[Any]:
        kept = memory.get((self._name, wanted))
        answer = kept and self._brought_up_to_date(wanted, kept)
        if not answer:
            as_of = memory.get(self._name)
            as_of = self._latest()[0] if as_of is None else as_of
            rows = list(filter(None, read(wanted.rows_kept)))
            is_full = len(rows) == wanted.rows_kept
            reach = keys.just_after(rows[-1].position) if is_full else wanted.stop
            answer = _Answer(as_of, rows, reach, time.monotonic())
        if answer is not kept:
            self._keep(wanted, answer)
        return answer.rows[: wanted.limit]

    def _brought_up_to_date(self, wanted: _Range, kept: _Answer) -> _Answer | None:
        """Return an answer as it was when the head was read, or None if that takes a query."""
        latest, asked = self._latest()
        if latest == kept.as_of:
            return kept
        # Rows that came later than that may show part of a later commit.
        changed = self._changes(kept.as_of, latest) if kept.at < asked else None
        if changed is None:
            return None
        ours = {
            key: revision
            for key, revision in changed.items()
            if key.startswith(self._prefix)
            and ((at := self._place(key)) is None or wanted.start <= at < kept.reach)
        }
        if (saved := self._as_saved(ours)) is None:
            return None
        rows = [row for row in kept.rows if row.key not in ours]
        rows += [row for row in map(wanted.row, saved) if wanted.start <= row.position < kept.reach]
        if len(rows) < wanted.limit and kept.reach != wanted.stop:
            return None
        rows.sort(key=attrgetter("position"))
        reach = rows[wanted.rows_kept].position if rows[wanted.rows_kept :] else kept.reach
        return _Answer(latest, rows[: wanted.rows_kept], reach, kept.at)

    def _latest(self) -> tuple[str, float]:
        """Return the group's latest commit, and when the store was asked for that."""
        head, asked = current_head(self._store, self._to, self._group)
        return self._follow(Head.of(head)), asked

    def _follow(self, head: Head) -> str:
        """Add a head's commits to those known, which soon reach further back than any head."""
        latest = changelog.latest(head.changes)
        if memory.get(self._name) != latest:
            for id, before, changed in changelog.commits(head.changes, self._group):
                memory.put((self._name, id), (before, changed), changelog.LONGEST_ENTRY)
            memory.put(self._name, latest)
        return latest

    def _changes(self, since: str, until: str) -> Changed | None:
        """Return what the commits after one and up to another have changed, if all are known."""
        changed: dict[str, str | None] = {}
        for _ in range(LONGEST_HISTORY):
            if until == since:
                return changed
            until, earlier = memory.get((self._name, until)) or ("", None)
            if earlier is None:
                break
            for key, revision in earlier.items():
                changed.setdefault(key, revision)
        return None

    def _as_saved(self, changed: Changed) -> list[Record] | None:
        """Return the records with these revisions. None if they are many, or have changed again."""

        def is_as_saved(record: Record) -> bool:
            return envelope.revision_of(record)[: changelog.ID_LENGTH] == changed[record.key]

        def read(key: str) -> Record | None:
            if (record := self._to.partition.get(key)) and is_as_saved(record):
                self._keep_record(record, str(changed[key]))
                return record
            return None

        saved = [key for key, revision in changed.items() if revision]
        answers = filter(None, (memory.get((self._name, _Range.of_one(key))) for key in saved))
        known = {row.key: row for each in answers for row in each.rows if is_as_saved(row)}
        unknown = [key for key in saved if key not in known]
        if len(unknown) > MOST_READ_AGAIN:
            return None
        found = [*known.values(), *filter(None, in_parallel([partial(read, k) for k in unknown]))]
        return found if len(found) == len(saved) else None

    def _keep_record(self, record: Record, as_of: str) -> None:
        wanted = _Range.of_one(record.key)
        self._keep(wanted, _Answer(as_of, [record], wanted.stop, -inf))

    def _keep(self, wanted: _Range, answer: _Answer) -> None:
        texts = (text for row in answer.rows for text in (row.value, getattr(row, "detail", "")))
        size = sum(map(sys.getsizeof, texts)) + ROW_OVERHEAD * len(answer.rows)
        memory.put((self._name, wanted), answer, size)
