"""The three things that a commit can do with a document: save it, delete it, or require it."""

from dataclasses import replace

from storage_backends import envelope, limits
from storage_backends.commits import Change
from storage_backends.contract import Record, Write
from storage_backends.documents import loops
from storage_backends.documents.drafts import Draft, difference
from storage_backends.documents.entries import (
    CLAIM,
    LINK,
    TOTAL,
    Entries,
    entries_of,
    ledger_of,
    take_own_keys,
)
from storage_backends.documents.records import (
    Origin,
    check_version,
    completed,
    origin_of,
    record_of,
    set_origin,
)
from storage_backends.documents.schema import BaseDocument
from storage_backends.errors import DetailNotLoaded, InvalidCommit
from storage_backends.store import current_store


class DocumentChange(Change):
    # Whether the document's content stays as it is.
    unchanged = False

    def __init__(self, document: BaseDocument) -> None:
        document.__schema__.use(type(document))
        self.document, self.schema = document, document.__schema__
        # What the document contributes to its group once the change has been applied.
        self.entries: Entries = {}
        self.revision = document.revision
        origin = origin_of(document)
        self.tenant = current_store(origin.tenant if origin else None).tenant
        self.group = document.__schema__.group_of(vars(document))
        self.slot, self.key = document.__schema__.locate(vars(document))
        if origin:
            if origin.key != self.key:
                raise InvalidCommit(
                    f"{self.label} was loaded under another group or key, and those cannot change. "
                    "Save a new document and delete the old one."
                )
            # A revision that was set by hand has to be compared with the stored one.
            if origin.record and envelope.revision_of(origin.record) == self.revision:
                self.known, self.known_in = origin.record, origin.placement

    @property
    def label(self) -> str:
        return self.document.__schema__.label(vars(self.document))

    @property
    def whole(self) -> BaseDocument:
        """The document as it is to be stored."""
        return self.document

    def cost(self) -> tuple[float, set[str]]:
        """Return at most how much of a commit this takes, and the rows that others may share."""
        schema, old = self.schema, self.known
        new = self.apply(old, "revision-to-come")
        before, after = (
            {(id, entry) for id, each in ledger.items() for entry in each}
            for ledger in (envelope.ledger_of(old), envelope.ledger_of(new))
        )
        changed = before ^ after
        cells = {self.group + id + entry.split(" ")[0] for id, entry in changed if id[0] == TOTAL}
        shared = cells | {self.group} if cells or schema.uses_head else cells
        extra = sum(id[0] in (LINK, CLAIM) for id, _ in changed)
        # An extension's tombstone takes two rows, and a record that is not known may have a third.
        extra += len(schema.extensions) * (2 * (new is None) + bool(self.revision and not old))
        if old or not self.revision:
            rows, size = limits.operations(Write(old, new)), limits.size(Write(old, new))
        elif schema.has_entries or (new and schema.detail_fields):
            # It came from a listing, so its stored entries, index rows and detail are unknown.
            return 1.0, set()
        else:
            rows, size = 1 + 2 * len(schema.indexes), limits.size(Write(None, new)) if new else 0
        # Each derived record, and each cell of a head, holds at most two keys.
        size += 2 * limits.KEY_LENGTH * (extra + len(cells))
        share = max((rows + extra) / limits.COMMIT_OPERATIONS, size / limits.COMMIT_BYTES)
        return share, shared

    def apply(self, old: Record | None, commit_id: str) -> Record | None:
        if old:
            check_version(type(self.document), old.value)
        return old

    def committed(self, commit_id: str, record: Record | None, placement: str) -> None:
        origin = Origin(self.tenant, self.key, record, placement if record else "")
        set_origin(self.document, origin)
        for extension in self.schema.extensions.values():
            extension.committed(self.slot, record)


class Save(DocumentChange):
    """Holds the document as it was when save() was called."""

    def __init__(self, document: BaseDocument) -> None:
        for reference in document.__schema__.references.values():
            if reference.awaits_parent(document):
                raise reference.missing()
        super().__init__(document)
        self.updates = bool(self.revision)
        # The counters whose numbers the commit has to give it.
        self.unnumbered = [each for each in self.schema.counters if not vars(document)[each.field]]
        if not self.updates:
            self.fresh = any(each.field in self.schema.key for each in self.unnumbered)
        else:
            self.unnumbered = [e for e in self.unnumbered if e.field not in self.schema.key]
        self._draft = self._whole = Draft(document)
        unread = sorted(type(document).model_fields.keys() - vars(document).keys())
        if unread and not self.updates:
            raise DetailNotLoaded(
                f"{self.label} would be saved as a new document without {unread[0]}, which was "
                "never read. Copy one from get() or with_details(), or assign that field."
            )
        if self.updates and origin_of(document) is None:
            unread += _never_given(document)
            self._draft.held = [name for name in self._draft.held if name not in unread]
        self._listed = bool(unread) or self.known is None
        loops.before_save(self.tenant, self.key, document)

    @property
    def whole(self) -> BaseDocument:
        return self._whole.document

    def number(self, field: str, number: int) -> None:
        """Give a number to what will be stored. The document gets it once the commit has landed."""
        self._draft.fields[self.schema.stored_name(field)] = number
        vars(self._draft.document)[field] = number
        self._whole = self._draft
        self.key = self.schema.locate(vars(self._draft.document))[1]

    def apply(self, old: Record | None, commit_id: str) -> Record:
        super().apply(old, commit_id)
        if old and self._listed:
            self._whole = completed(self._draft, old)
        self.entries = entries_of(self.whole)
        own = take_own_keys(schema := self.schema, self.entries, old)
        record = record_of(self._whole, self.key, commit_id, old, ledger_of(self.entries))
        record.indexes = {**record.indexes, **own}
        for extension in schema.extensions.values():
            record.indexes = {**record.indexes, **extension.index_keys(self.key, self.whole, old)}
        current_store().route.indexes.keep_only(schema.name, schema.marks)
        return record

    def committed(self, commit_id: str, record: Record | None, placement: str) -> None:
        super().committed(commit_id, record, placement)
        values = vars(self.document)
        values["revision"] = commit_id
        for counter in self.unnumbered:
            values[counter.field] = vars(self.whole)[counter.field]
        if self._whole is not self._draft:
            # Or its next save would take the defaults that a listing left for changes.
            drafted, whole = vars(self._draft.document), vars(self._whole.document)
            for name in values.keys() & drafted.keys() - {"revision"}:
                if difference(drafted[name], whole[name]):
                    values[name] = whole[name]
        self.document.model_fields_set.update(
            values.keys() & self.document.__schema__.detail_fields
        )


class Delete(DocumentChange):
    def apply(self, old: Record | None, commit_id: str) -> None:
        super().apply(old, commit_id)
        # A deletion takes its rows out of any index, but search and the cache have to be told.
        for part in ("_search", "_cache"):
            current_store().route.indexes.keep_only(f"{self.schema.name}.{part}", self.schema.marks)


class Require(DocumentChange):
    """Rewrites a record as it is: only a write is sure to guard a transaction on every engine."""

    def apply(self, old: Record | None, commit_id: str) -> Record | None:
        super().apply(old, commit_id)
        return old and replace(old)


def _never_given(document: BaseDocument) -> list[str]:
    """Return the fields of a rebuilt document that a dump can lack, and that hold only defaults."""
    names = []
    for name, field in type(document).model_fields.items():
        detail = name in document.__schema__.detail_fields
        if (detail or field.exclude) and name in vars(document).keys() - document.model_fields_set:
            default = field.get_default(call_default_factory=True, validated_data=vars(document))
            if difference(default, vars(document)[name]):
                raise DetailNotLoaded(
                    f"{type(document).__name__}.{name} was neither read nor assigned, and would "
                    "replace the stored value. Load the document with get(), and change that."
                )
            names.append(name)
    return names
