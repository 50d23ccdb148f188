"""Group changes into commits: one at a time, atomically, with retries, or in bulk."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from django.dispatch import Signal
from pydantic_core import to_jsonable_python

from storage_backends import envelope, keys, limits
from storage_backends.commits import Change, Commit
from storage_backends.concurrency import fair_lock, setting
from storage_backends.documents import deletions
from storage_backends.documents.changes import Delete, DocumentChange, Require, Save
from storage_backends.documents.derived import (
    DocumentCommit,
    Step,
    batches,
    hold,
    last_number,
    new_token,
)
from storage_backends.documents.heads import HOLD_SECONDS, Head, Seen, read_head
from storage_backends.documents.records import fetch
from storage_backends.documents.schema import BaseDocument, group_in, schema_of
from storage_backends.errors import (
    AlreadyExists,
    Conflict,
    InvalidCommit,
    OutcomeUnknown,
    TooLarge,
    Unavailable,
)
from storage_backends.retry import Backoff
from storage_backends.slots import slot_of
from storage_backends.store import current_store

T = TypeVar("T")

# A record may hold 420 kB, and a chunk's are all in memory.
BULK_CHUNK = 500

Changes = dict[str, Change]
# Runs a commit, if there is one, and sees to it that messages are sent if and only if it lands.
Outbox = Callable[[Commit | None, list[Any]], None]

# Sent inside a commit that leaves children behind. A receiver sends a task with that commit,
# which calls finish_deletions().
deletion_begun = Signal()


class _Raced(Conflict):
    """A reference was added in the group after a deletion had looked for children."""


class _Crowded(TooLarge):
    """Several changes do not fit one commit, with all that they do to children."""


@dataclass
class _Block:
    """What an atomic() block has collected. A lone save or delete is a block too."""

    changes: Changes = field(default_factory=dict)
    messages: list[Any] = field(default_factory=list)
    outbox: Outbox | None = None
    callbacks: list[Callable[[], object]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    # The documents that it has given numbers, with their fields.
    numbered: list[tuple[BaseDocument, str]] = field(default_factory=list)
    # By encoded group and counter, the last number before this block's.
    bases: dict[tuple[str, str], int] = field(default_factory=dict)
    # Whether transact() would run it again, which costs less than making others wait.
    repeatable: bool = False
    # Nested blocks share the name of their hold, and the heads that they have held.
    token: str = field(default_factory=new_token)
    held: dict[str, Head] = field(default_factory=dict)
    seen: Seen = field(default_factory=dict)

    def copy(self) -> "_Block":
        parts = ("changes", "messages", "callbacks", "steps", "numbered", "bases")
        return replace(self, **{name: copy(getattr(self, name)) for name in parts})

    def number(self, document: BaseDocument) -> None:
        """Give a document its numbers now, so that the rest of the block can use them."""
        store, schema = current_store(), document.__schema__
        group = schema.group_of(vars(document))
        for counter in schema.counters:
            if vars(document)[counter.field] or (document.revision and counter.field in schema.key):
                continue
            if (name := (group, counter.name)) not in self.bases:
                head = read_head(store, group, self.seen) if self.repeatable else self.hold(group)
                self.bases[name] = last_number(store, head, document, counter)
                self.steps.append(
                    (group, partial(_expect, counter.name, head.numbers.get(counter.name)))
                )
            mine = [
                vars(each.whole)[counter.field]
                for each in self.changes.values()
                if isinstance(each, Save) and each.schema is schema
            ]
            self.numbered.append((document, counter.field))
            setattr(document, counter.field, max([self.bases[name], *mine]) + 1)

    def hold(self, group: str) -> Head:
        if group not in self.held:
            self.held[group] = hold(current_store(), group, self.token)
        return self.held[group]

    @contextmanager
    def undone_on_error(self, since: int = 0) -> Iterator[None]:
        """Take back the numbers that were never stored, so that a later save takes new ones."""
        try:
            yield
        except BaseException as error:
            if not isinstance(error, OutcomeUnknown):
                for document, name in self.numbered[since:]:
                    if vars(document)["revision"] == "" or name not in document.__schema__.key:
                        vars(document)[name] = 0
            raise

    def release(self) -> None:
        # A hold that is left behind lapses by itself.
        with suppress(Unavailable):
            while self.held:
                hold(current_store(), self.held.popitem()[0], self.token, 0)

    def commit(self, *, in_steps: bool = False) -> Changes:
        """Commit, again after each conflict that is not over one of the caller's own changes.

        Returns the changes that deletions made to children.
        """
        backoff = None
        while True:
            try:
                (attempt := self.copy())._commit_once(in_steps)
                break
            except Conflict as error:
                if isinstance(error, AlreadyExists):
                    if not _delete_if_expired(error.key):
                        raise
                elif isinstance(error, _Raced) or (error.key and not self._has(error.key)):
                    # Or a busy group could keep a deletion from ever landing.
                    for each in deletions.parents_among(self.changes)[:1]:
                        self.hold(each.group)
                else:
                    raise
                (backoff := backoff or Backoff()).wait(error)
        self.numbered.clear()
        for change in self.changes.values() if self.held else ():
            self.held.pop(group_in(change.key), None)
        self.release()
        return {key: each for key, each in attempt.changes.items() if key not in self.changes}

    def run_callbacks(self) -> None:
        for callback in self.callbacks:
            callback()

    def _has(self, key: str) -> bool:
        return any(change.key == key for change in self.changes.values())

    def _commit_once(self, in_steps: bool) -> None:
        with setting(_pending, self):
            if parents := deletions.parents_among(self.changes):
                self._follow(parents, in_steps)
        commit = None
        if changes := list(self.changes.values()):
            store = current_store(getattr(changes[0], "tenant", None))
            steps = self.steps + [(group, _expect_nothing) for group in self.held]
            steps = [
                each for each in steps if slot_of(each[0]) == slot_of(group_in(changes[0].key))
            ]
            commit = DocumentCommit(store, changes, steps, self.token, self.seen)
        if self.outbox:
            self.outbox(commit, self.messages)
        elif commit:
            commit.run()

    def _follow(self, parents: list[Delete], in_steps: bool) -> None:
        """Add what these deletions do to children, or else leave that to a task."""
        store = current_store(parents[0].tenant)
        for group in {each.group for each in parents}:
            self.steps.append(
                (group, partial(_expect_references, read_head(store, group).references))
            )
        further = deletions.consequences(self.changes)
        if further is not None:
            if further:
                _read_unknown(parents[0].slot, [e for e in parents if not e.known])
            documents = [
                e for e in (self.changes | further).values() if isinstance(e, DocumentChange)
            ]
            if not (further and in_steps) or len(list(batches(documents))) == 1:
                self.changes |= further
                return
        if not in_steps:
            raise TooLarge(
                f"Deleting {parents[0].label} changes more documents than one commit holds. "
                "Delete it outside atomic(), where that goes in steps."
            )
        if len(self.changes) > 1:
            raise _Crowded
        for each in parents:
            deletions.check_unprotected(each.document)
            identity = to_jsonable_python({n: vars(each.document)[n] for n in each.schema.identity})
            self.steps.append((each.group, partial(_note_deletion, each.key, self.token, identity)))
        deletion_begun.send(parents[0].schema.document)


def _expect(counter: str, last: int | None, head: Head) -> None:
    if head.numbers.get(counter) != last:
        raise Conflict(
            "Another writer took this block's numbers, as it may after "
            f"{HOLD_SECONDS:.0f} seconds. Keep slow work outside atomic(), or use transact()."
        )


def _expect_nothing(head: Head) -> None:
    """Have the commit rewrite a head, which ends this block's hold on it."""


def _expect_references(seen: int, head: Head) -> None:
    if head.references != seen:
        raise _Raced


def _note_deletion(key: str, token: str, identity: dict[str, Any], head: Head) -> None:
    head.deleting[key] = token, identity


_pending: ContextVar[_Block | None] = ContextVar("pending", default=None)


@contextmanager
def atomic() -> Iterator[None]:
    """Commit this block's changes, all in one group, together or not at all, when it ends.

    Reads inside the block do not see them. A nested block joins the outer one, and takes its
    own changes and tasks back if it raises.
    """
    if outer := _pending.get():
        block = outer.copy()
        with block.undone_on_error(len(outer.numbered)), setting(_pending, block):
            yield
        vars(outer).update(vars(block))
        return
    with _running(block := _Block()):
        with setting(_pending, block):
            yield
        block.commit()
    block.run_callbacks()


@contextmanager
def _running(block: _Block) -> Iterator[None]:
    try:
        with block.undone_on_error():
            yield
    finally:
        block.release()


def in_atomic() -> bool:
    return _pending.get() is not None


def on_commit(callback: Callable[[], object]) -> None:
    """Call this once the enclosing atomic() has committed, or now if there is none."""
    if block := _pending.get():
        block.callbacks.append(callback)
    else:
        callback()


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
            with _running(block := _Block(repeatable=True)):
                with setting(_pending, block):
                    result = work()
                try:
                    with block.undone_on_error():
                        block.commit()
                    break
                except Conflict as error:
                    if isinstance(error, AlreadyExists):
                        # Twice running means that `work` inserts this without looking.
                        if str(error) == taken:
                            raise
                        taken = str(error)
                    backoff.wait(error)
    block.run_callbacks()
    return result


def save(document: BaseDocument) -> None:
    if block := _pending.get():
        document.__schema__.use(type(document))
        # A save that is refused at once must leave no gap, even if the block goes on.
        with block.undone_on_error(len(block.numbered)):
            block.number(document)
            submit(Save(document))
    else:
        submit(Save(document))


def delete(document: BaseDocument) -> None:
    submit(Delete(_stored(document)))


def require(document: BaseDocument) -> None:
    """Make the enclosing atomic() fail with Conflict if this document has changed or gone."""
    if _pending.get() is None:
        raise InvalidCommit("require() guards a transaction. Call it inside atomic().")
    submit(Require(_stored(document)))


def close_numbers(group: object) -> None:
    """With the enclosing commit, refuse a group's new documents that have an AutoNumber."""
    _set_numbers(group, closed=True)


def restart_numbers(group: object) -> None:
    """With the enclosing commit, have a group that has been emptied count from the start again."""
    _set_numbers(group, closed=False)


def numbers_are_open(group: object) -> bool:
    """Say whether a group has had restart_numbers(), and no close_numbers() or restore since.

    Inside transact(), this read takes the place of the one that a number or a total needs. In a
    gather(), it is shared with totals and cached reads.
    """
    seen = block.seen if (block := _pending.get()) and block.repeatable else None
    return read_head(current_store(), keys.part(group), seen).closed is False


def _set_numbers(group: object, *, closed: bool) -> None:
    def step(head: Head) -> None:
        head.closed, head.numbers = closed, head.numbers if closed else {}

    block, encoded = _pending.get(), keys.part(group)
    if not (block and any(group_in(each.key) == encoded for each in block.changes.values())):
        raise InvalidCommit("Call this inside atomic(), after changing a document of that group.")
    block.steps.append((encoded, step))


def send_with_commit(message: Any, outbox: Outbox) -> bool:
    """Add a message to the enclosing atomic(), and say whether there is one."""
    if block := _pending.get():
        block.outbox = outbox
        if message not in block.messages:
            block.messages.append(message)
    return block is not None


def bulk_save(documents: Iterable[BaseDocument]) -> None:
    """Save documents of any groups in as few commits as fit. Earlier commits outlast an error."""
    _refuse_in_atomic()
    remaining = iter(documents)
    while True:
        ready, waiting = [], []
        for document in islice(remaining, BULK_CHUNK):
            references = document.__schema__.references.values()
            if any(each.awaits_parent(document) for each in references):
                waiting.append(document)
            else:
                ready.append(Save(document))
        if not (ready or waiting):
            return
        # Children go after the parents whose numbers they need. If none came, Save refuses them.
        _in_bulk(ready or [Save(each) for each in waiting])
        if ready and waiting:
            bulk_save(waiting)


def bulk_delete(documents: Iterable[BaseDocument]) -> None:
    """Delete documents of any groups in as few commits as fit."""
    _refuse_in_atomic()
    changes = (Delete(_stored(document)) for document in documents)
    followed: Changes = {}
    while chunk := list(islice(changes, BULK_CHUNK)):
        _in_bulk(chunk, followed)


def commit_share(*documents: BaseDocument) -> float:
    """Return, at most, how much of one commit saving these takes. An atomic() holds up to 1."""
    costs = [Save(document).cost() for document in documents]
    shared = {row for _, rows in costs for row in rows}
    return sum(share for share, _ in costs) + len(shared) / limits.COMMIT_OPERATIONS


def commit_changes(
    changes: Sequence[Change], steps: Sequence[Step] = (), followed: Changes | None = None
) -> None:
    """Commit changes of one slot now, whatever block is open. Cascades may split the commit.

    `followed` collects what deletions do to children, which later changes may be about too.
    """
    followed = {} if followed is None else followed
    named: Changes = {}
    for at, change in enumerate(changes):
        earlier = followed.get(change.key)
        if isinstance(earlier, Save) and earlier.revision == change.revision:
            change = Delete(earlier.document) if isinstance(change, Delete) else change
        if not (isinstance(earlier, Delete) and isinstance(change, Delete)):
            named[str(at) if change.fresh else change.key] = change
    try:
        with _running(block := _Block(named, steps=list(steps))):
            followed |= block.commit(in_steps=True)
    except _Crowded:
        for half in (changes[: len(changes) // 2], changes[len(changes) // 2 :]):
            commit_changes(half, steps, followed)


def submit(change: Change) -> None:
    """Add a change to the enclosing atomic(), or commit it now if there is none."""
    block = _pending.get()
    if block is None:
        commit_changes([change])
        return
    first = next(iter(block.changes.values()), change)
    current_store(getattr(first, "tenant", None))
    if group_in(change.key) != group_in(first.key):
        raise InvalidCommit(
            f"{first.label} and {change.label} are in different groups, and a transaction covers "
            "one. Give them the same group, or commit them one after the other."
        )
    _merge(block.changes, change)


def _merge(pending: dict[str, Any], change: Any) -> None:
    # Documents that await their numbers all have the same key until then.
    name = str(id(change.document)) if change.fresh else change.key
    earlier = pending.get(name)
    if earlier and not isinstance(change, DocumentChange):
        raise InvalidCommit(f"{change.label} is used twice in one commit.")
    if earlier is None or earlier.document is change.document:
        if not (earlier and isinstance(change, Require)):
            pending[name] = change
    elif earlier.revision == change.revision and isinstance(change, Require):
        pass
    elif earlier.revision == change.revision and isinstance(earlier, Require):
        pending[change.key] = change
    else:
        raise InvalidCommit(
            f"Two copies of {change.label} are changed in one commit, and one would be lost. "
            "Load it once and make both changes to that."
        )


def _refuse_in_atomic() -> None:
    if in_atomic():
        raise InvalidCommit("A bulk write is many commits, so it cannot run inside atomic().")


def _in_bulk(chunk: Sequence[DocumentChange], followed: Changes | None = None) -> None:
    by_slot: dict[int, dict[str, Any]] = defaultdict(dict)
    for change in chunk:
        _merge(by_slot[change.slot], change)
    for slot, pending in by_slot.items():
        _read_unknown(slot, [c for c in pending.values() if c.revision and not c.known])
        for batch in batches(pending.values()):
            commit_changes(batch, (), followed)


def _delete_if_expired(key: str) -> bool:
    """Free a key or a unique value that an expired document holds, and say whether one did."""
    schema = schema_of(key) if key else None
    if not (schema and schema.expires):
        return False
    if document := fetch(key):
        if not schema.is_expired(document):
            return False
        with suppress(Conflict):
            commit_changes([Delete(document)])
    return True


def _read_unknown(slot: int, changes: Sequence[DocumentChange]) -> None:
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


def _stored(document: BaseDocument) -> BaseDocument:
    if not document.revision:
        label = document.__schema__.label(vars(document))
        raise InvalidCommit(f"{label} was never saved. Load the stored document and use that.")
    return document
