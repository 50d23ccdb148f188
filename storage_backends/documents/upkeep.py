"""The active tenant's deletions that no request waits for. Each returns False if there is more."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice

from storage_backends import keys
from storage_backends.commits import rewrite
from storage_backends.contract import Record
from storage_backends.documents import deletions
from storage_backends.documents.changes import Delete
from storage_backends.documents.derived import batches
from storage_backends.documents.heads import Head, all_heads
from storage_backends.documents.records import fetch
from storage_backends.documents.references import key_adapter, registry
from storage_backends.documents.schema import Schema, schema_of
from storage_backends.documents.transactions import commit_changes
from storage_backends.errors import Conflict, ProtectedError
from storage_backends.slots import HEADS, SLOTS, slot_of
from storage_backends.store import Destination, current_store, gather

PAGE = 200


class _Finished(Exception):
    """Another worker has finished a deletion, and the parent's key may be in use again."""


def finish_deletions(seconds: float) -> bool:
    """Delete or detach the children of parents that were deleted in steps, for about this long."""
    deadline = time.monotonic() + seconds
    for group, head in all_heads(current_store()):
        for key, (token, identity) in head.deleting.items():
            # A worker of a release that has the class will finish it.
            if schema := schema_of(key):
                parent = {**identity}
                name = schema.identity[-1]
                parent[name] = key_adapter(schema.document).validate_python(identity[name])
                # What has gained a PROTECT reference since is tried again by the next sweep.
                with suppress(_Finished, ProtectedError):
                    while _step(schema, group, key, token, parent):
                        if time.monotonic() > deadline:
                            return False
    return True


def _step(schema: Schema, group: str, key: str, token: str, parent: dict[str, object]) -> bool:
    """Deal with a page of children, and say whether there were any."""

    def is_current(head: Head) -> bool:
        return key in head.deleting and head.deleting[key][0] == token

    def expect(head: Head) -> None:
        if not is_current(head):
            raise _Finished

    def forget(record: Record | None) -> Record | None:
        if not is_current(head := Head.of(record)):
            return None
        del head.deleting[key]
        return head.record(group)

    children = list(islice(deletions.children(schema, parent), PAGE))
    if not children:
        rewrite(current_store(), slot_of(group), HEADS + group, forget)
    # After a conflict, the next page has the child as it is by then.
    with suppress(Conflict):
        for batch in batches(deletions.consequence(*each, parent) for each in children):
            commit_changes(batch, [(group, expect)])
    return bool(children)


def expiring() -> list[Schema]:
    return [cls.__schema__ for cls in registry.values() if cls.__schema__.expires]


def delete_expired(seconds: float) -> bool:
    """Delete the documents whose Meta.expires has passed, for about this long."""
    store, deadline = current_store(), time.monotonic() + seconds
    for schema in expiring():
        for slot in SLOTS if schema.group else [slot_of(keys.part(None))]:
            while due := store.read_slot(slot, partial(_due, schema)):
                documents = gather(*(partial(fetch, key) for key in due))
                expired = [Delete(each) for each in documents if each and schema.is_expired(each)]
                with suppress(Conflict):
                    for batch in batches(expired):
                        commit_changes(batch)
                if time.monotonic() > deadline:
                    return False
                if not expired:
                    break
    return True


def _due(schema: Schema, to: Destination) -> list[str]:
    wanted = ((str(schema.expires), False), bool(schema.group))
    index = next(each for each in schema.indexes if (each.columns[0], each.across) == wanted)
    group = "" if index.across else keys.part(None)
    start, stop = keys.after(group + keys.part(None)), group + keys.part(datetime.now(UTC))
    return [entry.key for entry in to.partition.index_range(index.name, start, stop, PAGE)]
