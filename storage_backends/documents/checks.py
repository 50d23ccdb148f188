"""Find the mistakes in document classes that show only once every type is defined."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType
from typing import Any, Literal, get_args, get_origin
from uuid import UUID

import pydantic
from django.core.exceptions import ImproperlyConfigured
from django.db.models import SET_NULL
from pydantic import BaseModel

from storage_backends.documents.document import Document
from storage_backends.documents.entries import predicate
from storage_backends.documents.fields import (
    alternatives,
    hint_of,
    is_detail,
    parameters,
)
from storage_backends.documents.operands import operand_of
from storage_backends.documents.references import Link, Reference, key_hint
from storage_backends.documents.schema import Schema
from storage_backends.errors import InvalidQuery

_NUMBERS = (int, float, Decimal, NoneType)
_MOMENTS = (Any, pydantic.AwareDatetime, pydantic.FutureDatetime)
_KEY_TYPES = (*_NUMBERS, str, date, time, timedelta, UUID)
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
    orders = schema.indexes + schema.lists
    keyed = [(name, False) for name in schema.identity]
    keyed += [(name, name == order.each) for order in orders for name, _ in order.columns]
    keyed += [(name, False) for each in schema.uniques for name in each.fields]
    keyed += [(name, name == each.each) for each in schema.totals for name in each.by]
    for name, by_element in dict.fromkeys(keyed):
        for kind in _kinds(schema, name, by_element):
            if not _fits_a_key(kind):
                yield (
                    f"{name!r} is a {getattr(kind, '__name__', kind)}, which cannot be part of a "
                    "group, key or index. Use text, a number, a date or time, UUID or an enum of "
                    "those; an index, constraint or total may name a property"
                )
    for name in {name for each in schema.totals for name in each.sum}:
        if not all(kind is Any or _is_a(kind, _NUMBERS) for kind in _kinds(schema, name)):
            yield f"a Total can sum an int, Decimal or float, and {name!r} is none of those"
    if schema.expires and not all(
        kind in _MOMENTS or _is_a(kind, (datetime, NoneType))
        for kind in _kinds(schema, schema.expires)
    ):
        yield f"Meta.expires must name an aware datetime, and {schema.expires!r} is not one"
    conditional: list[Any] = [*schema.uniques, *schema.totals]
    for condition in filter(None, (each.condition for each in conditional)):
        try:
            predicate(schema, condition)
        except InvalidQuery as error:
            yield f"a condition cannot be tested: {str(error).rstrip('.')}"
    for reference in schema.references.values():
        yield from (f"{reference.field!r} {each}" for each in _mistakes_of(reference, schema))
    accessors = [each.related_name for each in schema.referrers]
    for name in dict.fromkeys(accessors):
        if accessors.count(name) > 1 or name in document.model_fields:
            yield f'{name!r} names two things. Give a Ref to it another name with Related("...")'
    for name, field in document.model_fields.items():
        if name not in complete.detail_fields and _holds(is_detail, field.annotation):
            yield (
                f"only a whole field can be stored apart, and {name!r} has a Detail inside it. "
                f"Declare `{name}: Detail[...]`, or remove the inner one"
            )
        if name not in schema.references and _holds(_is_reference, hint_of(field)):
            yield (
                f"{name!r} has a Ref inside it, where nothing would guard it. Make the inner "
                "object a document of its own, or store a plain key"
            )


def _mistakes_of(reference: Reference, schema: Schema) -> Iterator[str]:
    target = reference.target.__schema__
    name, group = reference.target.__name__, reference.group_field
    key_hint(reference.target)
    if group and group not in schema.document.model_fields:
        yield (
            f"cannot tell which {target.group} its {name} is in. Add the field {group!r}, or name "
            'another with Related(group="...")'
        )
    elif reference.may_dangle:
        return
    elif group != schema.group:
        yield (
            f"refers to a {name} in another group, which no commit can guard. Give both the same "
            "group, or declare it with DO_NOTHING: it then reads as None once that has gone"
        )
    elif target.expires:
        yield f"refers to a {name}, which expires whatever refers to it. Use DO_NOTHING"
    elif reference.on_delete is SET_NULL and (
        reference.field in schema.identity
        or not (reference.many or NoneType in _kinds(schema, reference.field))
    ):
        yield "has SET_NULL, so it cannot be a key and must allow None: `Ref[...] | None = None`"


def _kinds(schema: Schema, name: str, by_element: bool = False) -> list[Any]:
    """Return the types that a field or property can have, or else its elements."""
    kinds = [kind for kind, _ in alternatives(operand_of(schema, name).hint)]
    if by_element:
        return [k for kind in kinds for each in parameters(kind) for k, _ in alternatives(each)]
    return kinds


def _is_a(kind: Any, types: tuple[type, ...]) -> bool:
    return isinstance(kind, type) and issubclass(kind, types)


def _is_reference(hint: Any) -> bool:
    return any(isinstance(each, Link) for _, metadata in alternatives(hint) for each in metadata)


def _fits_a_key(kind: Any) -> bool:
    if get_origin(kind) is Literal:
        return all(_fits_a_key(type(value)) for value in get_args(kind))
    if isinstance(kind, type) and issubclass(kind, Enum):
        return all(_fits_a_key(type(member.value)) for member in kind)
    return kind in _KEY_HINTS or _is_a(kind, _KEY_TYPES)


def _holds(test: Callable[[Any], bool], hint: Any, seen: list[Any] | None = None) -> bool:
    inner, seen = [], seen or []
    for kind, _ in alternatives(hint):
        if kind not in seen:
            seen.append(kind)
            inner += parameters(kind)
            # An embedded document's Detail fields have their meaning where it is stored alone.
            is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
            if is_model and not issubclass(kind, Document):
                inner += map(hint_of, kind.model_fields.values())
    return test(hint) or any(_holds(test, each, seen) for each in inner)
