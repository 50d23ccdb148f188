"""A group's head, and the other records that declarations keep. These are stored formats.

The head holds a group's last numbers and its totals. A commit that changes either rewrites it, on
condition of its version, and so also orders itself against every other commit that does.
"""

import time
from collections.abc import Iterator
from decimal import Context, Decimal, Inexact
from functools import partial
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, Field
from pydantic_core import from_json, to_json

from storage_backends import keys, markers
from storage_backends.contract import Partition, Record, Write, read_page
from storage_backends.documents.declarations import Tally
from storage_backends.errors import OutcomeUnknown, Throttled, TooLarge, Unreadable
from storage_backends.retry import Backoff
from storage_backends.slots import HEAD_VALUE, HEADS, slot_of
from storage_backends.store import Destination, Store

# No document's name starts with a digit. Exports leave out what sorts before the commit markers.
CLAIMS, LINKS, CELLS = (keys.CONTENT + keys.part(name) for name in ("0claim", "0link", "0cell"))
# Past this many cells, a head gives the least recently changed half records of their own.
CELLS_IN_A_HEAD = 32
# How long other writers wait for a block that has taken a number. Safety does not rest on it.
HOLD_SECONDS = 5.0
# A head holds this many receipts, each with this much of its commit's id.
RECEIPTS_IN_A_HEAD, RECEIPT_LENGTH = 12, 10
PAGE = 500
_EXACT = Context(prec=1000, traps=[Inexact])

# The values that a cell is for, if known; its count; and for each sum, its amount and its count.
Amounts = list[Any]
# By placement and encoded group, heads that a commit's first attempt need not read again.
Seen = dict[tuple[str, str], Record | None]


class Head(BaseModel):
    numbers: dict[str, int] = Field(default_factory=dict)
    # True after close_numbers(), and False after restart_numbers().
    closed: bool | None = None
    # Who has asked other writers to wait, and until what Unix time.
    hold: tuple[str, float] | None = None
    # Grows with each commit that adds a reference, so a deletion can tell that it saw every child.
    references: int = 0
    # The record keys of deleted parents whose children remain, each with a token and its identity.
    deleting: dict[str, tuple[str, dict[str, Any]]] = Field(default_factory=dict)
    # By total and cell, what to add to the cell's own record, if it has one.
    cells: dict[str, Amounts] = Field(default_factory=dict)
    # By total, how often cells have moved to their own records.
    spills: dict[str, int] = Field(default_factory=dict)
    # The latest commits that inserted no marker, and the key of the marker with those before them.
    receipts: list[str] = Field(default_factory=list)
    earlier: str = ""
    # The latest commits to cached documents, as storage_backends.documents.changelog has them.
    changes: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, record: Record | None) -> Self:
        if record and from_json(record.value)["format"] != 1:
            raise Unreadable("A group's head was written by a newer release.")
        return cls.model_validate_json(record.detail) if record else cls()

    def record(self, group: str) -> Record:
        return Record(HEADS + group, HEAD_VALUE, self.model_dump_json(exclude_defaults=True))

    def count(self, name: str) -> int:
        """Take the next number of a counter."""
        self.numbers[name] = self.numbers.get(name, 0) + 1
        return self.numbers[name]

    def wait_unless_held_by(self, token: str) -> None:
        if self.hold and self.hold[0] != token:
            # A time that is too far ahead comes from a wrong clock.
            if 0 < self.hold[1] - time.time() < 2 * HOLD_SECONDS:
                raise Throttled("Another transaction holds this group's numbers.")
            self.hold = None

    def add_receipt(self, commit_id: str, attempt: int, marker_key: str) -> list[Write]:
        """Note that a commit has landed. Returns the marker that a full head empties into."""
        writes = []
        if len(self.receipts) >= RECEIPTS_IN_A_HEAD:
            writes.append(Write(None, markers.archive(marker_key, self.receipts, self.earlier)))
            self.receipts, self.earlier = [], marker_key
        self.receipts.append(f"{commit_id[:RECEIPT_LENGTH]}{attempt or ''}")
        return writes

    def find_receipt(self, partition: Partition, commit_id: str, since: str) -> int | None:
        """Return the attempt of a commit that has landed since `earlier` had this value."""
        receipts, earlier = self.receipts, self.earlier
        while True:
            for receipt in receipts:
                if receipt[:RECEIPT_LENGTH] == commit_id[:RECEIPT_LENGTH]:
                    return int(receipt[RECEIPT_LENGTH:] or 0)
            if earlier == since:
                return None
            if not (earlier and (marker := partition.get(earlier))):
                raise OutcomeUnknown("The receipt that would confirm the write is gone.")
            receipts, earlier = markers.receipts_in(marker)

    def add(self, cell: str, amounts: Amounts) -> None:
        if total := _added(self.cells.pop(cell, None), amounts):
            self.cells[cell] = total

    def spill(self, partition: Partition, group: str, rows: int) -> list[Write]:
        """Move cells to their own records, if there are too many, in at most this many writes."""
        if len(self.cells) <= CELLS_IN_A_HEAD:
            return []
        oldest = list(self.cells)[: max(0, min(rows, len(self.cells) - CELLS_IN_A_HEAD // 2))]
        wanted = [CELLS + group + cell for cell in oldest]
        writes = []
        for cell, key, old in zip(oldest, wanted, partition.get_many(wanted), strict=True):
            total = _added(from_json(old.value) if old else None, self.cells.pop(cell))
            writes.append(Write(old, Record(key, to_json(total).decode()) if total else None))
        for id in {cell.partition(keys.END)[0] for cell in oldest}:
            self.spills[id] = self.spills.get(id, 0) + 1
        return writes


class Cell(NamedTuple):
    """A total for one combination of values."""

    # As JSON holds them.
    values: tuple[Any, ...]
    count: int  # type: ignore[assignment]  # hides tuple.count
    sums: dict[str, Decimal]
    # For each sum, how many documents have a value.
    counts: dict[str, int]


def cells(store: Store, tally: Tally, group: str | None, prefix: str = "") -> Iterator[Cell]:
    """Yield a total's cells in an encoded group, or with None in each group in turn.

    `prefix` narrows them to those that begin with these encoded values.
    """
    start = tally.id + keys.END + prefix
    for name, head in [(group, None)] if group else all_heads(store):
        cursor: str | None = start
        while cursor:
            read = partial(_read_cells, store, tally.id, name, head, cursor, keys.after(start))
            found, cursor = store.read_slot(slot_of(name), read)
            for values, count, *rest in found:
                sums = dict(zip(tally.sum, map(Decimal, rest[::2]), strict=True))
                counts = dict(zip(tally.sum, rest[1::2], strict=True))
                yield Cell(tuple(values), count, sums, counts)


def all_heads(store: Store) -> Iterator[tuple[str, Head]]:
    """Yield each encoded group that has a head, with that head."""
    for record in store.scan(HEADS):
        yield record.key.removeprefix(HEADS), Head.of(record)


def read_head(store: Store, group: str, seen: Seen | None = None) -> Head:
    """Return an encoded group's head: as `seen` has it, or else read now and noted there."""

    def read(to: Destination) -> tuple[str, Record | None]:
        known = seen.get((to.placement.id, group)) if seen else None
        return to.placement.id, known or current_head(store, to, group)[0]

    placement, record = store.read_slot(slot_of(group), read)
    if seen is not None:
        seen[placement, group] = record
    return Head.of(record)


def current_head(store: Store, to: Destination, group: str) -> tuple[Record | None, float]:
    """Return an encoded group's head, and when it was asked for.

    A gather() reads it once, and again only after a commit of its own.
    """

    def read() -> tuple[Record | None, float]:
        asked = time.monotonic()
        return to.partition.get(HEADS + group), asked

    return store.once((to.placement.id, group, store.commits), read)


def pointer(key: str, owner: str) -> Record:
    """Return a link or a claim, which names its document's record."""
    return Record(key, f'{{"key":"{owner}"}}')


def key_in(value: str) -> str:
    return str(from_json(value)["key"])


def _read_cells(
    store: Store, id: str, group: str, head: Head | None, start: str, stop: str, to: Destination
) -> tuple[list[Amounts], str | None]:
    """Return a page of cells as of one moment, and where the next page starts."""
    head = head or Head.of(current_head(store, to, group)[0])
    found: dict[str, Amounts | None] = {}
    cursor, base = None, CELLS + group
    if id in head.spills:
        backoff = Backoff()
        while True:
            records, cursor = read_page(to.partition.key_range, base + start, base + stop, PAGE)
            before, head = head, Head.of(to.partition.get(HEADS + group))
            if head.spills[id] == before.spills[id]:
                break
            backoff.wait(Throttled("A total moved while it was being read."))
        found = {record.key.removeprefix(base): from_json(record.value) for record in records}
        cursor = cursor and cursor.removeprefix(base)
    for cell, amounts in head.cells.items():
        if start <= cell < (cursor or stop):
            found[cell] = _added(found.get(cell), amounts)
    return [amounts for _, amounts in sorted(found.items()) if amounts], cursor


def _added(before: Amounts | None, change: Amounts) -> Amounts | None:
    """Add amounts exactly. None means that nothing is left."""
    if before is None:
        return change
    try:
        totals = [
            str(_EXACT.add(Decimal(a), Decimal(b))) if isinstance(a, str) else a + b
            for a, b in zip(before[1:], change[1:], strict=True)
        ]
    except Inexact:
        raise TooLarge(f"A sum would have more than {_EXACT.prec} digits.") from None
    values = change[0] if before[0] is None else before[0]
    return [values, *totals] if any(map(Decimal, totals)) else None
