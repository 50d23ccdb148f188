"""Give existing records their rows in new indexes, through the same commits as any writer."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from pydantic import ValidationError

from storage_backends import keys, limits
from storage_backends.calls import in_background
from storage_backends.commits import Change, Commit
from storage_backends.contract import Record, Write
from storage_backends.documents import envelope
from storage_backends.documents.loading import check_version, parse, why
from storage_backends.documents.schema import Schema
from storage_backends.errors import Conflict, InvalidQuery, StorageError, TooLarge
from storage_backends.moves.pacing import resting
from storage_backends.slots import SLOTS
from storage_backends.store import Destination, Store, current_store

PAGE = 200
# With their index rows few records fit a commit, so several commits share one wait for the disk.
COMMITS_TOGETHER = 6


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
            store.readmit(slot)
            for schema in sorted(schemas, key=lambda schema: schema.prefix):
                start: str | None = max(schema.prefix, cursor.key if slot == cursor.slot else "")
                while start and (start := _index_page(store, schema, slot, start)):
                    if time.monotonic() > deadline:
                        return Cursor(slot, start)
            if time.monotonic() > deadline and slot + 1 in SLOTS:
                return Cursor(slot + 1)
    return None


def _index_page(store: Store, schema: Schema, slot: int, start: str) -> str | None:
    """Return where to go on from, or None at the end of this type's records."""
    if start >= (stop := keys.after(schema.prefix)):
        return None
    to, records = store.read(partial(_read, store, slot, start, stop))
    changes = (Reindex(store, schema, record, to.placement.id) for record in records)
    needed = [change for change in changes if change.write.old != change.write.new]
    # A conflict means that someone saved one of these. The page is read again for the rest.
    with suppress(Conflict):
        batches = limits.batches(needed, lambda change: limits.share(change.write))
        while some := list(islice(batches, COMMITS_TOGETHER)):
            with resting(to.partition), to.placement.together():
                for batch in some:
                    Commit(store, slot, batch).run()
        return keys.just_after(records[-1].key) if len(records) == PAGE else None
    return start


def _read(store: Store, slot: int, start: str, stop: str) -> tuple[Destination, list[Record]]:
    to = store.locate(slot)
    return to, to.partition.key_range(start, stop, PAGE)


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
