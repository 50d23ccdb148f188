"""SQLite files: their schema, a bounded pool of connections, and statements that wait for locks."""

import os
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from storage_backends.concurrency import fair_lock
from storage_backends.errors import PlacementGone, ReplyLost, Throttled, Unavailable

T = TypeVar("T")

LOCK_TIMEOUT, LOCK_POLL = 5.0, 0.0005

# Stored as the file's user_version.
FORMAT = 1

# Triggers keep the index rows, so a batch of records is one statement for Python.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS records (
    id INTEGER PRIMARY KEY,
    part TEXT NOT NULL,
    key TEXT NOT NULL,
    version TEXT NOT NULL,
    value TEXT NOT NULL,
    indexes TEXT NOT NULL,
    files TEXT NOT NULL,
    -- Last, so that a listing never reaches its overflow pages.
    detail TEXT NOT NULL,
    UNIQUE (part, key)
);
CREATE TABLE IF NOT EXISTS entries (
    part TEXT NOT NULL,
    name TEXT NOT NULL,
    position TEXT NOT NULL,
    record INTEGER NOT NULL,
    PRIMARY KEY (part, name, position)
) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS index_insert AFTER INSERT ON records BEGIN
    INSERT INTO entries SELECT new.part, key, value, new.id FROM json_each(new.indexes);
END;
CREATE TRIGGER IF NOT EXISTS index_delete AFTER DELETE ON records BEGIN
    DELETE FROM entries
    WHERE (part, name, position) IN (SELECT old.part, key, value FROM json_each(old.indexes));
END;
CREATE TRIGGER IF NOT EXISTS index_update AFTER UPDATE ON records
WHEN old.indexes != new.indexes BEGIN
    DELETE FROM entries WHERE (part, name, position) IN (
        SELECT old.part, key, value FROM json_each(old.indexes)
        WHERE value IS NOT json_extract(new.indexes, '$."' || key || '"')
    );
    INSERT INTO entries SELECT new.part, key, value, new.id FROM json_each(new.indexes)
    WHERE value IS NOT json_extract(old.indexes, '$."' || key || '"');
END;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def create_database(path: Path) -> None:
    """Make the file and its tables, unless they exist."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
        if connection.execute("PRAGMA user_version").fetchone()[0] == 0:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(_SCHEMA)


def drop_database(path: Path) -> None:
    _pool.close_idle()
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


class ConnectionPool:
    """Keeps the most recently used connections open, so handles do not grow with tenants."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._idle: OrderedDict[sqlite3.Connection, str] = OrderedDict()

    def take(self, path: str) -> sqlite3.Connection:
        with self._lock:
            for connection, its_path in reversed(self._idle.items()):
                if its_path == path:
                    del self._idle[connection]
                    return connection
        return _connect(path)

    def give_back(self, path: str, connection: sqlite3.Connection) -> None:
        with self._lock:
            self._idle[connection] = path
            spare = self._idle.popitem(last=False) if len(self._idle) > self._size else None
        if spare:
            spare[0].close()

    def close_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.popitem()[0].close()


def _connect(path: str) -> sqlite3.Connection:
    try:
        # mode=rw, so that a request on an old route cannot bring a purged file back.
        connection = sqlite3.connect(
            f"{Path(path).absolute().as_uri()}?mode=rw",
            uri=True,
            timeout=5,
            isolation_level=None,
            check_same_thread=False,
        )
    except sqlite3.OperationalError as error:
        if Path(path).exists():
            raise
        raise PlacementGone(f"The database {path} does not exist.") from error
    if (found := connection.execute("PRAGMA user_version").fetchone()[0]) != FORMAT:
        connection.close()
        if found == 0:
            raise PlacementGone(f"The database {path} has not been set up.")
        raise Unavailable(f"{path} has format {found}, and this release reads format {FORMAT}.")
    # SQLite's own waiting sleeps for up to 100 ms at a time, so _when_free() polls instead.
    connection.executescript(
        "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA busy_timeout = 0;"
    )
    return connection


_pool = ConnectionPool(size=48)
# A connection must not cross a fork: the child would believe that it holds the parent's locks.
os.register_at_fork(before=_pool.close_idle)


def select(path: str, query: str, parameters: Sequence[object]) -> list[Any]:
    connection = _when_free(_pool.take, path)
    try:
        return _when_free(lambda: connection.execute(query, parameters).fetchall())
    finally:
        _pool.give_back(path, connection)


@contextmanager
def transaction(path: str) -> Iterator[sqlite3.Connection]:
    """Apply this block's statements together or not at all."""
    with fair_lock(path, time.monotonic() + LOCK_TIMEOUT):
        connection = _when_free(_pool.take, path)
        try:
            _when_free(connection.execute, "BEGIN IMMEDIATE")
            yield connection
        except sqlite3.OperationalError as error:
            raise Unavailable(f"SQLite failed: {error}") from error
        else:
            try:
                connection.commit()
            except sqlite3.OperationalError as error:
                raise ReplyLost(f"SQLite could not confirm a commit: {error}") from error
        finally:
            connection.rollback()
            _pool.give_back(path, connection)


def _when_free(call: Callable[..., T], *arguments: object) -> T:
    deadline = time.monotonic() + LOCK_TIMEOUT
    while True:
        try:
            return call(*arguments)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise Unavailable(f"SQLite failed: {error}") from error
            if time.monotonic() > deadline:
                raise Throttled("The database stayed locked.") from error
            time.sleep(LOCK_POLL)
