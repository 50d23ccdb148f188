"""A record as one line of an archive. This is a stored format.

Index keys, links, claims and totals are left to a restore, which works them out afresh for the
declarations of its own release.
"""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, ValidationError
from pydantic_core import to_json

from storage_backends import keys, limits
from storage_backends.contract import Record
from storage_backends.documents.heads import Head
from storage_backends.documents.records import check_version, parse, why
from storage_backends.documents.schema import Schema
from storage_backends.envelope import Envelope
from storage_backends.errors import InvalidArchive, InvalidQuery, TooLarge, Unreadable
from storage_backends.exports.archive import damaged
from storage_backends.exports.rebuild import Rebuild
from storage_backends.files.names import PATTERN
from storage_backends.slots import HEAD_VALUE, HEADS

_KEY = r"^d![A-Za-z_][A-Za-z0-9_]*!([-0-9=A-Z_a-z~]*!)+$"
_HEAD_KEY = rf"^{HEADS}[-0-9=A-Z_a-z~]*!$"


class _Value(BaseModel, extra="allow"):
    # Named so that no document's own field can be taken for it.
    envelope_version: int = Field(alias="_v", ge=1, strict=True)
    revision: str = Field(min_length=1)


class _Detail(BaseModel, extra="allow"):
    envelope_history: list[str] = Field(alias="_history")


class _Line(BaseModel, extra="forbid"):
    type: str
    key: Annotated[str, StringConstraints(pattern=_KEY)]
    files: tuple[Annotated[str, StringConstraints(pattern=PATTERN)], ...]
    value: _Value
    detail: _Detail


class _HeadLine(BaseModel, extra="forbid"):
    type: str
    key: Annotated[str, StringConstraints(pattern=_HEAD_KEY, max_length=limits.KEY_LENGTH)]
    files: tuple[()]
    value: dict[Literal["format"], Literal[1]]
    detail: Head


def line_of(record: Record) -> str:
    """Keys need no escaping, and value and detail are JSON already."""
    # A term means nothing outside its placement.
    value = HEAD_VALUE if record.key.startswith(HEADS) else record.value
    return (
        f'{{"type":"{_type_in(record.key)}","key":"{record.key}",'
        f'"files":{to_json(record.files).decode()},'
        f'"value":{value},"detail":{record.detail}}}'
    )


def head_from(text: bytes) -> tuple[str, Head] | None:
    """Return a head and its key, if that is what a line holds. Raises InvalidArchive."""
    if not text.startswith(b'{"type":"1head"'):
        return None
    try:
        line = _HeadLine.model_validate_json(text)
    except ValidationError as error:
        raise damaged("a line of it is not a record") from error
    return line.key, line.detail


def record_from(text: bytes, schemas: Mapping[str, Schema], rebuild: Rebuild) -> Record:
    """Return a record that is safe to store and to load. Raises InvalidArchive."""
    try:
        line = _Line.model_validate_json(text)
    except ValidationError as error:
        raise damaged("a line of it is not a record") from error
    value, detail = line.value, line.detail
    listed, apart = value.model_extra or {}, detail.model_extra or {}
    apart.pop("_kept", None)
    stored = Envelope(
        value.envelope_version, value.revision, detail.envelope_history, listed, apart
    )
    record = Record(line.key, *stored.pack(), files=line.files)
    try:
        # A type that this release lacks is kept as it is, and indexed when its code arrives.
        if schema := schemas.get(_type_in(line.key)):
            check_version(schema.document, record.value)
            document = parse(schema.document, record.value, record.detail)
            if schema.locate(vars(document))[1] != line.key:
                raise damaged(f"the record {line.key[:200]} is under another's key")
            record.indexes, ledger = rebuild.add(line.key, document)
            if ledger:
                record.detail = stored._replace(ledger=ledger).pack()[1]
        limits.check_record(record)
    except (ValidationError, InvalidQuery, TooLarge, Unreadable) as error:
        raise InvalidArchive(
            f"The record {line.key[:200]} cannot be stored: {why(error)}"
        ) from error
    return record


def _type_in(key: str) -> str:
    return key.split(keys.END, 2)[1].replace("_5f", "_")
