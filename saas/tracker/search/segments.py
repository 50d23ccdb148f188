"""A segment is an SQLite FTS5 file of some issues' words. Once stored, it never changes.

It holds a row for every issue that it covers, empty for a deleted one, and that row overrides
any in an older segment.
"""

import shutil
import sqlite3
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.core.files import File

from saas.tracker.search.words import Words
from storage_backends import open_file, save_file
from tenants import current_tenant

VERSION = 1
HITS_A_READ = 100
# What one process keeps open, on its own disk.
KEPT_SEGMENTS, KEPT_BYTES, KEPT_SECONDS = 128, 2**30, 3600


def write_segment(rows: Iterable[tuple[int, Words]], older: list[str]) -> tuple[str, int]:
    """Store these rows merged over older segments. Return the file's name and its row count."""
    with NamedTemporaryFile() as file, closing(sqlite3.connect(file.name)) as db:
        db.executescript(f"""
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = {VERSION};
            CREATE TABLE issues (number INTEGER PRIMARY KEY, alias, title, text);
        """)
        insert = "INSERT OR IGNORE INTO issues VALUES (?, ?, ?, ?)"
        db.executemany(insert, ((number, *words) for number, words in rows))
        for name in reversed(older):
            db.executemany(insert, Segment(name).rows())
        for field in Words._fields:
            # The words are ready, so the tokenizer has only to split them at spaces.
            db.executescript(f"""
                CREATE VIRTUAL TABLE by_{field} USING fts5({field}, tokenize = ascii,
                    content = issues, content_rowid = number, columnsize = 0);
                INSERT INTO by_{field} (by_{field}) VALUES ('rebuild');
                INSERT INTO by_{field} (by_{field}) VALUES ('optimize');
            """)
        (size,) = db.execute("SELECT count(*) FROM issues").fetchone()
        return save_file(File(file)), size


class Segment:
    """A private copy of a stored segment. It has no name on disk, so it goes when it is closed."""

    def __init__(self, name: str) -> None:
        with open_file(name) as stored, NamedTemporaryFile() as copy:
            shutil.copyfileobj(stored, copy)
            copy.flush()
            self.bytes = copy.tell()
            uri = f"{Path(copy.name).as_uri()}?immutable=1"
            self._db = sqlite3.connect(uri, uri=True, check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self.used = time.monotonic()
        self._lock = threading.Lock()

    def matches(self, field: str, terms: list[str]) -> Iterator[int]:
        """Yield the numbers of the issues whose field has every term, highest first."""
        expression = " ".join(f'"{term}"*' for term in terms)
        below, size = 2**62, HITS_A_READ
        while True:
            found = self._numbers(
                f"SELECT rowid FROM by_{field}(?) WHERE rowid < ? ORDER BY rowid DESC LIMIT ?",
                (expression, below, size),
            )
            yield from found
            if len(found) < size:
                return
            below, size = found[-1], size * 4

    def rows(self) -> Iterator[tuple[object, ...]]:
        yield from self._db.execute("SELECT * FROM issues")

    def covers(self, number: int) -> bool:
        return bool(self._numbers("SELECT number FROM issues WHERE number = ?", (number,)))

    def _numbers(self, sql: str, values: tuple[object, ...]) -> list[int]:
        with self._lock:
            return [number for (number,) in self._db.execute(sql, values)]


_kept: OrderedDict[tuple[object, str], Segment] = OrderedDict()
_keeping = threading.Lock()


def open_segment(name: str) -> Segment:
    """Return one of the active tenant's segments, from those lately used if it is there."""
    key = (current_tenant().pk, name)
    segment = _kept.get(key) or Segment(name)
    with _keeping:
        segment.used = time.monotonic()
        _kept[key] = segment
        _kept.move_to_end(key)
        while len(_kept) > 1 and _too_much_is_kept():
            _kept.popitem(last=False)
    return segment


def _too_much_is_kept() -> bool:
    return (
        len(_kept) > KEPT_SEGMENTS
        or sum(segment.bytes for segment in _kept.values()) > KEPT_BYTES
        or time.monotonic() - next(iter(_kept.values())).used > KEPT_SECONDS
    )
