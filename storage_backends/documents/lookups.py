"""Django-style lookups, such as `status__in`: parsing their values, and testing documents."""

import operator
from collections.abc import Callable, Collection, Mapping
from functools import cache, cached_property
from typing import Annotated, Any, Literal, NamedTuple, get_origin, get_type_hints

from pydantic import BaseModel, EmailStr, TypeAdapter, ValidationError, create_model

from storage_backends import keys
from storage_backends.documents.fields import (
    VALIDATORS,
    alternatives,
    bare,
    hint_of,
    parameters,
    union,
)
from storage_backends.documents.schema import BaseDocument, Schema
from storage_backends.errors import InvalidQuery

COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
_REFUSED = object()


class Filter(NamedTuple):
    field: str
    # "in" (equality is "in" with one value), "contains", or one of COMPARISONS.
    lookup: str
    values: tuple[Any, ...]

    def matches(self, document: BaseDocument) -> bool:
        value = document.__schema__.value(document, self.field)
        if self.lookup == "in":
            return value in self.values
        if self.lookup == "contains":
            return value is not None and any(part in value for part in self.values)
        # Comparing encoded values gives the same answer as an index does. As in SQL, None is
        # neither more nor less than anything.
        compare = COMPARISONS[self.lookup]
        return value is not None and compare(keys.part(value), keys.part(self.values[0]))


def parse_filter(schema: Schema, spelling: str, value: Any) -> Filter:
    field, _, lookup = spelling.partition("__")
    if field in schema.detail_fields:
        raise InvalidQuery(f"{field!r} is a Detail field, which queries do not read.")
    operand = operand_of(schema, field)
    if lookup == "contains":
        return Filter(field, lookup, operand.parts(value))
    if lookup == "in":
        if isinstance(value, str):
            raise InvalidQuery(f"{spelling} takes a list of values, not one string.")
        return Filter(field, "in", tuple(map(operand.exact, value)))
    if lookup in ("", "exact"):
        return Filter(field, "in", (operand.exact(value),))
    if lookup not in COMPARISONS:
        known = ", ".join(["exact", "in", "contains", *COMPARISONS])
        raise InvalidQuery(f"{spelling} is not a lookup. Use one of: {known}.")
    if value is None:
        raise InvalidQuery(f"{spelling} cannot compare with None.")
    return Filter(field, lookup, (operand.bound(value),))


@cache
def operand_of(schema: Schema, name: str) -> "Operand":
    """Return the operand of a field or property. Raises InvalidQuery if there is none."""
    schema.check_field(name)
    model = schema.document
    model.model_rebuild()
    if name not in model.model_fields:
        return Operand(model, name, get_type_hints(getattr(model, name).fget).get("return", Any))
    hint = hint_of(model.model_fields[name])
    for each in model.__pydantic_decorators__.field_validators.values():
        if {name, "*"} & set(each.info.fields):
            hint = Annotated[hint, VALIDATORS[each.info.mode](each.func)]
    return Operand(model, name, hint)


class Operand:
    """Converts a lookup's value to what one field would store. Raises InvalidQuery for its type."""

    def __init__(self, model: type[BaseModel], name: str, hint: Any) -> None:
        self._model, self._name, self.hint = model, name, hint

    @cached_property
    def may_be_none(self) -> bool:
        return self._type.validator.isinstance_python(None)

    def exact(self, value: Any) -> Any:
        """Return the value as stored. One that the field refuses is equal to nothing stored."""
        stored = self._stored(value)
        return self._typed(value) if stored is _REFUSED else stored

    def bound(self, value: Any) -> Any:
        """Return the end of a range. Only its case is normalised: rounding would move it."""
        try:
            typed = self._typed(value)
        except InvalidQuery:
            return self.exact(value)
        return self._recased(typed)

    def parts(self, value: Any) -> tuple[Any, ...]:
        """Return the forms in which a stored text or collection may contain the value."""
        if self._element is None:
            if not isinstance(value, str):
                raise self._invalid("__contains takes text")
            return value, self._recased(value)
        element = self._element.exact(value)
        # A validator of the whole list may normalise its elements too.
        whole = self._stored([element])
        alone = isinstance(whole, list | tuple | set | frozenset) and len(whole) == 1
        return (element, *whole) if alone else (element,)

    @cached_property
    def _element(self) -> "Operand | None":
        """The operand for a collection's elements, or None for text."""
        elements: list[Any] = []
        text = False
        for kind, _ in alternatives(self.hint):
            origin: Any = get_origin(kind) or kind
            inner = parameters(kind) or [Any]
            if get_origin(kind) is Literal or kind is EmailStr:
                text = True
            elif kind is Any or not isinstance(origin, type):
                elements.append(Any)
            elif issubclass(origin, str):
                text = True
            elif issubclass(origin, Collection):
                elements += inner[:1] if issubclass(origin, Mapping) else inner
        if elements:
            return Operand(self._model, self._name, union(elements + [str] * text))
        if not text:
            raise self._invalid("__contains needs a list or text")
        return None

    def _recased(self, value: Any) -> Any:
        stored = self._stored(value)
        both_text = isinstance(value, str) and isinstance(stored, str)
        return stored if both_text and stored.casefold() == value.casefold() else value

    def _typed(self, value: Any) -> Any:
        try:
            return self._type.validator.validate_python(value)
        except ValidationError as error:
            raise self._invalid(error.errors()[0]["msg"]) from error

    def _stored(self, value: Any) -> Any:
        if self._field is None:
            return _REFUSED
        try:
            holder = self._field.__pydantic_validator__.validate_python(
                {self._name: value}, strict=False, by_alias=False, by_name=True
            )
        except Exception:
            # Not only ValidationError: a validator may look for other fields, and none is here.
            return _REFUSED
        return vars(holder)[self._name]

    @cached_property
    def _type(self) -> TypeAdapter[Any]:
        return TypeAdapter(bare(self.hint))

    @cached_property
    def _field(self) -> type[BaseModel] | None:
        """A model of this field alone. Nothing validates what a property returns."""
        if self._name not in self._model.model_fields:
            return None
        fields: dict[str, Any] = {self._name: (self.hint, ...)}
        return create_model(self._model.__name__, __config__=self._model.model_config, **fields)

    def _invalid(self, problem: str) -> InvalidQuery:
        return InvalidQuery(f"{self._model.__name__}.{self._name}: {problem}.")
