"""A commit of documents, together with everything that their declarations derive from them."""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from pydantic_core import from_json

from storage_backends import envelope, keys, limits, retry
from storage_backends.commits import Change, Commit, rewrite, write_fenced
from storage_backends.concurrency import fair_lock
from storage_backends.contract import ANY_VERSION, Record, Write
from storage_backends.documents import cache, changelog, entries, heads
from storage_backends.documents.changes import DocumentChange, Require, Save
from storage_backends.documents.declarations import Counter, Unique
from storage_backends.documents.heads import Head, Seen
from storage_backends.documents.records import read
from storage_backends.documents.schema import BaseDocument, Schema, group_in
from storage_backends.errors import AlreadyExists, Conflict, DoesNotExist, Duplicate, Unavailable
from storage_backends.slots import HEADS, slot_of
from storage_backends.store import Destination, Store

# Checks or changes a group's head on each attempt.
Step = tuple[str, Callable[[Head], None]]


class _Sent(NamedTuple):
    """The head that an attempt added its receipt to, as the attempt had read it."""

    group: str
    placement: str
    version: str
    earlier: str


class DocumentCommit(Commit):
    """Each attempt reads the heads that it needs afresh, so a race on one is only a retry."""

    def __init__(
        self,
        store: Store,
        changes: Sequence[Change],
        steps: Sequence[Step] = (),
        token: str = "",
        seen: Seen | None = None,
    ) -> None:
        group = group_in(changes[0].key) if changes else steps[0][0]
        super().__init__(store, slot_of(group), changes)
        self._steps, self._token, self._seen = steps, token, seen or {}
        self._documents = [each for each in changes if isinstance(each, DocumentChange)]
        self._unnumbered = [
            (each, counter)
            for each in self._documents
            if isinstance(each, Save)
            for counter in each.unnumbered
        ]
        # The numbers that each attempt gave. Any one of the attempts may be the one that lands.
        self._numberings: list[list[int]] = []
        self._heads: dict[str, tuple[Record | None, Head]] = {}
        self._guarded: set[str] = set()
        self._sent: _Sent | None = None
        # By group, the latest attempt's writes of cached documents.
        self._logged: dict[str, list[Write]] = {}
        self._scanned: dict[tuple[str, str], dict[str, list[str]]] = {}

    def head(self, group: str) -> Head:
        """Return an encoded group's head, to read or change. It is written only if it changes."""
        if group not in self._heads:
            name = self._placement, group
            record = (
                self._seen.pop(name) if name in self._seen else self.partition.get(HEADS + group)
            )
            self._heads[group] = record, Head.of(record)
        return self._heads[group][1]

    def _attempt(self, to: Destination) -> None:
        self.partition, self._heads, self._guarded = to.partition, {}, set()
        self._placement, self._logged = to.placement.id, {}
        queued = self._steps or any(each.schema.uses_head for each in self._documents)
        # Threads of one process queue, so that only other processes can race for a head.
        name, deadline = (self.store.tenant, self.slot), time.monotonic() + retry.TIMEOUT
        with fair_lock(name, deadline) if queued else nullcontext():
            super()._attempt(to)
        for group, writes in self._logged.items() if cache.pays(self.store, to) else ():
            saved = [new for _, new in writes if new]
            cache.GroupCache(self.store, to, group).committed(self.head(group), saved)

    def _landed(self, attempt: int) -> None:
        if self._unnumbered:
            self._number(self._numberings[attempt])

    def _writes(self, to: Destination, olds: Sequence[Record | None]) -> list[Write]:
        if self._sent:
            self.head(self._sent.group)
            self._guarded.add(self._sent.group)
        for group, step in self._steps:
            step(self.head(group))
            self._guarded.add(group)
        for change, old in zip(self.changes, olds, strict=True):
            if isinstance(change, DocumentChange) and not isinstance(change, Require):
                self._push_counters(change, old)
        if self._unnumbered:
            self._number([self._take(change, counter) for change, counter in self._unnumbered])
        writes = super()._writes(to, olds)
        changed = [
            (change, write)
            for change, write in zip(self.changes, writes, strict=True)
            if isinstance(change, DocumentChange) and not isinstance(change, Require)
        ]
        writes += self._entry_writes(changed, {write.key: write for write in writes})
        writes += [
            Write(None, extension.tombstone(change.key, self.id))
            for change, (_, new) in changed
            if new is None
            for extension in change.schema.extensions.values()
        ]
        self._log(changed)
        writes += self._head_writes(limits.COMMIT_OPERATIONS - sum(map(limits.operations, writes)))
        if self._unnumbered:
            self.attempt = len(self._numberings)
            self._numberings.append([vars(c.whole)[n.field] for c, n in self._unnumbered])
        return writes

    def _log(self, changed: list[tuple[DocumentChange, Write]]) -> None:
        for change, write in changed:
            if change.schema.cached:
                self._logged.setdefault(change.group, []).append(write)
        # A backfill keeps revisions, by which readers would tell its records from the old ones.
        is_backfill = any(change.unchanged for change, _ in changed)
        for group, writes in self._logged.items():
            head, saved = self.head(group), {write.key: bool(write.new) for write in writes}
            head.changes = changelog.appended(head.changes, self.id, None if is_backfill else saved)

    # Receipts

    def _add_receipt(self, writes: list[Write]) -> bool:
        places = {write.key: at for at, write in enumerate(writes)}
        written = (group for group in self._heads if HEADS + group in places)
        group = self._sent.group if self._sent else next(written, None)
        if group is None or self.has_marker:
            return False
        self._sent = self._as_read(group)
        old, head = self._heads[group]
        writes += head.add_receipt(self.id, self.attempt or 0, self.marker_key)
        writes[places[HEADS + group]] = Write(old, head.record(group))
        return True

    def _find_attempt(
        self, to: Destination, olds: Sequence[Record | None], conflict: Conflict | None
    ) -> int | None:
        if not (self._sent and self.in_doubt):
            return super()._find_attempt(to, olds, conflict)
        # The next attempt is conditional on this very reading of the head.
        self._seen.clear()
        head = self.head(self._sent.group)
        landed = head.find_receipt(to.partition, self.id, self._sent.earlier)
        if landed is None and self._as_read(self._sent.group) != self._sent:
            # A version never comes back, so no earlier attempt can land any more.
            self.in_doubt = False
        elif landed is None and conflict:
            self._abort(to, olds)
        return landed

    def _abort(self, to: Destination, olds: Sequence[Record | None]) -> None:
        if self._sent is None:
            super()._abort(to, olds)
            return
        old, _ = self._heads[self._sent.group]
        write_fenced(to, [Write(old, Head.of(old).record(self._sent.group))])
        self.in_doubt = False

    def _as_read(self, group: str) -> _Sent:
        old, head = self._heads[group]
        return _Sent(group, self._placement, old.version if old else "", head.earlier)

    # Numbers

    def _push_counters(self, change: DocumentChange, old: Record | None) -> None:
        """Keep each counter at or above a number that was given by hand or by earlier code."""
        for counter in change.schema.counters:
            if old is None and self.head(change.group).closed:
                raise DoesNotExist(f"{change.label} is in a group whose numbers are closed.")
            if isinstance(change, Save) and counter in change.unnumbered:
                continue
            number = vars(change.whole)[counter.field]
            if (
                old is None
                or not self.store.route.indexes.is_complete(counter.mark)
                or number != from_json(old.value).get(change.schema.stored_name(counter.field))
            ):
                head = self.head(change.group)
                if number > head.numbers.get(counter.name, 0):
                    head.wait_unless_held_by(self._token)
                    if counter.name not in head.numbers:
                        number = max(number, change.whole.first_number(counter.field) - 1)
                    head.numbers[counter.name] = number

    def _take(self, change: Save, counter: Counter) -> int:
        head = self.head(change.group)
        head.wait_unless_held_by(self._token)
        # Within one attempt, only a counter's first number has to be looked for.
        stored = Head.of(self._heads[change.group][0]) if self._is_new(counter) else None
        if stored is None or stored.numbers.get(counter.name) == head.numbers.get(counter.name):
            head.numbers[counter.name] = last_number(self.store, head, change.whole, counter)
        return head.count(counter.name)

    def _is_new(self, counter: Counter) -> bool:
        return not self.store.route.indexes.is_complete(counter.mark)

    def _number(self, numbers: list[int]) -> None:
        for (change, counter), number in zip(self._unnumbered, numbers, strict=True):
            change.number(counter.field, number)

    # Links, claims, totals and references

    def _entry_writes(
        self, changed: list[tuple[DocumentChange, Write]], own: dict[str, Write]
    ) -> list[Write]:
        dropped: set[str] = set()
        taken: dict[str, tuple[DocumentChange, Unique | None]] = {}
        parents: dict[str, Any] = {}
        for change, (old, new) in changed:
            before, group = envelope.ledger_of(old), change.group
            if old is None and change.schema.referrers:
                self._check_not_being_deleted(change)
            for id, entry in _missing(before, change.entries):
                if id[0] == entries.TOTAL:
                    self.head(group).add(*entries.cell_change(id, entry, None, -1))
                elif id[0] != entries.REFERENCE:
                    dropped.add(entries.record_key(id, group, entry))
            for id, entry in _missing(change.entries, before):
                fact = change.entries[id][entry]
                if id[0] == entries.TOTAL:
                    self.head(group).add(*entries.cell_change(id, entry, fact, +1))
                elif id[0] == entries.REFERENCE:
                    # The head is read before the parent, so the parent cannot go unnoticed.
                    self.head(group).wait_unless_held_by(self._token)
                    self.head(group).references += 1
                    parents[fact[1]] = fact[0]
                else:
                    if (key := entries.record_key(id, group, entry)) in taken:
                        raise duplicate(change.schema, fact, taken[key][0].key)
                    unique = fact if id[0] == entries.CLAIM else None
                    taken[key] = change, unique
                    if unique and new:
                        self._check_unclaimed_values(change, unique, entry, old, own)
        elsewhere = [key for key in parents if key not in own]
        # Links and claims follow their documents, so they are read only once a write has failed.
        pointers = sorted(dropped | taken.keys())
        wanted = elsewhere + (pointers if self.versions_are_old else [])
        found = dict(zip(wanted, self.partition.get_many(wanted), strict=True)) if wanted else {}
        for key, reference in parents.items():
            if (own[key].new if key in own else found[key]) is None:
                raise reference.missing()
        writes = []
        for key in pointers:
            stored = found.get(
                key, Record(key, "", version=ANY_VERSION) if key in dropped else None
            )
            if key in taken:
                change, unique = taken[key]
                owner = heads.key_in(stored.value) if stored and key not in dropped else change.key
                if unique and owner != change.key:
                    raise duplicate(change.schema, unique, owner)
                writes.append(Write(stored, heads.pointer(key, change.key)))
            elif stored:
                writes.append(Write(stored, None))
        return writes

    def _check_not_being_deleted(self, change: DocumentChange) -> None:
        """Keep a new parent from inheriting the children that a deletion has yet to reach."""
        if any(each.follows_deletion for each in change.schema.referrers):
            self._guarded.add(change.group)
            if change.key in self.head(change.group).deleting:
                raise AlreadyExists(f"{change.label} is still being deleted. Try again soon.")

    def _check_unclaimed_values(
        self,
        change: DocumentChange,
        unique: Unique,
        claim: str,
        old: Record | None,
        own: dict[str, Write],
    ) -> None:
        """Until a constraint is backfilled, look for the value in the documents themselves."""
        schema = change.schema
        if self.store.route.indexes.is_complete(unique.mark) or change.unchanged:
            return
        if old and entries.claim_of(unique, read(schema.document, old.value)) == claim:
            return
        if (name := (unique.id, change.group)) not in self._scanned:
            self._scanned[name] = claimants(self.store, schema, unique, change.group)
        for holder in self._scanned[name].get(claim, ()):
            if holder not in own:
                raise duplicate(schema, unique, holder)

    def _head_writes(self, rows: int) -> list[Write]:
        writes = []
        rows -= len(self._heads)
        for group, (old, head) in self._heads.items():
            if head.hold and head.hold[0] == self._token:
                head.hold = None
            if group in self._guarded or head != Head.of(old):
                writes += (spilled := head.spill(self.partition, group, rows))
                rows -= len(spilled)
                limits.check_record(record := head.record(group))
                writes.append(Write(old, record))
        return writes


def last_number(store: Store, head: Head, document: BaseDocument, counter: Counter) -> int:
    """Return the number after which a document's counter goes on."""
    schema, last = document.__schema__, head.numbers.get(counter.name)
    complete = store.route.indexes.is_complete(counter.mark)
    if last is None or not complete:
        last = max(last or 0, document.first_number(counter.field) - 1)
    if complete:
        return last
    # Code that lacked the declaration may have stored higher numbers.
    group = schema.group_of(vars(document))
    start = keys.part(last + 1) if schema.key[:1] == (counter.field,) else ""
    stored = (vars(each)[counter.field] for _, each in _documents(store, schema, group, start))
    return max(last, max(stored, default=0))


def hold(store: Store, group: str, token: str, seconds: float = heads.HOLD_SECONDS) -> Head:
    """Have other writers wait for a group's numbers and references. With no seconds, stop that."""
    head = Head()

    def change(record: Record | None) -> Record | None:
        nonlocal head
        head = Head.of(record)
        if seconds:
            head.wait_unless_held_by(token)
        elif not head.hold or head.hold[0] != token:
            return None
        head.hold = (token, time.time() + seconds) if seconds else None
        return head.record(group)

    rewrite(store, slot_of(group), HEADS + group, change)
    return head


def new_token() -> str:
    return secrets.token_urlsafe(6)


def claimants(store: Store, schema: Schema, unique: Unique, group: str) -> dict[str, list[str]]:
    """Read a whole group, and return the record keys of the documents with each unique value."""
    found = defaultdict(list)
    for key, document in _documents(store, schema, group):
        if claim := entries.claim_of(unique, document):
            found[claim].append(key)
    return found


def duplicate(schema: Schema, unique: Unique, holder: str) -> Duplicate:
    named = " and ".join(unique.fields) or str(schema.group)
    default = f"A {schema.document.__name__} with this {named} already exists."
    error = Duplicate(unique.message() if unique.message else default, unique.fields)
    error.key = holder
    return error


def batches(changes: Iterable[DocumentChange]) -> Iterator[list[DocumentChange]]:
    """Pack changes of one slot, in order, into commits with room for all that they derive."""
    batch: list[DocumentChange] = []
    shared: set[str] = set()
    filled = 0.0
    for change in changes:
        share, needs = change.cost()
        if batch and filled + share + len(shared | needs) / limits.COMMIT_OPERATIONS > 1:
            yield batch
            batch, shared, filled = [], set(), 0.0
        batch.append(change)
        shared |= needs
        filled += share
    if batch:
        yield batch


def _documents(
    store: Store, schema: Schema, group: str, start: str = ""
) -> Iterator[tuple[str, BaseDocument]]:
    deadline, prefix = time.monotonic() + retry.TIMEOUT, schema.prefix + group
    for entry in store.listing(slot_of(group), prefix + start, keys.after(prefix)):
        if time.monotonic() > deadline:
            raise Unavailable("This data is being prepared. Try again in a few minutes.")
        yield entry.key, read(schema.document, entry.value)


def _missing(these: Any, others: Any) -> Iterator[tuple[str, str]]:
    """Yield the declaration and the entry of each of these that the others lack."""
    for id, each in these.items():
        lacking = set(each).difference(others.get(id, ()))
        yield from ((id, entry) for entry in each if entry in lacking)
