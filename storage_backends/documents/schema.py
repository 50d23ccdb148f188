"""What a document class declares: its group, key, indexes and version."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, ClassVar

from django.core.exceptions import ImproperlyConfigured
from django.dispatch import Signal
from django.utils.text import camel_case_to_spaces
from pydantic import BaseModel, ConfigDict

from storage_backends import envelope, keys, limits
from storage_backends.documents.fields import (
    hint_of,
    is_detail,
    stored_name,
)
from storage_backends.errors import InvalidQuery
from storage_backends.slots import slot_of

# Sent by a document class before this process first reads or writes it. A receiver may refuse.
first_use = Signal()


# A field's name, and whether it sorts descending.
Column = tuple[str, bool]


def column(spelling: str) -> Column:
    return spelling.removeprefix("-"), spelling.startswith("-")


def spell(name: str, descending: bool) -> str:
    return f"-{name}" if descending else name


class Index:
    """An order in which a group's documents can be listed. "-" before a field reverses it.

    Leading fields serve equality filters. A field may be a property of the document. A `sparse`
    index leaves out documents with None in any of its fields, and serves queries that do too.
    """

    def __init__(self, *fields: str, sparse: bool = False) -> None:
        self.fields = fields
        self.sparse = sparse


@dataclass(frozen=True)
class Order:
    """An index, or with no name the key itself. Its columns end with the key, to break ties."""

    name: str | None
    columns: tuple[Column, ...]
    # The fields in which None keeps a document out.
    sparse: tuple[str, ...] = ()
    # Its name together with all else that decides its rows, since an upgrade may change those.
    mark: str = ""


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, kind) for each in value)


# What each option of Meta must be, and the test of that.
_OPTIONS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "group": ('one field\'s name, such as "project"', lambda v: isinstance(v, str | None)),
    "key": ('a list of field names, such as ["id"]', lambda v: _is_list_of(str, v)),
    "indexes": (
        'a list such as [Index("status", "-added")], with Index from storage_backends',
        lambda v: _is_list_of(Index, v) and all(i.fields and _is_list_of(str, i.fields) for i in v),
    ),
    "name": (
        "an ASCII identifier",
        lambda v: isinstance(v, str) and v.isidentifier() and v.isascii(),
    ),
    "version": ("a whole number from 1", lambda v: type(v) is int and v >= 1),
}


def _mistaken_options(meta: type) -> Iterator[str]:
    for option in dir(meta):
        if option in _OPTIONS:
            expected, fits = _OPTIONS[option]
            if not fits(getattr(meta, option)):
                yield f"Meta.{option} must be {expected}"
        elif not option.startswith("_"):
            close = get_close_matches(option, _OPTIONS, 1)
            advice = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(_OPTIONS)}"
            yield f"Meta has no option {option!r} ({advice})"


class BaseDocument(BaseModel):
    """What queries and commits need of a document. `Document` adds the methods that call them."""

    # The length constraint makes pydantic refuse lone surrogates, which JSON cannot hold.
    model_config = ConfigDict(
        extra="forbid",
        validate_assignment=True,
        allow_inf_nan=False,
        str_min_length=0,
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )
    # Unlike a pydantic private attribute, a slot is left out of copies and is cheap to fill.
    __slots__ = ("_origin",)
    __schema__: ClassVar["Schema"]

    # Random, and new with every save. Empty until the first.
    revision: str = ""

    @classmethod
    def upgrade(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        """Turn the JSON fields of an earlier Meta.version into today's, both by stored name.

        A listing passes no Detail fields. Whatever is left in the result is kept by a save.
        """
        return data


class Schema:
    """A document class's Meta, checked. Raises ImproperlyConfigured."""

    def __init__(self, document: type[BaseDocument], meta: type) -> None:
        self.document = document
        self._refuse(list(_mistaken_options(meta)))
        default_name = camel_case_to_spaces(document.__name__).replace(" ", "_")
        self.name: str = vars(meta).get("name", default_name)
        self.version: int = getattr(meta, "version", 1)
        self.version_mark = envelope.version_mark(self.version)
        self.group: str | None = getattr(meta, "group", None)
        self.key: tuple[str, ...] = tuple(getattr(meta, "key", ()))
        self.prefix = keys.CONTENT + keys.part(self.name)
        self.by_key = Order(None, tuple((name, False) for name in self.key))
        self.indexes = [self._order(index) for index in getattr(meta, "indexes", ())]
        self.marks = frozenset(index.mark for index in self.indexes)
        self._columns = {column for index in self.indexes for column in index.columns}
        self._used = False
        fields = document.model_fields
        self.detail_fields = [name for name in fields if is_detail(hint_of(fields[name]))]
        self._check()

    @property
    def identity(self) -> tuple[str, ...]:
        """The fields that together name one document."""
        return (self.group, *self.key) if self.group else self.key

    def group_of(self, values: Mapping[str, Any]) -> str:
        """Encode a group. Documents that declare none share one."""
        return keys.part(values[self.group] if self.group else None)

    def locate(self, values: Mapping[str, Any]) -> tuple[int, str]:
        """Return the slot and record key of the document with these field values."""
        group = self.group_of(values)
        return slot_of(group), self.prefix + group + keys.join(values[name] for name in self.key)

    def index_keys(self, document: BaseDocument) -> dict[str, str]:
        """Return the document's key in each index that holds it."""
        if not self.indexes:
            return {}
        group = self.group_of(vars(document))
        parts = {c: keys.part(getattr(document, c[0]), c[1]) for c in self._columns}
        return {
            str(index.name): group + "".join([parts[column] for column in index.columns])
            for index in self.indexes
            if not (index.sparse and any(getattr(document, name) is None for name in index.sparse))
        }

    def label(self, values: Mapping[str, Any]) -> str:
        named = ", ".join(f"{name}={values[name]!r}" for name in self.identity)
        return f"{self.document.__name__}({named})"

    def check_field(self, name: str) -> None:
        if not self._has(name):
            raise InvalidQuery(f"{self.document.__name__} has no field or property {name!r}.")

    def stored_name(self, name: str) -> str:
        """Return the name that a field is stored under. A property goes by its own."""
        field = self.document.model_fields.get(name)
        return stored_name(name, field) if field else name

    def use(self, cls: type) -> None:
        """Raise ImproperlyConfigured unless this class may read and write these records."""
        self.check_class(cls)
        if not self._used:
            first_use.send(cls)
            self._used = True

    def check_class(self, cls: type) -> None:
        if cls is not self.document:
            parent = self.document.__name__
            raise ImproperlyConfigured(
                f"{cls.__name__} has no Meta, so it would be stored as {parent}. Move what it adds "
                f"into {parent}, which has any records that it saved, or give it a Meta to make it "
                "a new, empty type."
            )

    def _order(self, index: Index) -> Order:
        columns = [column(field) for field in index.fields]
        named = tuple(name for name, _ in columns)
        columns += [(name, False) for name in self.key if name not in named]
        stored = [spell(self.stored_name(name), down) for name, down in columns[: len(named)]]
        name = ".".join([self.name, *stored])
        mark = f"{name}{'?' if index.sparse else ''}@{self.version}"
        return Order(name, tuple(columns), named if index.sparse else (), mark)

    def _has(self, name: str) -> bool:
        return name in self.document.model_fields or isinstance(
            getattr(self.document, name, None), property
        )

    def _check(self) -> None:
        fields = self.document.model_fields
        indexed = [name for index in self.indexes for name, _ in index.columns]
        problems = [
            *(f"{name!r} is not a field" for name in self.identity if name not in fields),
            *(f"{name!r} is not a field or property" for name in indexed if not self._has(name)),
            *(
                f"{name!r} is a Detail field, so it cannot be a key or be indexed"
                for name in self.detail_fields
                if name in (*self.identity, *indexed)
            ),
            *(
                f"the Detail field {name!r} needs a default"
                for name in self.detail_fields
                if fields[name].is_required()
            ),
            *(
                f"the index {index.name} needs a name of at most {limits.INDEX_NAME_LENGTH} "
                "ASCII characters"
                for index in self.indexes
                if len(name := str(index.name)) > limits.INDEX_NAME_LENGTH or not name.isascii()
            ),
        ]
        if len(self.indexes) > limits.INDEXES:
            problems.append(f"a document has at most {limits.INDEXES} indexes")
        if len({index.name for index in self.indexes}) < len(self.indexes):
            problems.append("two indexes have the same fields")
        if not (self.name.isidentifier() and self.name.isascii()):
            problems.append("Meta.name must be an ASCII identifier")
        self._refuse(problems)

    def _refuse(self, problems: list[str]) -> None:
        if problems:
            raise ImproperlyConfigured(f"{self.document.__name__}: {'; '.join(problems)}.")


def group_in(key: str) -> str:
    """Return the encoded group in a document's record key."""
    return key.split(keys.END, 3)[2] + keys.END
