"""Find the mistakes in document classes that show only once every type is defined."""

from collections.abc import Iterator
from datetime import date
from enum import Enum
from typing import Any, Literal, get_args, get_origin
from uuid import UUID

import pydantic
from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel

from storage_backends.documents.document import Document
from storage_backends.documents.fields import (
    alternatives,
    hint_of,
    is_detail,
    parameters,
)
from storage_backends.documents.lookups import operand_of
from storage_backends.documents.schema import Schema

_KEY_TYPES = (str, int, date, UUID, type(None))
# Hints that are not subclasses of the types of their values.
_KEY_HINTS = (
    Any,
    pydantic.AwareDatetime,
    pydantic.EmailStr,
    pydantic.FutureDate,
    pydantic.FutureDatetime,
    pydantic.PastDate,
    pydantic.PastDatetime,
)


def mistakes(base: type[Document] = Document) -> Iterator[str]:
    """Yield each mistake in the subclasses of `base`, with its remedy."""
    for document in base.__subclasses__():
        try:
            if "Meta" in vars(document):
                yield from (f"{document.__name__}: {each}." for each in _mistakes_in(document))
            elif hasattr(document, "__schema__") and not document.__subclasses__():
                document.__schema__.check_class(document)
        except ImproperlyConfigured as error:
            yield str(error)
        except NameError as error:
            yield f"{document.__name__}: {error}. Import it where the class is declared."
        yield from mistakes(document)


def _mistakes_in(document: type[Document]) -> Iterator[str]:
    document.model_rebuild()
    schema, complete = document.__schema__, Schema(document, vars(document)["Meta"])
    if (schema.detail_fields, schema.marks) != (complete.detail_fields, complete.marks):
        yield "define the types of its Detail and StoredAs fields above the class"
    indexed = [name for index in schema.indexes for name, _ in index.columns]
    for name in dict.fromkeys([*schema.identity, *indexed]):
        for kind, _ in alternatives(operand_of(schema, name).hint):
            if not _fits_a_key(kind):
                yield (
                    f"{name!r} is a {getattr(kind, '__name__', kind)}, which cannot be part of a "
                    "group, key or index. Use str, int, bool, date, an aware datetime, UUID or an "
                    "enum of those; an index may name a property, such as a price in cents"
                )
    for name, field in document.model_fields.items():
        if name not in complete.detail_fields and _holds_detail(field.annotation, []):
            yield (
                f"only a whole field can be stored apart, and {name!r} has a Detail inside it. "
                f"Declare `{name}: Detail[...]`, or remove the inner one"
            )


def _fits_a_key(kind: Any) -> bool:
    if get_origin(kind) is Literal:
        return all(_fits_a_key(type(value)) for value in get_args(kind))
    if isinstance(kind, type) and issubclass(kind, Enum):
        return all(_fits_a_key(type(member.value)) for member in kind)
    return kind in _KEY_HINTS or (isinstance(kind, type) and issubclass(kind, _KEY_TYPES))


def _holds_detail(hint: Any, seen: list[Any]) -> bool:
    inner = []
    for kind, _ in alternatives(hint):
        if kind not in seen:
            seen.append(kind)
            inner += parameters(kind)
            # An embedded document's Detail fields have their meaning where it is stored alone.
            is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
            if is_model and not issubclass(kind, Document):
                inner += map(hint_of, kind.model_fields.values())
    return is_detail(hint) or any(_holds_detail(each, seen) for each in inner)
