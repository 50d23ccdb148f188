"""Describe a document's fields as Django's model fields, which forms and serializers understand."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any, Literal, get_args, get_origin
from uuid import UUID

import pydantic
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.forms.utils import pretty_name
from pydantic_core import to_jsonable_python

from storage_backends.documents.codec import SECRETS
from storage_backends.documents.document import Document
from storage_backends.documents.fields import (
    alternatives,
    fields_of,
    hint_of,
    is_detail,
    parameters,
)
from storage_backends.files.names import PATTERN

# A subclass comes before its base.
_SIMPLE: list[tuple[Any, Any]] = [
    (bool, models.BooleanField),
    (int, models.IntegerField),
    (float, models.FloatField),
    (Decimal, models.DecimalField),
    ((datetime, pydantic.AwareDatetime), models.DateTimeField),
    ((date, pydantic.PastDate, pydantic.FutureDate), models.DateField),
    (time, models.TimeField),
    (timedelta, models.DurationField),
    (UUID, models.UUIDField),
    (pydantic.EmailStr, models.EmailField),
    (pydantic.AnyUrl, models.URLField),
    (str, models.CharField),
]
_COLLECTIONS = (list, set, frozenset)
_BOUNDS = {"ge": MinValueValidator, "le": MaxValueValidator}


class ReferenceField(models.Field):
    reference: Any


class ListField(models.Field):
    """A list or set of text, or of choices."""

    element: Any


@cache
def model_fields(model: Any) -> dict[str, Any]:
    """Return a field like Django's for each of a class's own, in order."""
    return {name: _field(model, name) for name in model.model_fields if name != "revision"}


def plain(field: Any, value: Any) -> Any:
    """Return a stored value in the form that Django's field of its kind holds."""
    if isinstance(field, models.JSONField | models.URLField):
        return to_jsonable_python(value, by_alias=False, bytes_mode="base64")
    if isinstance(value, set | frozenset):
        return sorted(plain(field, each) for each in value)
    if isinstance(value, list):
        return [plain(field, each) for each in value]
    return value.value if isinstance(value, Enum) else value


def _field(model: type[Document], name: str) -> Any:
    info, schema = model.model_fields[name], model.__schema__
    hint = hint_of(info)
    kinds = [each for each in alternatives(hint) if each[0] is not type(None)]
    null = len(kinds) < len(list(alternatives(hint)))
    is_empty = info.default in ("", [], {}, set()) or info.default_factory in (dict, *_COLLECTIONS)
    options: dict[str, Any] = {
        "verbose_name": info.title,
        "help_text": info.description or "",
        "null": null,
        "blank": null or is_empty,
    }
    field: Any
    if reference := schema.references.get(name):
        field = ReferenceField(**options)
        field.reference = reference
    elif len(kinds) == 1 and (field := _simple(*kinds[0], is_detail(hint), options)):
        pass
    elif len(kinds) == 1 and (element := _element(kinds[0][0])):
        field = ListField(**options)
        field.element = element
    else:
        field = models.JSONField(**options, editable=not _is_lossy(hint))
    if any(each.field == name for each in schema.counters):
        field.editable = False
    field.set_attributes_from_name(name)
    return field


def _simple(kind: Any, metadata: list[Any], is_long: bool, options: dict[str, Any]) -> Any:
    def limit(name: str) -> Any:
        found = (getattr(each, name, None) for each in metadata)
        return next((each for each in found if each is not None), None)

    if choices := _choices(kind):
        values = {type(value) for value, _ in choices}
        is_simple = len(values) == 1 and values <= {str, int}
        return is_simple and _simple(values.pop(), [], False, options | {"choices": choices})
    if limit("pattern") == PATTERN:
        return models.FileField(**options, max_length=None)
    if not isinstance(kind, type):
        return None
    cls = next((cls for kinds, cls in _SIMPLE if issubclass(kind, kinds)), None)
    if cls is models.DecimalField:
        options = options | {name: limit(name) for name in ("max_digits", "decimal_places")}
    elif cls and issubclass(cls, models.CharField):
        options = options | {"max_length": limit("max_length")}
        cls = models.TextField if is_long and cls is models.CharField else cls
    if cls is None:
        return None
    field = cls(**options)
    # Without the bounds of a database's column, which these would otherwise ask for.
    field.validators = [each(limit(n)) for n, each in _BOUNDS.items() if limit(n) is not None]
    return field


def _choices(kind: Any) -> list[tuple[Any, Any]]:
    members: Iterable[Any] = get_args(kind) if get_origin(kind) is Literal else ()
    if isinstance(kind, type) and issubclass(kind, Enum):
        members = kind
    return [
        (each.value, getattr(each, "label", pretty_name(each.name)))
        if isinstance(each, Enum)
        else (each, pretty_name(str(each)))
        for each in members
    ]


def _element(kind: Any) -> Any:
    inner = [each for hint in parameters(kind) for each in alternatives(hint)]
    if get_origin(kind) not in _COLLECTIONS or len(inner) != 1:
        return None
    field = _simple(*inner[0], False, {})
    return field if field and (field.choices or isinstance(field, models.CharField)) else None


def _is_lossy(hint: Any, within: tuple[Any, ...] = ()) -> bool:
    """Say whether a value has secrets, bytes, files or hidden fields, which JSON would not keep."""
    for kind, metadata in alternatives(hint):
        cls, inner = get_origin(kind) or kind, parameters(kind)
        if any(getattr(each, "pattern", None) == PATTERN for each in metadata):
            return True
        if isinstance(cls, type) and cls not in within:
            nested = fields_of(cls).values()
            if issubclass(cls, (bytes, *SECRETS)) or any(each.exclude for each in nested):
                return True
            inner += map(hint_of, nested)
        if any(_is_lossy(each, (*within, cls)) for each in inner):
            return True
    return False
