"""Give existing records their rows in new indexes, through the same commits as any writer."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from storage_backends import envelope, keys, limits
from storage_backends.calls import in_background
from storage_backends.commits import Change, Commit
from storage_backends.contract import Record, Write, read_page
from storage_backends.documents.records import check_version, parse, why
from storage_backends.documents.schema import Schema
from storage_backends.errors import Conflict, InvalidQuery, StorageError, TooLarge
from storage_backends.slots import SLOTS
from storage_backends.store import Store, current_store

PAGE = 200


class Cursor(NamedTuple):
    slot: int = 0
    key: str = ""


class CannotIndex(StorageError):
    """A stored document does not load, or its index key is past a limit."""


def backfill(schemas: Sequence[Schema], cursor: Cursor, seconds: float) -> Cursor | None:
    """Index the active tenant's documents of these types for about this long. None means done.

    The route's term must have been raised since the indexes were announced.
    """
    store, deadline = current_store(), time.monotonic() + seconds
    with in_background():
        for slot in SLOTS[cursor.slot :]:
            # Shuts out the writers whose route is older than the announcement.
            store.refresh_fence(slot)
            for schema in sorted(schemas, key=lambda schema: schema.prefix):
                start: str | None = max(schema.prefix, cursor.key if slot == cursor.slot else "")
                while start and (start := _index_page(store, schema, slot, start)):
                    if time.monotonic() > deadline:
                        return Cursor(slot, start)
            if time.monotonic() > deadline and slot + 1 in SLOTS:
                return Cursor(slot + 1)
    return None


def _index_page(store: Store, schema: Schema, slot: int, start: str) -> str | None:
    """Index one page, and return where the next starts, or None at this type's last record."""
    stop = keys.after(schema.prefix)
    placement, (records, cursor) = store.read_slot(
        slot, lambda to: (to.placement.id, read_page(to.partition.key_range, start, stop, PAGE))
    )
    changes = (Reindex(store, schema, record, placement) for record in records)
    needed = [change for change in changes if change.write.old != change.write.new]
    # A conflict means that someone saved one of these. The page is read again for the rest.
    with suppress(Conflict):
        for batch in limits.batches(needed, lambda change: limits.share(change.write)):
            Commit(store, slot, batch).run()
            store.route.source.pacer.rest()
        return cursor
    return start


class Reindex(Change):
    """Changes a record's index keys alone. Its revision stays, so no open form is disturbed."""

    def __init__(self, store: Store, schema: Schema, record: Record, placement: str) -> None:
        self._store, self._schema = store, schema
        self.key, self.revision = record.key, envelope.revision_of(record)
        self.known, self.known_in = record, placement
        # Its task is tried again, and may then find a worker of the newer release.
        check_version(schema.document, record.value)
        try:
            indexes = schema.index_keys(parse(schema.document, record.value, record.detail))
            self._new = Record(record.key, record.value, record.detail, indexes, record.files)
            limits.check_record(self._new)
        except (ValidationError, InvalidQuery, TooLarge) as error:
            raise CannotIndex(f"The record {record.key} cannot be indexed: {why(error)}") from error
        self.write = Write(record, self._new)

    @property
    def label(self) -> str:
        return self.key

    def apply(self, old: Record | None, commit_id: str) -> Record | None:
        self._store.route.indexes.keep_only(self._schema.name, self._schema.marks)
        # The revision is unchanged, and so is the content.
        return self._new

    def committed(self, commit_id: str, record: Record | None, placement: str) -> None:
        pass
