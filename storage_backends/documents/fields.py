"""A field's markers (Detail, Sparse, FileName, StoredAs), and hints taken apart to find them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NewType,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from django.core.exceptions import ImproperlyConfigured
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    PlainValidator,
    StringConstraints,
    ValidationInfo,
    WrapValidator,
)
from pydantic.fields import FieldInfo

from storage_backends.files.names import PATTERN

T = TypeVar("T")

# Pydantic's validators, by the mode of a @field_validator.
VALIDATORS: dict[str, Any] = {
    "before": BeforeValidator,
    "after": AfterValidator,
    "plain": PlainValidator,
    "wrap": WrapValidator,
}
_DETAIL, _SPARSE = object(), object()


def _note_file(name: str, info: ValidationInfo) -> str:
    """Tell a save of each file that its document names, however deeply."""
    if isinstance(info.context, dict) and "files" in info.context:
        info.context["files"].append(name)
    return name


# A field that is stored apart and that listings never read.
Detail = Annotated[T, _DETAIL]
# A field that takes no room while it holds its default of None or False.
Sparse = Annotated[T, _SPARSE]
# A field that holds a name from save_file(). The file moves with it and goes when it goes.
FileName = Annotated[str, StringConstraints(pattern=PATTERN), AfterValidator(_note_file)]


@dataclass(frozen=True)
class StoredAs:
    """A field's name in storage, like Django's db_column: `Annotated[str, StoredAs("name")]`."""

    name: str


def is_detail(hint: Any) -> bool:
    return any(item is _DETAIL for _, metadata in alternatives(hint) for item in metadata)


def is_sparse(field: FieldInfo) -> bool:
    marked = any(item is _SPARSE for _, each in alternatives(hint_of(field)) for item in each)
    return marked and (field.default is None or field.default is False)


def is_list(hint: Any) -> bool:
    kinds = (get_origin(kind) or kind for kind, _ in alternatives(hint))
    return any(kind in (list, set, frozenset, tuple) for kind in kinds)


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
        if key in ("_v", "_history", "_kept") or list(names.values()).count(key) > 1:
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


def hint_of(field: FieldInfo) -> Any:
    """Return a field's hint with the constraints and validators that pydantic took off it."""
    return Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation


def alternatives(hint: Any, metadata: tuple[Any, ...] = ()) -> Iterator[tuple[Any, list[Any]]]:
    """Yield each type that a hint allows, with the metadata that applies to it."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        yield from alternatives(arguments[0], (*arguments[1:], *metadata))
    elif origin in (Union, UnionType):
        for argument in arguments:
            yield from alternatives(argument, metadata)
    elif isinstance(hint, NewType):
        yield from alternatives(hint.__supertype__, metadata)
    elif hasattr(hint, "__value__"):
        # The alias of a `type` statement.
        yield from alternatives(hint.__value__, metadata)
    else:
        expanded = (each.metadata if isinstance(each, FieldInfo) else [each] for each in metadata)
        yield type(None) if hint is None else hint, [item for each in expanded for item in each]


def parameters(kind: Any) -> list[Any]:
    """Return the hints inside a generic type, such as a dict's key and value."""
    return [] if get_origin(kind) is Literal else [a for a in get_args(kind) if a is not ...]


def union(hints: list[Any]) -> Any:
    return Union[tuple(hints)]  # noqa: UP007


def bare(hint: Any, within: tuple[Any, ...] = ()) -> Any:
    """Return a hint without its constraints and validators."""
    if hint is ... or hint in within:
        return hint
    return union(
        [
            get_origin(kind)[tuple(bare(each, (*within, hint)) for each in get_args(kind))]
            if parameters(kind)
            else kind
            for kind, _ in alternatives(hint)
        ]
    )
