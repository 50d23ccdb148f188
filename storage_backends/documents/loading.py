"""Turn records into documents that remember where they came from."""

from typing import TYPE_CHECKING, NamedTuple, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json

from storage_backends.contract import Record
from storage_backends.documents import envelope
from storage_backends.documents.codec import STORED, codec_of
from storage_backends.documents.envelope import Envelope, Fields
from storage_backends.errors import Unreadable

if TYPE_CHECKING:
    from storage_backends.documents.document import Document

D = TypeVar("D", bound="Document")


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
    return document


def check_version(cls: type["Document"], value: str) -> None:
    """Raise Unreadable if a newer release wrote this record, whose meaning may have changed."""
    schema = cls.__schema__
    if value.startswith(schema.version_mark):
        return
    if (version := envelope.unpack(value).version) > schema.version:
        raise Unreadable(
            f"This {cls.__name__} was saved by a newer release (Meta.version {version}, and this "
            f"one has {schema.version}). Try again once that release is running everywhere."
        )


def upgraded(cls: type["Document"], stored: Envelope) -> Fields:
    fields = stored.listed | stored.detail
    older = stored.version < cls.__schema__.version
    return cls.upgrade(fields, stored.version) if older else fields


def why(error: Exception) -> str:
    """Say why a document is unusable. Pydantic's own message would quote its content."""
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"{(problem['loc'] or ['the document'])[0]}: {problem['type'].replace('_', ' ')}."
    return str(error)


def origin_of(document: "Document") -> Origin | None:
    # Past pydantic's __getattr__, which is slow to say that a new document has none.
    try:
        origin: Origin = object.__getattribute__(document, "_origin")
    except AttributeError:
        return None
    return origin


def set_origin(document: "Document", origin: Origin | None) -> None:
    object.__setattr__(document, "_origin", origin)
