"""Convert the values in a lookup to what a field would store."""

from collections.abc import Collection, Mapping
from functools import cache, cached_property
from typing import Annotated, Any, Literal, get_origin, get_type_hints

from pydantic import BaseModel, EmailStr, TypeAdapter, ValidationError, create_model

from storage_backends.documents.fields import (
    VALIDATORS,
    alternatives,
    bare,
    hint_of,
    parameters,
    union,
)
from storage_backends.documents.schema import Schema
from storage_backends.errors import InvalidQuery

_REFUSED = object()


def operand_of(schema: Schema, name: str) -> "Operand":
    """Return the operand of a field or property. Raises InvalidQuery if there is none."""
    schema.check_field(name)
    return operand_in(schema.document, name)


@cache
def operand_in(model: type[BaseModel], name: str) -> "Operand":
    """Return the operand of a field or property of a document or of a nested model."""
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
        return self._accepts(None)

    @cached_property
    def is_text(self) -> bool:
        kinds = {kind for kind, _ in alternatives(self.hint)} - {type(None)}
        return all(k is EmailStr or (isinstance(k, type) and issubclass(k, str)) for k in kinds)

    def takes_each_of(self, values: list[Any]) -> bool:
        """Say whether a list is several of this collection's elements, and not one of them."""
        return self._element is not None and not self._element._accepts(values)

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

    def text(self, value: Any) -> str:
        """Return a part of a text, in the case in which the field stores it."""
        if not isinstance(value, str):
            raise self._invalid("this lookup takes text")
        return str(self._recased(value))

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

    def _accepts(self, value: Any) -> bool:
        return self._type.validator.isinstance_python(value)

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
