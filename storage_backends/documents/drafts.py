"""Find JSON for a document that reads back as that document, or refuse to save it."""

from collections import deque
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from traceback import extract_tb
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticCustomError, to_json

from storage_backends.documents.codec import SECRETS, STORED, codec_of
from storage_backends.envelope import Fields
from storage_backends.errors import Unstorable

D = TypeVar("D", bound=BaseModel)

_ATOMS = frozenset({str, int, bool, bytes, date, type(None)})
_CLOCKS = (datetime, time)
_INEXACT = (float, complex, Decimal)
_SEQUENCES = (list, tuple, deque)
_MEMBERS = (Mapping, Set)


class Difference(NamedTuple):
    """Where two values differ. It holds names and types, and never content."""

    saved: type
    read: type
    path: str = ""


# What went wrong, by field. "" stands for the document as a whole.
Faults = dict[str, Difference | Exception]


class Draft(Generic[D]):
    """A document's JSON fields at one moment, and the document that loading them will give.

    Raises ValidationError if they would not load, and Unstorable if they would load differently.
    """

    def __init__(self, document: D) -> None:
        self._cls, self._codec = type(document), codec_of(type(document))
        self._values = state_of(document) or {}
        self._values.pop("revision", None)
        # A document from a listing lacks its Detail fields.
        self.held = list(self._values)
        if faults := self._write(document):
            self._refuse(*next(iter(faults.items())))

    def reads_back_from(self, fields: Fields) -> Faults:
        """Return how loading these fields would fail to give this draft's document."""
        whole = state_of(self.document) or {}
        return self._read(fields, {name: whole[name] for name in self.held})[2]

    def _write(self, document: D) -> Faults:
        """Dump with the class's serializers, or without them for the fields that they alter."""
        try:
            faults = self._try(self._codec.dump(document))
        except Exception as error:
            faults = {"": error}
        if not faults:
            return faults
        plain: set[str] = set()
        while faults and not faults.keys() <= plain:
            plain |= faults.keys()
            faults = self._try_by_field(document, plain - {""})
        if faults:
            whole = self._try_by_field(document, set(self._values))
            faults = whole and faults
        # Pydantic does not validate a default, such as `tags: list[str] = ()`.
        for name in faults.keys() & self._cls.model_fields.keys() - document.model_fields_set:
            if self._values.get(name, self) == self._cls.model_fields[name].default:
                setattr(document, name, self._values[name])
                self._values[name] = vars(document)[name]
                return self._write(document)
        return faults

    def _try_by_field(self, document: D, plain: set[str]) -> Faults:
        fields: Fields = {}
        for name in self._values:
            try:
                fields |= self._codec.dump(document, plain=name in plain, only=name)
            except Exception as error:
                return {name: error}
        return self._try(fields)

    def _try(self, fields: Fields) -> Faults:
        self.fields = fields
        self.document, self.files, faults = self._read(fields, self._values)
        return faults

    def _read(self, fields: Fields, expected: Fields) -> tuple[D, list[str], Faults]:
        files: list[str] = []
        read: Any = None
        try:
            context = {**STORED, "files": files}
            read = self._codec.validator.validate_json(to_json(fields), context=context)
        except ValidationError as error:
            return read, files, {str((e["loc"] or [""])[0]): error for e in error.errors()}
        except Exception as error:
            # A validator that was written for input of another shape.
            return read, files, {"": error}
        values = vars(read) | (read.__pydantic_extra__ or {})
        faults: Faults = {
            name: found
            for name, value in expected.items()
            if value is not (twin := values.get(name)) and (found := difference(value, twin))
        }
        return read, files, faults

    def _refuse(self, name: str, fault: Difference | Exception) -> NoReturn:
        """Raise an error that quotes no content and chains no exception: errors reach logs."""
        title = self._cls.__name__
        where = f"{title}.{name}" if name in self._cls.model_fields else title
        if isinstance(fault, ValidationError):
            kind = fault.errors()[0]["type"]
            problem = PydanticCustomError(kind, _INVALID)
            loc = (name,) if name in self._cls.model_fields else ()
            raise ValidationError.from_exception_data(
                title, [{"type": problem, "loc": loc, "input": None}], hide_input=True
            )
        if isinstance(fault, Exception):
            where = where if name else f"{title}.{_raised_in(fault)}"
            raise Unstorable(f"{where} cannot be stored ({type(fault).__name__}). {_FAILED}")
        where += fault.path
        if fault.saved is fault.read:
            raise Unstorable(f"{where} would read back with another value. {_CHANGED}")
        raise Unstorable(
            f"{where} holds a {fault.saved.__name__} that would read back as a "
            f"{fault.read.__name__}. {_RETYPED}"
        )


def _raised_in(error: Exception) -> str:
    """Name the validator that raised, since pydantic does not say which field it was at."""
    return f"{extract_tb(error.__traceback__)[-1].name}()"


_INVALID = (
    "This would not load again. Give it a value that its type allows, and make its validators "
    "accept their own result."
)
_FAILED = (
    "Declare a type that JSON can hold, or give it a serializer and a validator that undoes it. "
    "A validator must accept its own result. Keep what is not to be stored in a PrivateAttr."
)
_CHANGED = (
    "Make its validators leave their own result unchanged, declare the exact type of any keys or "
    "members, and assign the field again after changing it in place."
)
_RETYPED = (
    "Declare that exact type in place of Any or a base class, tell a union's members apart with a "
    "discriminator, or convert the value first."
)


def difference(saved: Any, read: Any) -> Difference | None:
    """Compare exactly, which `==` does not: it takes True for 1, and no NaN for another."""
    kind = type(saved)
    if saved is read:
        return None
    if kind is type(read) and kind in _ATOMS:
        same = saved == read
    elif isinstance(saved, _CLOCKS) and isinstance(read, _CLOCKS):
        # A zone is stored as its offset. `==` fails across zones in an hour that clocks repeat.
        same = saved.utcoffset() == read.utcoffset() and (
            saved == read or saved.isoformat() == read.isoformat()
        )
    elif kind is not type(read):
        # Validation may give a bare value its declared type, as it does to `price: Decimal = 0`.
        same = kind in (str, int, float) and saved == read
    elif isinstance(saved, BaseModel):
        return _among_fields(state_of(saved) or {}, state_of(read) or {}, kind)
    elif isinstance(saved, _INEXACT):
        same = repr(saved) == repr(read)
    elif isinstance(saved, _SEQUENCES):
        if same := len(saved) == len(read):
            return next(filter(None, map(difference, saved, read)), None)
    elif isinstance(saved, _MEMBERS):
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
    twins, is_mapping = {member: member for member in read}, isinstance(saved, Mapping)
    for member in saved:
        if member not in twins:
            return Difference(type(saved), type(read))
        found = difference(member, twins[member])
        if found or (is_mapping and (found := difference(saved[member], read[member]))):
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
