"""What an engine must provide: reads by key and by index, and one conditional commit.

Everything else (documents, queries, moves) is written once, above this contract.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, NamedTuple, TypeVar

from django.core.files.storage import Storage

from storage_backends import keys
from storage_backends.pacing import Pacer
from storage_backends.retry import with_retries

# A listing leaves out the detail, so its rows are small.
LISTING_PAGE = 1000
ANY_VERSION = "*"
# Stands for a tenant's and a placement's id in the keys of a roster. Theirs are hexadecimal.
ROSTER = "roster"


@dataclass(slots=True)
class Record:
    """One stored value. Two records are equal when their content is, whatever their versions."""

    key: str
    value: str
    # The part that listings leave unread.
    detail: str = ""
    # Index name to this record's key in that index, which no other record shares.
    indexes: Mapping[str, str] = field(default_factory=dict)
    # The tenant files that must be in a placement before this record is.
    files: tuple[str, ...] = ()
    # The engine's ETag. It never repeats, and means nothing in another placement.
    version: str = field(default="", compare=False)

    @property
    def position(self) -> str:
        """Where it sorts in a key range, as IndexEntry.position does in an index."""
        return self.key

    @property
    def size(self) -> int:
        """Its bytes, by one measure on every engine."""
        return len("".join([self.key, self.value, self.detail, *self.indexes.values()]).encode())


class IndexEntry(NamedTuple):
    """One row of a listing: where it sorts, and its record's key and value."""

    position: str
    key: str
    value: str


class Write(NamedTuple):
    """Turn `old` into `new`, on condition that `old` is what is stored.

    With no `old` this is an insert, and with no `new` a delete. An `old` whose version is
    ANY_VERSION need only exist, and must be in no index. There is no unconditional write.
    """

    old: Record | None
    new: Record | None

    @property
    def key(self) -> str:
        record = self.new or self.old
        assert record is not None
        return record.key


def growth_of(writes: Sequence[Write]) -> int:
    """Return the bytes that these writes add, or if negative, free."""
    return sum((new.size if new else 0) - (old.size if old else 0) for old, new in writes)


class Partition(ABC):
    """One slot of one placement: the unit of ordering and of transactions.

    Reads are strongly consistent. A range runs from `start` up to but not including `stop`, in
    ASCII order, and holds fewer than `limit` items only when it has reached its end.

    Every method may raise Throttled (nothing was done; try again), Unavailable (nothing was done)
    or PlacementGone. None retries a write that may have been applied.
    """

    @abstractmethod
    def get(self, key: str) -> Record | None:
        """Read a record in the cheapest way. A miss may take a second call to confirm."""

    @abstractmethod
    def get_many(self, keys: Sequence[str]) -> list[Record | None]:
        """Read records in the time of one round trip, whether or not they are there."""

    @abstractmethod
    def list_keys(self, start: str, stop: str, limit: int) -> list[str]:
        """Return the keys in a range, without reading their values."""

    @abstractmethod
    def key_range(self, start: str, stop: str, limit: int) -> list[Record]:
        """Return whole records in key order."""

    @abstractmethod
    def index_range(self, index: str | None, start: str, stop: str, limit: int) -> list[IndexEntry]:
        """List an index, or with None the keys themselves, without reading any detail."""

    @abstractmethod
    def commit(self, writes: Sequence[Write]) -> list[str]:
        """Apply every write or none, and return each one's new version ("" for a delete).

        A key appears at most once. Raises ConditionFailed if a write's condition does not hold,
        and ReplyLost if the commit may have been applied, or may yet be.
        """

    @abstractmethod
    def share(self, write: Write) -> float:
        """Return the fraction of one commit that this write fills, for packing batches."""


class BasePlacement(ABC):
    """Where one tenant's records and files live. Building one makes no call."""

    # Whether calls cross a network, and so gain from running in parallel.
    remote: ClassVar[bool] = True
    # Whether index rows are stored apart from their records, and so need verifying too.
    has_index_rows: ClassVar[bool] = True

    def __init__(self, id: str, files: Storage, pacer: Pacer | None = None) -> None:
        self.id = id
        self.files = files
        self.pacer = pacer or Pacer()

    @abstractmethod
    def partition(self, slot: int) -> Partition: ...

    def roster(self) -> Partition:
        """Return the partition that says which placements this file, table or container holds."""
        raise NotImplementedError

    def scrub(self) -> bool:
        """Erase what deleted records have left in the engine's own files. False: call again."""
        return True


RowT = TypeVar("RowT", Record, IndexEntry, str)


def read_page(
    read: Callable[[str, str, int], list[RowT]], start: str, stop: str, size: int
) -> tuple[list[RowT], str | None]:
    """Return one page of a range, and where the next page starts, or None at the end.

    `read` is one of a partition's range methods. It is retried while the store throttles.
    """
    rows = with_retries(partial(read, start, stop, size)) if start < stop else []
    if len(rows) < size:
        return rows, None
    last = rows[-1]
    return rows, keys.just_after(last if isinstance(last, str) else last.position)


def read_pages(
    read: Callable[[str, str, int], list[RowT]], start: str, stop: str, size: int
) -> Iterator[tuple[list[RowT], str | None]]:
    """Yield read_page() for each page of a range. The last page may be empty."""
    cursor: str | None = start
    while cursor is not None:
        rows, cursor = read_page(read, cursor, stop, size)
        yield rows, cursor
