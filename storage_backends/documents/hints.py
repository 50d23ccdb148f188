"""Take type hints apart, however they are spelled."""

from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, Literal, NewType, Union, get_args, get_origin

from pydantic.fields import FieldInfo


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
