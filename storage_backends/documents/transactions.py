"""Group changes into commits: one at a time, atomically, with retries, or in bulk."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from storage_backends import envelope, keys, limits
from storage_backends.commits import Commit
from storage_backends.concurrency import fair_lock, setting
from storage_backends.contract import Write
from storage_backends.documents.changes import Delete, DocumentChange, Require, Save
from storage_backends.documents.schema import BaseDocument
from storage_backends.errors import AlreadyExists, Conflict, InvalidCommit
from storage_backends.retry import Backoff
from storage_backends.store import current_store

T = TypeVar("T")

# A record may hold 420 kB, and a chunk's are all in memory.
BULK_CHUNK = 500

Changes = dict[str, DocumentChange]
# Runs a commit, if there is one, and sees to it that messages are sent if and only if it lands.
Outbox = Callable[[Commit | None, list[Any]], None]


@dataclass
class _Block:
    """What an atomic() block has collected."""

    changes: Changes = field(default_factory=dict)
    messages: list[Any] = field(default_factory=list)
    outbox: Outbox | None = None

    def commit(self) -> None:
        commit = _commit_of(list(self.changes.values())) if self.changes else None
        if self.outbox:
            self.outbox(commit, self.messages)
        elif commit:
            commit.run()


_pending: ContextVar[_Block | None] = ContextVar("pending", default=None)


@contextmanager
def atomic() -> Iterator[None]:
    """Commit this block's changes, all in one group, together or not at all, when it ends.

    Reads inside the block do not see them. A nested block joins the outer one, and takes its
    own changes and tasks back if it raises.
    """
    outer = _pending.get()
    block = _Block(dict(outer.changes), list(outer.messages), outer.outbox) if outer else _Block()
    with setting(_pending, block):
        yield
    if outer:
        outer.changes, outer.messages, outer.outbox = block.changes, block.messages, block.outbox
    else:
        block.commit()


def transact(group: object, work: Callable[[], T]) -> T:
    """Run `work`, which loads documents of this group and changes them, until it commits.

    It runs inside atomic(), and again whenever another writer got there first, so it must have
    no effects but changes and tasks. Errors that `work` raises, Conflict included, are not retried.
    """
    if _pending.get() is not None:
        with atomic():
            return work()
    backoff = Backoff()
    taken = ""
    # Threads of one process queue, so that only other processes can cause a retry.
    with fair_lock((current_store().tenant, keys.part(group)), backoff.deadline):
        while True:
            with setting(_pending, block := _Block()):
                result = work()
            try:
                block.commit()
                return result
            except Conflict as error:
                if isinstance(error, AlreadyExists):
                    # Twice running means that `work` inserts this without looking.
                    if str(error) == taken:
                        raise
                    taken = str(error)
                backoff.wait(error)


def save(document: BaseDocument) -> None:
    _submit(Save(document))


def delete(document: BaseDocument) -> None:
    _submit(Delete(_stored(document)))


def require(document: BaseDocument) -> None:
    """Make the enclosing atomic() fail with Conflict if this document has changed or gone."""
    if _pending.get() is None:
        raise InvalidCommit("require() guards a transaction. Call it inside atomic().")
    _submit(Require(_stored(document)))


def send_with_commit(message: Any, outbox: Outbox) -> bool:
    """Add a message to the enclosing atomic(), and say whether there is one."""
    if block := _pending.get():
        block.outbox = outbox
        if message not in block.messages:
            block.messages.append(message)
    return block is not None


def bulk_save(documents: Iterable[BaseDocument]) -> None:
    """Save documents of any groups in as few commits as fit. Earlier commits outlast an error."""
    _in_bulk(map(Save, documents))


def bulk_delete(documents: Iterable[BaseDocument]) -> None:
    """Delete documents of any groups in as few commits as fit."""
    _in_bulk(Delete(_stored(document)) for document in documents)


def commit_share(*documents: BaseDocument) -> float:
    """Return, at most, how much of one commit saving these takes. An atomic() holds up to 1."""
    return sum(_share(Save(document)) for document in documents)


def _submit(change: DocumentChange) -> None:
    block = _pending.get()
    if block is None:
        _commit_of([change]).run()
        return
    first = next(iter(block.changes.values()), change)
    current_store(first.tenant)
    if change.group != first.group:
        raise InvalidCommit(
            f"{first.label} and {change.label} are in different groups, and a transaction covers "
            "one. Give them the same group, or commit them one after the other."
        )
    _merge(block.changes, change)


def _merge(pending: Changes, change: DocumentChange) -> None:
    earlier = pending.get(change.key)
    if earlier is None or earlier.document is change.document:
        if not (earlier and isinstance(change, Require)):
            pending[change.key] = change
    elif earlier.revision == change.revision and isinstance(change, Require):
        pass
    elif earlier.revision == change.revision and isinstance(earlier, Require):
        pending[change.key] = change
    else:
        raise InvalidCommit(
            f"Two copies of {change.label} are changed in one commit, and one would be lost. "
            "Load it once and make both changes to that."
        )


def _in_bulk(changes: Iterator[DocumentChange]) -> None:
    if _pending.get() is not None:
        raise InvalidCommit("A bulk write is many commits, so it cannot run inside atomic().")
    while chunk := list(islice(changes, BULK_CHUNK)):
        by_slot: dict[int, Changes] = defaultdict(dict)
        for change in chunk:
            _merge(by_slot[change.slot], change)
        for slot, pending in by_slot.items():
            _read_unknown(slot, [c for c in pending.values() if c.revision and not c.known])
            for batch in limits.batches(pending.values(), _share):
                _commit_of(batch).run()


def _read_unknown(slot: int, changes: list[DocumentChange]) -> None:
    """Fetch the records of listed documents now, so that commits can be packed by size."""
    if not changes:
        return
    wanted = [change.key for change in changes]
    placement, records = current_store(changes[0].tenant).read_slot(
        slot, lambda to: (to.placement.id, to.partition.get_many(wanted))
    )
    for change, record in zip(changes, records, strict=True):
        if record and envelope.revision_of(record) == change.revision:
            change.known, change.known_in = record, placement


def _share(change: DocumentChange) -> float:
    old, new = change.known, change.apply(change.known, "revision-to-come")
    if old or not change.revision:
        return limits.share(Write(old, new))
    # It came from a listing, so its stored index rows and detail are unknown.
    schema = change.document.__schema__
    rows = (1 + 2 * len(schema.indexes)) / limits.COMMIT_OPERATIONS
    if new is None:
        return rows
    return 1.0 if schema.detail_fields else max(rows, limits.share(Write(None, new)))


def _commit_of(changes: list[DocumentChange]) -> Commit:
    return Commit(current_store(changes[0].tenant), changes[0].slot, changes)


def _stored(document: BaseDocument) -> BaseDocument:
    if not document.revision:
        label = document.__schema__.label(vars(document))
        raise InvalidCommit(f"{label} was never saved. Load the stored document and use that.")
    return document
