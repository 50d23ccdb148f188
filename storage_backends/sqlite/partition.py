"""The contract on SQLite."""

import secrets
import sqlite3
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from django.core.files.storage import Storage
from pydantic_core import from_json, to_json

from storage_backends import calls, disk
from storage_backends.contract import (
    ANY_VERSION,
    ROSTER,
    BasePlacement,
    IndexEntry,
    Partition,
    Record,
    Write,
    growth_of,
)
from storage_backends.errors import ConditionFailed
from storage_backends.pacing import Pacer
from storage_backends.sqlite.database import select, transaction

T = TypeVar("T")

# A mover's batch. In a shared file it holds the write lock for a few milliseconds.
SHARED_BATCH, OWN_BATCH, BATCH_BYTES = 200, 1000, 2_000_000
# Bytes. Enough to mark a document for deletion, or to change a slot's state.
SMALL_COMMIT = 1000

_RECORDS = "SELECT key, value, detail, indexes, files, version FROM records WHERE part = ? AND "
_IN_RANGE = "key >= ? AND key < ? ORDER BY key LIMIT ?"
_KEYS = f"SELECT key FROM records WHERE part = ? AND {_IN_RANGE}"
_VALUES = f"SELECT key, key, value FROM records WHERE part = ? AND {_IN_RANGE}"
_ENTRIES = """
    SELECT position, key, value FROM entries CROSS JOIN records ON id = record
    WHERE entries.part = ? AND name = ? AND position >= ? AND position < ?
    ORDER BY position LIMIT ?
"""
# OR FAIL, as the whole transaction is undone anyway: SQLite then keeps no journal by statement.
_INSERT = """
    INSERT OR FAIL INTO records (version, value, indexes, files, detail, part, key)
    VALUES (?, ?, ?, ?, ?, ?, ?)
"""
_AS_EXPECTED = f"WHERE part = ? AND key = ? AND ? IN (version, '{ANY_VERSION}')"
_UPDATE = f"""
    UPDATE OR FAIL records SET version = ?, value = ?, indexes = ?, files = ?, detail = ?
    {_AS_EXPECTED}
"""
_DELETE = f"DELETE FROM records {_AS_EXPECTED}"


class SQLitePlacement(BasePlacement):
    remote = False

    def __init__(self, id: str, files: Storage, *, path: Path, shared: bool) -> None:
        super().__init__(id, files, Pacer(_lock_time, shared=True) if shared else None)
        self._path = str(path)

    def partition(self, slot: int) -> Partition:
        return SQLitePartition(self._path, self.id, slot, self.pacer)

    def roster(self) -> Partition:
        return SQLitePartition(self._path, ROSTER, 0, self.pacer)

    def scrub(self) -> bool:
        # Deleted pages are zeroed, but their earlier images stay in the log until it is emptied.
        [(busy, _, _)] = select(self._path, "PRAGMA wal_checkpoint(TRUNCATE)", ())
        return not busy


class SQLitePartition(Partition):
    def __init__(self, path: str, placement: str, slot: int, pacer: Pacer) -> None:
        self._path = path
        self._slot = slot
        self._part = f"{placement}{slot:x}"
        self._pacer = pacer

    def get(self, key: str) -> Record | None:
        records = _records(self._select("get", f"{_RECORDS} key = ?", key))
        return records[0] if records else None

    def get_many(self, keys: Sequence[str]) -> list[Record | None]:
        if not keys:
            return []
        query = f"{_RECORDS} key IN (SELECT value FROM json_each(?))"
        found = {each.key: each for each in _records(self._select("get", query, _json(keys)))}
        return [found.get(key) for key in keys]

    def key_range(self, start: str, stop: str, limit: int) -> list[Record]:
        return _records(self._select("range", _RECORDS + _IN_RANGE, start, stop, limit))

    def index_range(self, index: str | None, start: str, stop: str, limit: int) -> list[IndexEntry]:
        query, named = (_VALUES, ()) if index is None else (_ENTRIES, (index,))
        return list(map(IndexEntry._make, self._select("range", query, *named, start, stop, limit)))

    def list_keys(self, start: str, stop: str, limit: int) -> list[str]:
        return [key for (key,) in self._select("range", _KEYS, start, stop, limit)]

    def commit(self, writes: Sequence[Write]) -> list[str]:
        # A commit that deletes anything is let through, since that is how room is made.
        if all(write.new for write in writes) and (growth := growth_of(writes)) > 0:
            part = disk.FOR_LARGE_COMMITS if growth > SMALL_COMMIT else disk.FOR_SMALL_COMMITS
            disk.require_room(self._path, growth, part)
        version = secrets.token_hex(8)
        statements = [self._statement(write, version) for write in writes]

        def apply() -> list[str]:
            with transaction(self._path) as connection:
                for position, statement in enumerate(statements):
                    try:
                        if connection.execute(*statement).rowcount != 1:
                            raise ConditionFailed(position)
                    except sqlite3.IntegrityError as error:
                        raise ConditionFailed(position) from error
            return [version if write.new else "" for write in writes]

        return self._call("commit", apply)

    def share(self, write: Write) -> float:
        size = len(write.new.value) + len(write.new.detail) if write.new else 0
        most = SHARED_BATCH if self._pacer.shared else OWN_BATCH
        # Just under, so that rounding cannot push the last record of a page into its own batch.
        return max(0.999 / most, size / BATCH_BYTES)

    def _statement(self, write: Write, version: str) -> tuple[str, tuple[str, ...]]:
        old, new = write
        where = (self._part, write.key, old.version) if old else (self._part, write.key)
        if new is None:
            return _DELETE, where
        values = (version, new.value, _json(new.indexes), " ".join(new.files), new.detail)
        return _UPDATE if old else _INSERT, (*values, *where)

    def _select(self, operation: str, query: str, *parameters: object) -> list[Any]:
        return self._call(operation, lambda: select(self._path, query, (self._part, *parameters)))

    def _call(self, operation: str, run: Callable[[], list[T]]) -> list[T]:
        started = time.monotonic()
        rows: list[T] = []
        status = 500
        try:
            rows, status = run(), 200
            return rows
        except ConditionFailed:
            status = 412
            raise
        finally:
            seconds = time.monotonic() - started
            call = calls.Call("sqlite", operation, seconds, len(rows), 0.0, status, "", self._slot)
            self._pacer.charge(call)
            calls.report(call)


def _lock_time(call: calls.Call) -> float:
    """A shared file has one write lock, which background work holds for at most half the time."""
    return 2 * call.seconds if call.operation == "commit" else 0.0


def _records(rows: list[Any]) -> list[Record]:
    return [
        Record(key, value, detail, from_json(indexes), tuple(files.split()), version)
        for key, value, detail, indexes, files, version in rows
    ]


def _json(value: object) -> str:
    return to_json(value).decode()
