"""Turn a document into a record, keeping what the stored one holds that this code cannot see."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from pydantic_core import to_json

from storage_backends import limits
from storage_backends.contract import Record
from storage_backends.documents import envelope
from storage_backends.documents.codec import codec_of
from storage_backends.documents.comparing import difference
from storage_backends.documents.drafts import Draft
from storage_backends.documents.envelope import Envelope, Fields
from storage_backends.documents.loading import read, upgraded
from storage_backends.errors import Unstorable

if TYPE_CHECKING:
    from storage_backends.documents.document import Document


def completed(draft: Draft["Document"], old: Record) -> Draft["Document"]:
    """For a document from a listing: the whole stored one, with this one's changes made.

    Its details were not read, and an upgrade that needs them has left defaults elsewhere.
    """
    cls = type(draft.document)
    details = cls.__schema__.detail_fields
    whole, listed = read(cls, old.value, old.detail), vars(read(cls, old.value))
    for name in draft.held:
        value = getattr(draft.document, name)
        if name not in listed:
            setattr(whole, name, value)
        elif name in details or difference(value, listed[name]):
            vars(whole)[name] = value
    return Draft(whole)


def record_of(draft: Draft["Document"], key: str, revision: str, old: Record | None) -> Record:
    """Raises TooLarge, Unreadable or Unstorable."""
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
    value, detail = Envelope(schema.version, revision, history, listed, details).pack()
    # A field that only newer code knows may name a file.
    still_named = [n for n in old.files if n in value or n in detail] if old else []
    files = tuple(dict.fromkeys(draft.files + still_named))
    record = Record(key, value, detail, schema.index_keys(draft.document), files)
    limits.check_record(record)
    return record


def _with_unknown(draft: Draft["Document"], stored: Fields, old: Record) -> Fields:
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


def _as_written(document: "Document") -> Fields:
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
