"""A segment is an SQLite FTS5 file of some documents' words. Once stored, it never changes.

It holds a row for every document that it covers, without text for a deleted one, and that row
overrides any in an older segment.
"""

import json
import sqlite3
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple, Self

from django.core.files import File

from storage_backends.errors import DoesNotExist, StorageError
from storage_backends.files.names import matches
from storage_backends.store import current_store
from storage_backends.uploads import open_file, save_file

FORMAT = 2
COLUMNS = ("exact", "title", "text")
# Up to this many words with a prefix are asked for by name, which FTS5 answers lazily.
FEW_COMPLETIONS = 8
# One process keeps this much on its own disk, and drops what has been idle for this long.
CACHE_BYTES, CACHE_SECONDS = 2**30, 3600
# A smaller segment is held in memory, so that it needs no file descriptor. It weighs more there.
IN_MEMORY_BELOW, MEMORY_WEIGHT, CONNECTION_BYTES = 2**22, 8, 2**17


class SegmentLost(StorageError):
    """A segment's file is missing or damaged."""


class Entry(NamedTuple):
    """A document's words."""

    key: str
    # The key of the document that they find: its own, or its parent's.
    owner: str = ""
    # One word for each short value as a whole.
    exact: str = ""
    title: str = ""
    # None once the document is deleted.
    text: str | None = None


class Segment:
    """A private copy of a segment. It has no name on disk, so it goes when it is closed."""

    def __init__(self, db: sqlite3.Connection, weight: int = 0) -> None:
        weakref.finalize(self, db.close)
        self._db, self._lock = db, threading.Lock()
        self.weight, self.used = weight, 0.0

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        """Return a segment that is never stored."""
        segment = cls(sqlite3.connect("", check_same_thread=False))
        _fill(segment._db, entries)
        return segment

    @classmethod
    def download(cls, name: str) -> Self:
        """Raises SegmentLost."""
        with NamedTemporaryFile() as copy:
            digest = sha256()
            try:
                with open_file(name) as stored:
                    for chunk in stored.chunks():
                        digest.update(chunk)
                        copy.write(chunk)
            except (DoesNotExist, FileNotFoundError) as error:
                raise SegmentLost(f"The search segment {name} is missing.") from error
            if not matches(name, digest.hexdigest()):
                raise SegmentLost(f"The search segment {name} is damaged.")
            copy.flush()
            path, size = Path(copy.name), copy.tell()
            if size < IN_MEMORY_BELOW:
                db = sqlite3.connect(":memory:", check_same_thread=False)
                db.deserialize(path.read_bytes())
                return cls(db, (size + CONNECTION_BYTES) * MEMORY_WEIGHT)
            uri = f"{path.as_uri()}?immutable=1"
            return cls(sqlite3.connect(uri, uri=True, check_same_thread=False), size)

    def entries(self) -> Iterator[Entry]:
        yield from map(
            Entry._make, self._db.execute(f"SELECT {', '.join(Entry._fields)} FROM entries")
        )

    def expression(self, terms: Sequence[str]) -> str:
        """Return the FTS5 query for all these terms, or "" if nothing here can match it."""
        parts = []
        for term in terms:
            start, _, last = term.rpartition(" ")
            found = self._select(
                "SELECT word FROM words WHERE word >= ? AND word < ? LIMIT ?",
                (last, f"{last}\U0010ffff", FEW_COMPLETIONS + 1),
            )
            if not found:
                return ""
            phrases = " OR ".join(f'"{start} {word}"' for (word,) in found)
            parts.append(f"({phrases})" if len(found) <= FEW_COMPLETIONS else f'"{term}"*')
        return " AND ".join(parts)

    def first_below(self, owner: str) -> int:
        """Return the id from which every entry's owner sorts below this one."""
        query = "SELECT id FROM entries WHERE owner < ? ORDER BY owner DESC, id LIMIT 1"
        return next((int(id) for (id,) in self._select(query, (owner,))), 2**62)

    def matches(
        self, column: str, expression: str, start: int, stop: int, limit: int
    ) -> list[tuple[int, str, str]]:
        """Return the id, key and owner of the first matches in a range of ids."""
        return self._select(
            f"SELECT id, key, owner FROM by_{column}(?) AS hit JOIN entries ON id = hit.rowid "
            "WHERE hit.rowid >= ? AND hit.rowid < ? ORDER BY hit.rowid LIMIT ?",
            (expression, start, stop, limit),
        )

    def covered(self, keys: Iterable[str]) -> dict[str, bool]:
        """Say, for those of the keys that it covers, whether the document exists."""
        query = "SELECT entries.key, owner != '' FROM json_each(?) AS wanted CROSS JOIN entries"
        return dict(self._select(f"{query} ON entries.key = wanted.value", (json.dumps([*keys]),)))

    def _select(self, query: str, values: tuple[object, ...]) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()


def write_segment(entries: Iterable[Entry], *, oldest: bool) -> tuple[str, int]:
    """Store the first entry of each key, and return the file's name and its entries' size."""
    with NamedTemporaryFile() as file, closing(sqlite3.connect(file.name)) as db:
        # The oldest segment overrides nothing, so it need not record deletions.
        _fill(db, entries, "WHERE text IS NOT NULL" if oldest else "")
        [size] = db.execute(
            "SELECT total(length(key)) + total(length(text)) FROM entries"
        ).fetchone()
        return save_file(File(file)), int(size)


def _fill(db: sqlite3.Connection, entries: Iterable[Entry], where: str = "") -> None:
    db.executescript(f"""
        PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = {FORMAT};
        CREATE TEMP TABLE given (key UNIQUE, owner, exact, title, text);
    """)
    db.executemany("INSERT OR IGNORE INTO given VALUES (?, ?, ?, ?, ?)", entries)
    # The words are ready, so the tokenizer has only to split them at spaces.
    full_text = (
        f"""CREATE VIRTUAL TABLE by_{column} USING fts5({column}, columnsize = 0,
            tokenize = "ascii tokenchars '+#'", content = entries, content_rowid = id);
        INSERT INTO by_{column} (by_{column}) VALUES ('rebuild');
        INSERT INTO by_{column} (by_{column}) VALUES ('optimize');"""
        for column in COLUMNS
    )
    db.executescript(f"""
        BEGIN;
        CREATE TABLE entries (id INTEGER PRIMARY KEY, key UNIQUE, owner, exact, title, text);
        INSERT INTO entries SELECT NULL, * FROM given {where} ORDER BY owner DESC;
        CREATE INDEX by_owner ON entries (owner DESC);
        {"".join(full_text)}
        CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab(main, by_text, row);
        CREATE TABLE words (word PRIMARY KEY) WITHOUT ROWID;
        INSERT INTO words SELECT term FROM vocabulary;
        COMMIT;
    """)


class SegmentCache:
    """The segments that this process has used lately, of any tenants."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, str], Segment] = OrderedDict()
        self._lock = threading.Lock()
        self.weight = 0

    def open(self, name: str) -> Segment:
        """Return one of the active tenant's segments. Raises SegmentLost."""
        key = (current_store().tenant, name)
        segment = self._kept.get(key) or Segment.download(name)
        with self._lock:
            if key not in self._kept:
                self._kept[key] = segment
                self.weight += segment.weight
            self._kept.move_to_end(key)
            now = self._kept[key].used = time.monotonic()
            while len(self._kept) > 1 and (
                self.weight > CACHE_BYTES
                or now - next(iter(self._kept.values())).used > CACHE_SECONDS
            ):
                self.weight -= self._kept.popitem(last=False)[1].weight
        return segment


cache = SegmentCache()
