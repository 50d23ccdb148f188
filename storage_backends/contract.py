"""What an engine must provide: reads by key and by index, and one conditional commit.

Everything else (documents, queries, moves) is written once, above this contract.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, NamedTuple

from django.core.files.storage import Storage

from storage_backends import limits
from storage_backends.backoff import patiently
from storage_backends.parallel import in_parallel

ANY_VERSION = "*"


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


class Entry(NamedTuple):
    """One row of a listing: where it sorts, and its record's key and value."""

    position: str
    key: str
    value: str


class Outline(NamedTuple):
    """A listing in brief: how many rows it has, and the last one's position."""

    size: int
    last: str
    # Equal for two listings only if they lead to the same records in the same places.
    content: object


class Write(NamedTuple):
    """Turn `old` into `new`, on condition that `old` is what is stored.

    With no `old` this is an insert, and with no `new` a delete. An `old` whose version is
    ANY_VERSION need only exist. There is no unconditional write.
    """

    old: Record | None
    new: Record | None

    @property
    def key(self) -> str:
        record = self.new or self.old
        assert record is not None
        return record.key


class Partition(ABC):
    """One slot of one placement: the unit of ordering and of transactions.

    Reads are strongly consistent. A range runs from `start` up to but not including `stop`, in
    ASCII order, and holds fewer than `limit` items only when it has reached its end.

    Every method may raise Throttled (nothing was done; try again), Unavailable (nothing was done)
    or PlacementGone. None retries a write that may have been applied.
    """

    # Whether calls cross a network, and so gain from running side by side.
    remote: ClassVar[bool] = True
    # Whether index rows are stored apart from their records, and so could come to differ.
    has_index_rows: ClassVar[bool] = True
    # Whether get_many() takes many keys in one call, rather than a call for each.
    gets_in_bulk: ClassVar[bool] = False

    @abstractmethod
    def get(self, key: str) -> Record | None:
        """Read a record in the cheapest way. A miss may take a second call to confirm."""

    @abstractmethod
    def key_range(self, start: str, stop: str, limit: int) -> list[Record]:
        """Return whole records in key order."""

    @abstractmethod
    def index_range(self, index: str | None, start: str, stop: str, limit: int) -> list[Entry]:
        """List an index, or with None the keys themselves, without reading any detail."""

    @abstractmethod
    def commit(self, writes: Sequence[Write]) -> list[str]:
        """Apply every write or none, and return each one's new version ("" for a delete).

        A key appears at most once. Raises ConditionFailed if a write's condition does not hold,
        and ReplyLost if the commit may have been applied, or may yet be.
        """

    def get_many(self, keys: Sequence[str]) -> list[Record | None]:
        """Read records side by side, in one round trip whether or not they are there."""
        # Each is repeated alone: under throttling, hundreds would never all succeed together.
        reads = [partial(patiently, partial(self.get, key)) for key in keys]
        return in_parallel(reads, when=self.remote)

    def list_keys(self, start: str, stop: str, limit: int) -> list[str]:
        """Return the keys in a range. An engine may do so without reading their values."""
        return [entry.key for entry in self.index_range(None, start, stop, limit)]

    def outline(self, index: str, start: str, stop: str, limit: int) -> Outline:
        """Sum up what index_range() would return. An engine may do so without building the rows."""
        entries = self.index_range(index, start, stop, limit)
        return Outline(len(entries), entries[-1].position if entries else "", entries)

    def share(self, write: Write) -> float:
        """Return how much of one commit this write fills, for packing a mover's batches."""
        return limits.share(write)

    def rest_after(self, seconds: float) -> float:
        """Return how long background work should yield after a call that took this long."""
        return 0.0


class Placement(ABC):
    """Where one tenant's records and files live. Building one makes no call."""

    remote: ClassVar[bool] = True
    # Whether writing here holds other tenants up, so that even filling it must go gently.
    paced = False
    # Whether one writer can use up its throughput, so that more at once would only be refused.
    narrow = False

    def __init__(self, id: str, files: Storage) -> None:
        self.id = id
        self.files = files

    @abstractmethod
    def partition(self, slot: int) -> Partition: ...

    def together(self) -> AbstractContextManager[object]:
        """Let this block's commits share one wait for the disk. They hold only once it ends."""
        return nullcontext()

    def scrub(self) -> bool:
        """Erase what deleted records have left in the engine's own files. False: call again."""
        return True
