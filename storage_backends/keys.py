"""Turn field values into ASCII keys that sort as the values do and that every engine accepts.

This is a stored format: changing it orphans every record. Its test vectors pin it.
"""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from string import ascii_lowercase, ascii_uppercase, digits
from uuid import UUID

from storage_backends.errors import InvalidQuery

# Ends each part of a key, and sorts before anything inside one.
END = "!"
_ALPHABET = f"{END}-{digits}={ascii_uppercase}_{ascii_lowercase}~"
_MIRROR = str.maketrans(_ALPHABET, _ALPHABET[::-1])
_COMPLEMENT = str.maketrans(digits, digits[::-1])
_BASE36 = digits + ascii_lowercase
# Enough for the smallest float.
_MOST_PLACES = 350


class Encoded(str):
    """A part that is encoded already, such as the group in a record's key."""


def join(values: Iterable[object]) -> str:
    return "".join(map(part, values))


def part(value: object, descending: bool = False) -> str:
    """Encode one value. No part is a prefix of another, so parts can be strung together."""
    encoded = _encode(value) + END
    return encoded.translate(_MIRROR) + END if descending else encoded


def after(prefix: str) -> str:
    """Return a bound above every key that starts with these whole parts, and below the rest."""
    return prefix[:-1] + "$"


def starting_with(text: str, descending: bool = False) -> tuple[str, str]:
    """Return the range of the parts whose text starts with this one, which is not empty."""
    start = part(text, descending)[: -2 if descending else -1]
    return start, start + "~~"


def just_after(key: str) -> str:
    """Return the bound from which a range resumes once it has given this key."""
    return key + END


def _encode(value: object) -> str:
    # A save encodes dozens of parts, and most are plain words or numbers.
    if type(value) is str and value.isalnum() and value.isascii():
        return value
    if type(value) is int:
        return _encode_integer(value)
    match value:
        case Enum():
            return _encode(value.value)
        case Encoded():
            return value.removesuffix(END)
        case str():
            return value.translate(_ESCAPES) or "-"
        case None:
            return ""
        case int():
            return _encode_integer(int(value))
        case Decimal() | float():
            return _encode_decimal(Decimal(str(value)))
        case timedelta():
            return _encode_integer(value // timedelta.resolution)
        case time() if value.tzinfo is None:
            return f"{value:%H%M%S%f}"
        case datetime():
            if value.utcoffset() is None:
                raise InvalidQuery(f"{value} has no time zone, so it cannot be ordered. Add one.")
            moment = value.astimezone(UTC)
            return f"{moment.year:04}{moment:%m%d%H%M%S%f}"
        case date():
            return f"{value.year:04}{value:%m%d}"
        case UUID():
            return value.hex
    raise InvalidQuery(
        f"A {type(value).__name__} cannot be part of a key or index. Use str, a number, bool, "
        "date, datetime, a time with no zone, timedelta, UUID, an enum of those, or None."
    )


def _encode_integer(number: int) -> str:
    """Lead with a letter for the number of digits: 7 is a7, 42 is b42, and -42 is Y57."""
    text = str(abs(number))
    if len(text) > len(ascii_lowercase):
        raise InvalidQuery(f"A number in a key has at most {len(ascii_lowercase)} digits.")
    if number >= 0:
        return ascii_lowercase[len(text) - 1] + text
    return ascii_uppercase[-len(text)] + text.translate(_COMPLEMENT)


def _encode_decimal(number: Decimal) -> str:
    """Follow the floor with the fraction's digits, so that 7, 7.0 and 7.00 are one key."""
    places = -int(number.as_tuple().exponent) if number.is_finite() else None
    if places is None or abs(places) > _MOST_PLACES:
        raise InvalidQuery(f"A number in a key is finite, with at most {_MOST_PLACES} places.")
    places = max(places, 0)
    top, bottom = number.as_integer_ratio()
    floor, fraction = divmod(top * 10**places // bottom, 10**places)
    return _encode_integer(floor) + str(fraction).zfill(places).rstrip("0")


class _Escapes(dict[int, str]):
    """Letters and digits stand for themselves; the rest get a mark that sorts where they do."""

    def __init__(self) -> None:
        for code in range(ord("z") + 1):
            char = chr(code)
            mark = "-" if char < "0" else "=" if char < "A" else "_"
            self[code] = char if char.isalnum() else f"{mark}{code:02x}"

    def __missing__(self, code: int) -> str:
        return "~" + "".join(_BASE36[code // 36**power % 36] for power in (3, 2, 1, 0))


_ESCAPES = _Escapes()

# Every record that belongs to the tenant, and so moves with it, has a key in this range.
CONTENT = join(["d"])
CONTENT_END = after(CONTENT)
# Above every key, since no part starts with two marks.
LAST = "~~~"
