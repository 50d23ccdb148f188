"""What a document class can declare beside its indexes. docs/declarations.md is the reference."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from django.db.models import Q
from pydantic import Field

from storage_backends.contract import Record

AUTOMATIC = object()
# A field that save() fills with its group's next number, unless it has one. Until then it is 0.
AutoNumber = Annotated[int, Field(default=0), AUTOMATIC]


@dataclass(frozen=True, kw_only=True)
class Total:
    """A count of documents, and sums of their fields, for each value of the fields in `by`.

    One of `by` may be a list: a document then counts under each element. `condition` leaves out
    the documents that do not meet it.
    """

    by: Sequence[str] = ()
    sum: Sequence[str] = ()
    condition: Q | None = None


class Tally(NamedTuple):
    """A Total of one class."""

    id: str
    mark: str
    by: tuple[str, ...]
    sum: tuple[str, ...]
    condition: Q | None
    # The list among `by`, if there is one.
    each: str


class Unique(NamedTuple):
    """A unique constraint of one class. It holds within a group, so `fields` leaves that out."""

    id: str
    mark: str
    fields: tuple[str, ...]
    condition: Q | None
    nulls_distinct: bool
    # Called when it is raised, so that it is in the request's language.
    message: Callable[[], str] | None


class Counter(NamedTuple):
    """An AutoNumber of one class, and the name that a head keeps its last number under."""

    field: str
    name: str
    mark: str


class Extension(ABC):
    """A declaration that an optional part of the library adds. Register it in `extensions`."""

    # As with an index, these are struck by code that lacks them, and then rebuilt.
    marks: frozenset[str] = frozenset()

    @abstractmethod
    def index_keys(self, key: str, document: Any, old: Record | None) -> dict[str, str]:
        """Return at most one more index key for the record that replaces `old`."""

    @abstractmethod
    def tombstone(self, key: str, commit_id: str) -> Record:
        """Return a record, with at most one index key, to insert when a document is deleted."""

    @abstractmethod
    def committed(self, slot: int, record: Record | None) -> None:
        """Learn that a document has been saved or deleted."""

    @abstractmethod
    def rebuild(self, slot: int) -> None:
        """Start a slot afresh in a backfill, once every writer there keeps the marks."""


# By option of Meta, what builds its extension from the schema and the option's value.
extensions: dict[str, Callable[[Any, Any], Extension]] = {}
