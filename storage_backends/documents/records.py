"""Turn records into documents, and documents back into records without losing unknown fields."""

from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json

from storage_backends import envelope, limits
from storage_backends.concurrency import give_way
from storage_backends.contract import Record
from storage_backends.documents.codec import STORED, codec_of
from storage_backends.documents.drafts import Draft, difference, state_of
from storage_backends.documents.schema import BaseDocument, group_in, schema_of
from storage_backends.envelope import Envelope, Fields, Ledger
from storage_backends.errors import Unreadable, Unstorable
from storage_backends.slots import slot_of
from storage_backends.store import current_store

D = TypeVar("D", bound=BaseDocument)


class Origin(NamedTuple):
    """Where a document was loaded or last saved."""

    tenant: str
    key: str
    # The whole record and its placement's id, unless the document came from a listing.
    record: Record | None = None
    placement: str = ""


def load(cls: type[D], value: str, origin: Origin) -> D:
    record = origin.record
    document = read(cls, value, record.detail if record else "")
    if record:
        # So that a copy, which has no origin, knows that these are what is stored.
        document.model_fields_set.update(cls.__schema__.detail_fields)
    else:
        for name in cls.__schema__.detail_fields:
            del document.__dict__[name]
    set_origin(document, origin)
    return document


def fetch(key: str) -> BaseDocument | None:
    """Return the active tenant's whole document with this record key, even if it has expired."""
    store, schema = current_store(), schema_of(key)
    placement, record = store.read_slot(
        slot_of(group_in(key)), lambda to: (to.placement.id, to.partition.get(key))
    )
    if not (schema and record):
        return None
    return load(schema.document, record.value, Origin(store.tenant, key, record, placement))


def read(cls: type[D], value: str, detail: str = "") -> D:
    """As parse(), but raises Unreadable, which quotes no content, if the record is not valid."""
    try:
        return parse(cls, value, detail)
    except ValidationError as error:
        problem = why(error)
    check_version(cls, value)
    raise Unreadable(
        f"A stored {cls.__name__} does not fit this release's class: {problem} If no newer release "
        "wrote it, raise Meta.version and convert it in upgrade()."
    )


def parse(cls: type[D], value: str, detail: str = "") -> D:
    """Return the document that a record holds, upgraded. Without `detail`, those are defaults."""
    give_way()
    text: str | bytes
    if value.startswith(cls.__schema__.version_mark):
        text = envelope.as_json(value, detail)
    else:
        stored = envelope.unpack(value, detail)
        text = to_json({**upgraded(cls, stored), "revision": stored.revision})
    document: D = codec_of(cls).validator.validate_json(text, context=STORED)
    if extra := document.__pydantic_extra__:
        extra.pop("_v", None)
        extra.pop("_history", None)
        extra.pop("_kept", None)
    return document


def check_version(cls: type[BaseDocument], value: str) -> None:
    """Raise Unreadable if a newer release wrote this record, whose meaning may have changed."""
    schema = cls.__schema__
    if value.startswith(schema.version_mark):
        return
    if (version := envelope.unpack(value).version) > schema.version:
        raise Unreadable(
            f"This {cls.__name__} was saved by a newer release (Meta.version {version}, and this "
            f"one has {schema.version}). Try again once that release is running everywhere."
        )


def upgraded(cls: type[BaseDocument], stored: Envelope) -> Fields:
    fields = stored.listed | stored.detail
    older = stored.version < cls.__schema__.version
    return cls.upgrade(fields, stored.version) if older else fields


def why(error: Exception) -> str:
    """Say why a document is unusable. Pydantic's own message would quote its content."""
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"{(problem['loc'] or ['the document'])[0]}: {problem['type'].replace('_', ' ')}."
    return str(error)


def origin_of(document: BaseDocument) -> Origin | None:
    # Not getattr(): pydantic would answer with an extra field of that name.
    try:
        origin: Origin = object.__getattribute__(document, "_origin")
    except AttributeError:
        return None
    return origin


def set_origin(document: BaseDocument, origin: Origin | None) -> None:
    object.__setattr__(document, "_origin", origin)


def completed(draft: Draft[BaseDocument], old: Record) -> Draft[BaseDocument]:
    """Return the whole stored document with the changes made to a listed copy of it.

    The copy lacks its details, and an upgrade that needs them has left defaults elsewhere.
    """
    cls = type(draft.document)
    details = cls.__schema__.detail_fields
    whole, listed = read(cls, old.value, old.detail), vars(read(cls, old.value))
    for name in draft.held:
        value = (state_of(draft.document) or {})[name]
        if name not in listed:
            setattr(whole, name, value)
        elif name in details or difference(value, listed[name]):
            vars(whole)[name] = value
    return Draft(whole)


def record_of(
    draft: Draft[BaseDocument], key: str, revision: str, old: Record | None, ledger: Ledger
) -> Record:
    """Return the record that replaces `old`. Raises TooLarge, Unreadable or Unstorable."""
    schema = draft.document.__schema__
    fields, history = draft.fields, [revision]
    names = codec_of(schema.document).names
    apart = {names[name] for name in schema.detail_fields}
    if old:
        stored = envelope.unpack(old.value, old.detail)
        history += stored.history
        apart |= stored.detail.keys() - names.values()
        fields = _with_unknown(draft, upgraded(schema.document, stored), old)
    listed = {name: value for name, value in fields.items() if name not in apart}
    details = {name: value for name, value in fields.items() if name in apart}
    value, detail = Envelope(schema.version, revision, history, listed, details, ledger).pack()
    # A field that only newer code knows may name a file.
    still_named = [n for n in old.files if n in value or n in detail] if old else []
    files = tuple(dict.fromkeys(draft.files + still_named))
    record = Record(key, value, detail, schema.index_keys(draft.document), files)
    limits.check_record(record)
    return record


def _with_unknown(draft: Draft[BaseDocument], stored: Fields, old: Record) -> Fields:
    """Return the draft's fields, with whatever loading dropped or replaced in the stored ones."""
    cls = type(draft.document)
    before = read(cls, old.value, old.detail)
    known = _as_written(before)
    if known == stored:
        return draft.fields
    merged = {name: value for name, value in stored.items() if name not in known}
    for name, value in draft.fields.items():
        # A validator may have put a fallback in place of a value that only newer code knows.
        untouched = name in stored and to_json(value) == to_json(known.get(name))
        merged[name] = (
            stored[name] if untouched else _graft(value, known.get(name), stored.get(name))
        )
    for name in draft.reads_back_from(merged):
        raise Unstorable(
            f"{cls.__name__}.{name} would be overridden by stored data that the class no longer "
            "declares. Raise Meta.version, and remove that data in upgrade()."
        )
    return merged


def _as_written(document: BaseDocument) -> Fields:
    codec = codec_of(type(document))
    if not codec.has_serializers:
        with suppress(ValueError):
            return codec.dump(document)
    try:
        return Draft(document).fields
    except (Unstorable, ValidationError):
        # The save may be what puts this right.
        return codec.dump(document, plain=True)


def _graft(new: Any, known: Any, stored: Any) -> Any:
    """Add to `new` the keys that loading dropped when it turned `stored` into `known`."""
    if known == stored or not type(new) is type(known) is type(stored):
        return new
    if isinstance(new, dict):
        unknown = {name: value for name, value in stored.items() if name not in known}
        return unknown | {
            name: _graft(value, known.get(name), stored.get(name)) for name, value in new.items()
        }
    if isinstance(new, list) and len(known) == len(stored):
        return [
            item if at is None else _graft(item, known[at], stored[at])
            for item, at in zip(new, _former_places(new, known), strict=True)
        ]
    return new


def _former_places(new: list[Any], known: list[Any]) -> list[int | None]:
    """Find where each item was: as an equal item, or else as the edited one in the same place."""
    unclaimed: dict[bytes, list[int]] = {}
    for at, item in reversed(list(enumerate(known))):
        unclaimed.setdefault(to_json(item), []).append(at)
    places = [equal.pop() if (equal := unclaimed.get(to_json(item))) else None for item in new]
    edited = set(range(len(known))).difference(places)
    return [at if place is None and at in edited else place for at, place in enumerate(places)]
