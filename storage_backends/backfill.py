"""Bring existing records under new declarations, through the same commits as any writer."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import ValidationError

from storage_backends import envelope, keys, limits
from storage_backends.calls import in_background
from storage_backends.contract import Record, read_page
from storage_backends.documents.changes import DocumentChange, Save
from storage_backends.documents.derived import batches, claimants
from storage_backends.documents.entries import entries_of, ledger_of, take_own_keys
from storage_backends.documents.records import Origin, check_version, parse, set_origin, why
from storage_backends.documents.schema import Schema, group_in
from storage_backends.documents.transactions import commit_changes
from storage_backends.errors import (
    Conflict,
    Duplicate,
    InvalidCommit,
    InvalidQuery,
    MissingReference,
    StorageError,
    TooLarge,
)
from storage_backends.slots import SLOTS
from storage_backends.store import Store, current_store

PAGE = 200
# How many of the documents that block a declaration an error names.
NAMED = 20


class Cursor(NamedTuple):
    slot: int = 0
    key: str = ""


class CannotIndex(StorageError):
    """A stored document does not load, breaks a declaration, or has a key past a limit.

    The message names the documents, so it belongs in neither the catalog nor a log.
    """


def backfill(schemas: Sequence[Schema], cursor: Cursor, seconds: float) -> Cursor | None:
    """Index the active tenant's documents of these types for about this long. None means done.

    The route's term must have been raised since the indexes were announced.
    """
    store, deadline = current_store(), time.monotonic() + seconds
    with in_background():
        for slot in SLOTS[cursor.slot :]:
            # Shuts out the writers whose route is older than the announcement.
            store.shut_out_old_routes(slot)
            if slot != cursor.slot or not cursor.key:
                _rebuild_extensions(store, schemas, slot)
            for schema in sorted(schemas, key=lambda schema: schema.prefix):
                start: str | None = max(schema.prefix, cursor.key if slot == cursor.slot else "")
                while start and (start := _index_page(store, schema, slot, start)):
                    if time.monotonic() > deadline:
                        return Cursor(slot, start)
            if time.monotonic() > deadline and slot + 1 in SLOTS:
                return Cursor(slot + 1)
    return None


def _rebuild_extensions(store: Store, schemas: Sequence[Schema], slot: int) -> None:
    for extension in (each for schema in schemas for each in schema.extensions.values()):
        if not all(map(store.route.indexes.is_complete, extension.marks)):
            extension.rebuild(slot)


def _index_page(store: Store, schema: Schema, slot: int, start: str) -> str | None:
    """Index one page, and return where the next starts, or None at this type's last record."""
    stop = keys.after(schema.prefix)
    placement, (records, cursor) = store.read_slot(
        slot, lambda to: (to.placement.id, read_page(to.partition.key_range, start, stop, PAGE))
    )
    changes = [Reindex(schema, record, placement) for record in records]
    # A counter has to reach only the highest number in each group.
    highest = {
        (change.group, counter): change
        for counter in schema.counters
        for change in sorted(changes, key=lambda each: vars(each.document)[counter.field])
    }
    needed = [
        # One that was stored before it had an AutoNumber gets one now.
        Save(each.document) if each.lacks_number else each
        for each in changes
        if each.is_stale or each.lacks_number or each in highest.values()
    ]
    try:
        for batch in batches(needed):
            commit_changes(batch)
            store.route.source.pacer.rest()
    except Duplicate as error:
        raise CannotIndex(_duplicates(store, schema, group_in(error.key))) from error
    except MissingReference as error:
        raise CannotIndex(_dangling(schema, batch, error.fields[0])) from error
    except TooLarge as error:
        raise CannotIndex(f"The record {batch[0].key} cannot be indexed: {error}") from error
    except Conflict:
        # Someone saved one of these. The page is read again for the rest.
        return start
    return cursor


def _duplicates(store: Store, schema: Schema, group: str) -> str:
    clashes = [
        f"{' and '.join(holders[:NAMED])} have the same {', '.join(unique.fields)}"
        for unique in schema.uniques
        for holders in claimants(store, schema, unique, group).values()
        if len(holders) > 1
    ]
    more = f", and {len(clashes) - NAMED} more" if len(clashes) > NAMED else ""
    return f"Change or delete these duplicates: {'; '.join(clashes[:NAMED])}{more}."


def _dangling(schema: Schema, batch: Sequence[DocumentChange], field: str) -> str:
    reference = schema.references[field]
    orphans = [
        each.key
        for each in batch
        for key in reference.keys(each.document)
        if reference.target.objects.find(**reference.identity(each.document, key)) is None
    ]
    return f"Change or delete these, whose {field} does not exist: {', '.join(orphans[:NAMED])}."


class Reindex(DocumentChange):
    """Changes a record's index keys and entries. Its revision stays, so no form is disturbed."""

    unchanged = True

    def __init__(self, schema: Schema, record: Record, placement: str) -> None:
        # Its task is tried again, and may then find a worker of the newer release.
        check_version(schema.document, record.value)
        try:
            document = parse(schema.document, record.value, record.detail)
            set_origin(document, Origin(current_store().tenant, record.key, record, placement))
            super().__init__(document)
            self.entries, detail = entries_of(document), record.detail
            indexes = schema.index_keys(document) | take_own_keys(schema, self.entries, record)
            if (ledger := ledger_of(self.entries)) != envelope.ledger_of(record):
                detail = envelope.unpack(record.value, detail)._replace(ledger=ledger).pack()[1]
            for extension in schema.extensions.values():
                indexes |= extension.index_keys(record.key, document, record)
            self._new = Record(record.key, record.value, detail, indexes, record.files)
            limits.check_record(self._new)
        except (ValidationError, InvalidQuery, InvalidCommit, TooLarge) as error:
            raise CannotIndex(f"The record {record.key} cannot be indexed: {why(error)}") from error
        self.is_stale = self._new != record
        self.lacks_number = any(
            not vars(document)[each.field]
            for each in schema.counters
            if each.field not in schema.key
        )

    def apply(self, old: Record | None, commit_id: str) -> Record | None:
        current_store().route.indexes.keep_only(self.schema.name, self.schema.marks)
        # The revision is unchanged, and so is the content.
        return self._new
