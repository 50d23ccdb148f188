"""Tell whether a value read back as it was saved. `==` takes True for 1, and no NaN for another."""

from collections import deque
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple

from pydantic import BaseModel

from storage_backends.documents.codec import SECRETS

_ATOMS = frozenset({str, int, bool, bytes, date, type(None)})
_CLOCKS = (datetime, time)


class Difference(NamedTuple):
    """Where two values differ. It holds names and types, and never content."""

    saved: type
    read: type
    path: str = ""


def difference(saved: Any, read: Any) -> Difference | None:
    kind = type(saved)
    if saved is read:
        return None
    if kind is type(read) and kind in _ATOMS:
        same = saved == read
    elif kind is type(read) and isinstance(saved, BaseModel):
        return _among_fields(state_of(saved) or {}, state_of(read) or {}, kind)
    elif isinstance(saved, _CLOCKS) and isinstance(read, _CLOCKS):
        # A zone is stored as its offset. `==` fails across zones in an hour that clocks repeat.
        same = saved.utcoffset() == read.utcoffset() and (
            saved == read or saved.isoformat() == read.isoformat()
        )
    elif kind is not type(read):
        # Validation may give a bare value its declared type, as it does to `price: Decimal = 0`.
        same = kind in (str, int, float) and saved == read
    elif isinstance(saved, float | complex | Decimal):
        same = repr(saved) == repr(read)
    elif isinstance(saved, list | tuple | deque):
        if same := len(saved) == len(read):
            return next(filter(None, map(difference, saved, read)), None)
    elif isinstance(saved, Mapping | Set):
        return _among_members(saved, read)
    elif isinstance(saved, SECRETS):
        return difference(saved.get_secret_value(), read.get_secret_value())
    elif (state := state_of(saved)) is not None:
        return _among_fields(state, state_of(read) or {}, kind)
    else:
        same = saved == read
    return None if same else Difference(kind, type(read))


def state_of(value: Any) -> dict[str, Any] | None:
    """Return an object's fields, or None if only its own `==` can compare it."""
    if isinstance(value, BaseModel):
        held, declared = vars(value), type(value).__pydantic_fields__
        # A cached property keeps its result beside the fields.
        if not held.keys() <= declared.keys():
            held = {name: each for name, each in held.items() if name in declared}
        return held | (value.__pydantic_extra__ or {})
    if is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in fields(value)}
    owner = next(base for base in type(value).__mro__ if "__eq__" in vars(base))
    if owner is object and not isinstance(value, Enum | type):
        return getattr(value, "__dict__", None)
    return None


def _among_members(saved: Any, read: Any) -> Difference | None:
    twins = {member: member for member in read}
    for member in saved:
        if member not in twins:
            return Difference(type(saved), type(read))
        found = difference(member, twins[member])
        if found or (
            isinstance(saved, Mapping) and (found := difference(saved[member], read[member]))
        ):
            return found
    return None if len(saved) == len(read) else Difference(type(saved), type(read))


def _among_fields(saved: dict[str, Any], read: dict[str, Any], kind: type) -> Difference | None:
    if saved.keys() != read.keys():
        return Difference(kind, kind)
    for name, value in saved.items():
        if found := difference(value, read[name]):
            # The name of an extra field is content.
            declared = name in getattr(kind, "__pydantic_fields__", saved)
            return found._replace(path=f".{name}{found.path}" if declared else "")
    return None
