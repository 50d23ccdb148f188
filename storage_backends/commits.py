"""Apply changes to one slot at most once, through moves, throttling and lost replies."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from storage_backends import envelope, limits, markers, signals
from storage_backends.contract import Record, Write
from storage_backends.errors import (
    AlreadyExists,
    ConditionFailed,
    Conflict,
    ConstraintError,
    InvalidCommit,
    OutcomeUnknown,
    PlacementGone,
    ReplyLost,
    StorageError,
    Throttled,
    Unavailable,
)
from storage_backends.moves import journal
from storage_backends.retry import Backoff
from storage_backends.slots import HEADS, Slot, check_fence, term_of, with_term
from storage_backends.store import Destination, Store, Uploads
from storage_backends.uploads import bring_file, take_upload

T = TypeVar("T")


class Change(ABC):
    """A change to one record, conditional on its revision, which holds in any placement."""

    key: str
    # The revision that must be stored, or "" if nothing may be.
    revision: str
    # The record as it was last seen whole, and the id of the placement that held it.
    known: Record | None = None
    known_in: str = ""
    # Whether this gives an existing document a new revision.
    updates: bool = False
    # Whether each attempt gives it a key that is free.
    fresh: bool = False

    @property
    @abstractmethod
    def label(self) -> str:
        """Name the document in an error."""

    @abstractmethod
    def apply(self, old: Record | None, commit_id: str) -> Record | None: ...

    @abstractmethod
    def committed(self, commit_id: str, record: Record | None, placement: str) -> None:
        """Learn that the commit succeeded. `record` is None if it is gone or not at hand."""


class Commit:
    """One commit's attempts. They share an id, and at most one of them can be applied.

    Each attempt updates a document on condition of its revision, inserts the same marker, or adds
    a receipt to a head that lacks one. So whichever lands first makes every other fail.
    """

    def __init__(self, store: Store, slot: int, changes: Sequence[Change]) -> None:
        self.store = store
        self.slot = slot
        self.changes = changes
        self.id = secrets.token_urlsafe(12)
        self.marker_key = markers.key_for(self.id)
        self.has_marker = False
        # Whether something outside the store waits on the marker, and so may abort the commit.
        self.awaited = False
        # JSON values for the marker to carry, until deliver_messages() takes them.
        self.messages: Sequence[Any] = ()
        # Set once an attempt got no verdict, and so may have been applied or may yet be.
        self.in_doubt = False
        self.versions_are_old = False
        # Where attempts differ in what they write, the marker says which of them landed.
        self.attempt: int | None = None
        # Why it aborted itself, should the reply to that be lost too.
        self._refusal: StorageError | None = None
        # The uploads that it names. They are taken from the store, which would discard them.
        self.uploads: Uploads = {}

    def run(self) -> None:
        """Raises Conflict, TooLarge or Unavailable, having written nothing, or OutcomeUnknown."""
        self.store.commits += 1
        self.store.refresh_if_old()
        if time.time() < self.store.route.write_delay_until:
            time.sleep(self.store.route.write_delay)
        try:
            until_verdict(self.store, self.slot, self._attempt)
        except StorageError as error:
            if self.in_doubt and not isinstance(error, Conflict):
                raise OutcomeUnknown(_UNKNOWN) from error
            self.store.uploads |= self.uploads
            raise

    def _attempt(self, to: Destination) -> None:
        olds = self._stored(to)
        conflict = self._conflict(olds)
        repeated = self.in_doubt or (self.awaited and self.versions_are_old)
        # Read after the conflict was seen, so no attempt can land after this read.
        marker = to.partition.get(self.marker_key) if repeated and self.has_marker else None
        if marker and marker.value == markers.ABORTED:
            self.in_doubt = False
            late = Unavailable("The write took too long and was given up. Try it again.")
            raise self._refusal or late
        landed = markers.attempt_in(marker) if marker else self._find_attempt(to, olds, conflict)
        if landed is not None:
            self._landed(landed)
            for change in self.changes:
                change.committed(self.id, None, to.placement.id)
            return
        if conflict:
            raise conflict

        try:
            writes = self._writes(to, olds)
        except (Conflict, ConstraintError) as refusal:
            if self.in_doubt:
                self._refusal = refusal
                self._abort(to, olds)
            raise
        if writes:
            limits.check_commit(writes)
        if not self.in_doubt:
            signals.committing.send(None, writes=writes)
        new_files, trash = _file_changes(writes)
        for name in sorted(new_files):
            if name not in self.uploads:
                self.uploads[name] = take_upload(self.store, name)
            bring_file(name, self.uploads[name], to.placement)
        needs_proof = self.attempt is not None or not any(each.updates for each in self.changes)
        if trash or self.awaited or (needs_proof and not self._add_receipt(writes)):
            self.has_marker = True
            marker = markers.marker(self.marker_key, trash, self.messages, self.attempt or 0)
            writes.append(Write(None, marker))

        try:
            versions = write_fenced(to, writes)
        except (ConditionFailed, ReplyLost) as error:
            self.versions_are_old = True
            self.in_doubt |= isinstance(error, ReplyLost)
            raise
        for change, (_, new), version in zip(self.changes, writes, versions, strict=False):
            if new:
                new.version = version
            change.committed(self.id, new, to.placement.id)
        signals.committed.send(None, writes=writes[: len(self.changes)])

    def _writes(self, to: Destination, olds: Sequence[Record | None]) -> list[Write]:
        """Return a write for each change, in order. A subclass may add others after those."""
        return [
            Write(old, change.apply(old, self.id))
            for change, old in zip(self.changes, olds, strict=True)
        ]

    def _add_receipt(self, writes: list[Write]) -> bool:
        """Note this commit in a head among its writes, in place of a marker. False if none can."""
        return False

    def _find_attempt(
        self, to: Destination, olds: Sequence[Record | None], conflict: Conflict | None
    ) -> int | None:
        """Return the earlier attempt that has landed, if one has and no marker says so."""
        return 0 if self.in_doubt and conflict and self._was_applied(to, conflict) else None

    def _landed(self, attempt: int) -> None:
        """Learn that an earlier attempt, whose reply was lost, was applied."""

    def _abort(self, to: Destination, olds: Sequence[Record | None]) -> None:
        """Keep the earlier attempts from landing. Raises ConditionFailed if one already has."""
        if self.has_marker:
            write = Write(None, Record(self.marker_key, markers.ABORTED, "[]"))
        else:
            old = next(o for c, o in zip(self.changes, olds, strict=True) if o and c.updates)
            write = Write(old, replace(old))
        write_fenced(to, [write])
        self.in_doubt = False

    def _stored(self, to: Destination) -> list[Record | None]:
        """Return each change's record in this placement, reading only those not known."""
        unknown = [
            change
            for change in self.changes
            if (self.versions_are_old and not change.fresh)
            or (change.revision and change.known_in != to.placement.id)
        ]
        records = to.partition.get_many([change.key for change in unknown])
        found = dict(zip(unknown, records, strict=True))
        return [found.get(change, change.known) for change in self.changes]

    def _conflict(self, olds: Sequence[Record | None]) -> Conflict | None:
        taken = None
        for change, old in zip(self.changes, olds, strict=True):
            if old is change.known and (old or not change.revision):
                continue
            if not change.revision:
                taken = AlreadyExists(f"{change.label} already exists. Load it to change it.")
                taken.key = change.key
            elif old is None or envelope.revision_of(old) != change.revision:
                conflict = Conflict(
                    f"{change.label} was changed or deleted after it was loaded. Load it and "
                    "apply the change again; transact() does that for you."
                )
                conflict.key = change.key
                return conflict
        return taken

    def _was_applied(self, to: Destination, conflict: Conflict) -> bool:
        """Look for this commit's id. Raises OutcomeUnknown if the conflict may be its own doing."""
        records = to.partition.get_many([change.key for change in self.changes])
        histories = [envelope.history_of(record) if record else [] for record in records]
        if any(self.id in history for history in histories):
            return True
        # How many other commits have followed each revision that this one needs.
        behind = [
            history.index(change.revision)
            for change, history in zip(self.changes, histories, strict=True)
            if change.updates and change.revision in history
        ]
        if any(behind):
            return False
        # A taken key can come free again, and a delayed attempt would then be applied.
        if not (self.has_marker or behind) or isinstance(conflict, AlreadyExists):
            raise OutcomeUnknown(_UNKNOWN)
        return False


def settle(store: Store, slot: int, marker_key: str) -> bool:
    """Say whether an awaited commit has landed, and abort it for good if it has not."""

    def attempt(to: Destination) -> bool:
        if marker := to.partition.get(marker_key):
            return marker.value != markers.ABORTED
        write_fenced(to, [Write(None, Record(marker_key, markers.ABORTED, "[]"))])
        return False

    return until_verdict(store, slot, attempt)


def rewrite(
    store: Store, slot: int, key: str, change: Callable[[Record | None], Record | None]
) -> None:
    """Replace a record with `change(record)`, unless that is None. It must be safe to repeat."""

    def attempt(to: Destination) -> None:
        if new := change(old := to.partition.get(key)):
            write_fenced(to, [Write(old, new)])

    store.refresh_if_old()
    until_verdict(store, slot, attempt)


def deliver_messages(
    store: Store, slot: int, marker_key: str, deliver: Callable[[Any], object]
) -> None:
    """Give `deliver` each message that a marker carries, at least once, then remove them."""

    def attempt(to: Destination) -> None:
        marker = to.partition.get(marker_key)
        if marker and (messages := markers.messages_in(marker)):
            for message in messages:
                deliver(message)
            emptied = markers.marker(marker_key, (), (), markers.attempt_in(marker))
            write_fenced(to, [Write(marker, replace(marker, value=emptied.value))])

    until_verdict(store, slot, attempt)


def until_verdict(store: Store, slot: int, attempt: Callable[[Destination], T]) -> T:
    """Repeat an attempt, wherever the slot is by then, until the store gives a verdict."""
    backoff = Backoff()
    refused = False
    while True:
        try:
            if refused:
                store.refresh_fence(slot)
                refused = False
            return attempt(store.locate(slot))
        except ConditionFailed as error:
            refused = error.position == 0
            backoff.wait(error)
        except (ReplyLost, Throttled) as error:
            backoff.wait(error)
        except PlacementGone:
            if not store.refresh():
                raise


def write_fenced(to: Destination, writes: Sequence[Write]) -> list[str]:
    """Commit behind the fence, with a journal entry during a move, and return the new versions."""
    term = _term_for_heads(to)
    heads = [write.old for write in writes if write.key.startswith(HEADS)]
    writes = [
        Write(old, with_term(new, term) if new and new.key.startswith(HEADS) else new)
        for old, new in writes
    ]
    if heads and term:
        if _stand_in(heads, term):
            try:
                return to.partition.commit(writes)
            except ConditionFailed as error:
                # Position 0 is the fence's. If the term was cleared, the retry carries the fence.
                raise ConditionFailed(error.position + 1) from error
        Slot(to.placement, to.slot).raise_format()
    entry = [journal.entry(to.term, writes)] if to.journaled else []
    return to.partition.commit([check_fence(to.term), *writes, *entry])[1:]


def _term_for_heads(to: Destination) -> int:
    """Give none during a move, since freezing a slot takes away only its fence."""
    return 0 if to.journaled else to.term


def _stand_in(heads: Sequence[Record | None], term: int) -> bool:
    """Only a commit that carries the fence may create a head, or give it a term."""
    return all(term_of(head) == term for head in heads)


def _file_changes(writes: Sequence[Write]) -> tuple[set[str], set[str]]:
    """Return the files that these writes take on, and those that they drop."""
    before = {name for old, _ in writes if old for name in old.files}
    after = [name for _, new in writes if new for name in set(new.files)]
    if len(set(after)) < len(after):
        raise InvalidCommit(
            "Two documents name one file, and either could delete it. Save a file for each."
        )
    return set(after) - before, before.difference(after)


_UNKNOWN = "The store did not confirm the write. Read the data to see whether it was applied."
