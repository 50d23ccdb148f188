"""A task's arguments as JSON, with a tag on each value that JSON has no type for."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

_TAG = "$"
# A datetime is also a date, so it comes first.
_TYPES = (UUID, Decimal, datetime, date)
_PARSERS: dict[str, Callable[[Any], Any]] = {
    "UUID": UUID,
    "Decimal": Decimal,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "dict": lambda pairs: dict(_decode(pairs)),
}


def pack(args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Raises TypeError for a value that cannot be sent."""
    return {"version": 2, "args": _encode(args), "kwargs": _encode(kwargs)}


def unpack(packed: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    if packed["version"] == 1:
        return packed["args"], packed["kwargs"]
    return _decode(packed["args"]), _decode(packed["kwargs"])


def _encode(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float() if math.isfinite(value):
            return value
        case list() | tuple():
            return [_encode(item) for item in value]
        case dict() if all(isinstance(key, str) and key != _TAG for key in value):
            return {key: _encode(item) for key, item in value.items()}
        case dict() if not any(isinstance(key, tuple) for key in value):
            return {_TAG: ["dict", _encode(list(value.items()))]}
    for kind in _TYPES:
        if isinstance(value, kind):
            return {_TAG: [kind.__name__, str(value)]}
    raise TypeError(
        f"This {type(value).__name__} cannot be a task's argument. Pass ids: text, finite numbers, "
        "UUIDs, decimals, dates and datetimes, or lists and dicts of those."
    )


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _TAG in value:
        kind, content = value[_TAG]
        return _PARSERS[kind](content)
    return {key: _decode(item) for key, item in value.items()}
