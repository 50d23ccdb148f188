"""Let a field change its name in code and keep the one that it is stored under."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_args, get_type_hints

from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel
from pydantic.fields import FieldInfo


@dataclass(frozen=True)
class StoredAs:
    """A field's name in storage, like Django's db_column: `Annotated[str, StoredAs("name")]`."""

    name: str


def stored_name(name: str, field: FieldInfo) -> str:
    """Return the name that a field of a document or of a nested model is stored under."""
    return _declared(*field.metadata, field.annotation) or name


def stored_names(model: type) -> dict[str, str]:
    """Return the key in stored JSON of each field of a model, dataclass or TypedDict."""
    config = getattr(model, "model_config", None) or getattr(model, "__pydantic_config__", {})
    names = {}
    for name, field in fields_of(model).items():
        alias = field.serialization_alias if config.get("serialize_by_alias") else None
        names[name] = key = stored_name(alias or name, field)
        if key in ("_v", "_history") or list(names.values()).count(key) > 1:
            raise ImproperlyConfigured(
                f"{model.__name__}.{name} would be stored as {key!r}, which is taken. "
                "Give it another name with StoredAs."
            )
    return names


def fields_of(model: type) -> Mapping[str, FieldInfo]:
    if issubclass(model, BaseModel) or "__pydantic_fields__" in vars(model):
        fields: Mapping[str, FieldInfo] = vars(model)["__pydantic_fields__"]
        return fields
    hints = getattr(model, "__annotations__", {})
    # Only pydantic can resolve a name that is local to a function.
    with suppress(NameError):
        hints = get_type_hints(model, include_extras=True)
    return {name: FieldInfo(annotation=hint) for name, hint in hints.items()}


def _declared(*parts: Any) -> str | None:
    """Find a StoredAs at any depth, as in `Annotated[str, StoredAs("name")] | None`."""
    for part in parts:
        if name := part.name if isinstance(part, StoredAs) else _declared(*get_args(part)):
            return name
    return None
