"""Idempotency keys: a request that is sent twice does its work once."""

import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any, TypeVar

from pydantic_core import from_json, to_json

from storage_backends import envelope, keys, limits
from storage_backends.commits import Change
from storage_backends.contract import Record
from storage_backends.documents.drafts import difference
from storage_backends.documents.records import fetch
from storage_backends.documents.schema import BaseDocument, portable
from storage_backends.documents.transactions import commit_changes, submit, transact
from storage_backends.errors import Conflict, DoesNotExist, InvalidCommit, KeyReused
from storage_backends.slots import SLOTS, slot_of
from storage_backends.store import current_store

T = TypeVar("T")

PREFIX = keys.CONTENT + keys.part("0once")
KEPT_FOR = 24 * 3600


def idempotent(
    group: object,
    key: str | None,
    work: Callable[[], T],
    *,
    by: object = None,
    request: object = None,
) -> T:
    """Run `work` as transact() does, unless a call with this key and `by` has committed already.

    A repeat returns what `work` returned: a document as it is now, or a JSON value. It raises
    KeyReused if `request` differs. With an empty key, nothing is read or stored.
    """
    if not key:
        return transact(group, work)
    store, encoded = current_store(), keys.part(group)
    name, asked = PREFIX + encoded + keys.part(_digest([by, key])), _digest(request)

    def once() -> Any:
        if record := store.read_slot(slot_of(encoded), lambda to: to.partition.get_many([name]))[0]:
            return _recall(from_json(record.value), asked)
        result = work()
        submit(_Receipt(name, {"at": int(time.time()), "request": asked, **_stored(result)}))
        return result

    result: T = transact(group, once)
    return result


def forget_old_keys(seconds: float) -> bool:
    """Delete the active tenant's old idempotency keys, for about this long. False: call again."""
    store, deadline = current_store(), time.monotonic() + seconds
    for slot in SLOTS:
        stored = (
            (entry.key, from_json(entry.value))
            for entry in store.listing(slot, PREFIX, keys.after(PREFIX))
        )
        old = (
            _Receipt(key, None, value["revision"])
            for key, value in stored
            if value["at"] < time.time() - KEPT_FOR
        )
        for batch in limits.batches(old, lambda _: 1 / limits.COMMIT_OPERATIONS):
            with suppress(Conflict):
                commit_changes(batch)
            if time.monotonic() > deadline:
                return False
    return True


class _Receipt(Change):
    """Inserts the record of a key with these fields, or with None deletes it."""

    def __init__(self, key: str, fields: envelope.Fields | None, revision: str = "") -> None:
        self.key, self.revision, self._fields = key, revision, fields

    @property
    def label(self) -> str:
        return "The idempotency key"

    def apply(self, old: Record | None, commit_id: str) -> Record | None:
        if self._fields is None:
            return None
        packed = envelope.Envelope(1, commit_id, [commit_id], self._fields, {}).pack()
        limits.check_record(record := Record(self.key, *packed))
        return record

    def committed(self, commit_id: str, record: Record | None, placement: str) -> None:
        pass


def _stored(result: Any) -> envelope.Fields:
    if isinstance(result, BaseDocument):
        return {"document": result.__schema__.locate(vars(result))[1]}
    if difference(result, from_json(to_json(result, serialize_unknown=True))):
        raise InvalidCommit(
            f"A repeat could not return this {type(result).__name__}. Have the work return one "
            "document, or what JSON holds: None, text, numbers, lists and dicts."
        )
    return {"result": result}


def _recall(stored: envelope.Fields, asked: str) -> Any:
    if stored["request"] != asked:
        raise KeyReused("This idempotency key was used for a different request. Send a new one.")
    if "document" not in stored:
        return stored["result"]
    document = fetch(stored["document"])
    if document is None or document.__schema__.is_expired(document):
        raise DoesNotExist("What this idempotency key created has since been deleted.")
    return document


def _digest(value: object) -> str:
    return sha256(to_json(portable(value))).hexdigest()[:32]
