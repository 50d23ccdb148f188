"""A tenant's sixteen slots. Each has a state record, and a fence that every commit checks.

The fence is a record named by the route's term, which exists only while the slot is open under
that term. A commit rewrites it first, so the store itself refuses a writer on an old route.

A commit that rewrites its group's head anyway does without the fence, if the head holds its term.
So whatever closes a slot to a term first advances the fence, and then clears the heads' terms.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from functools import partial
from hashlib import sha256
from itertools import pairwise
from math import inf
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, Field
from pydantic_core import from_json

from storage_backends import keys
from storage_backends.concurrency import in_parallel
from storage_backends.contract import (
    ANY_VERSION,
    BasePlacement,
    Partition,
    Record,
    Write,
    read_pages,
)
from storage_backends.errors import ConditionFailed, PlacementGone
from storage_backends.retry import RETRYABLE, UNANSWERED, with_retries

SLOTS = range(16)
# The slot whose state speaks for the whole placement; see storage_backends.arbiter.
ARBITER = 0
STATE_KEY = keys.join(["c", "state"])
# The copy fence exists only while an inbound slot is at the copy stage.
COPY_FENCE_KEY = keys.join(["c", "copy"])
# A group's head is under this prefix. Its value is HEAD_VALUE, and may have a term as well.
HEADS = keys.CONTENT + keys.part("1head")
HEAD_VALUE = '{"format":1}'


def slot_of(group: str) -> int:
    """Return the slot of an encoded group. This is a stored format."""
    return sha256(group.encode()).digest()[0] % len(SLOTS)


class Mode(StrEnum):
    OPEN = "open"
    FROZEN = "frozen"
    INBOUND = "inbound"
    # A tombstone: it keeps late requests from writing to a purged slot.
    RETIRED = "retired"


class SlotStage(StrEnum):
    COUNT = "count"
    COPY = "copy"
    VERIFY = "verify"
    CATCH_UP = "catch_up"
    READY = "ready"


class KeyRange(NamedTuple):
    """A range of keys, or of an index, that the mover has yet to copy or verify."""

    start: str = keys.CONTENT
    stop: str = keys.CONTENT_END
    in_index: str | None = None
    # How many records to read next.
    page: int = 0


class Verdict(StrEnum):
    PENDING = "pending"
    CANCELLED = "cancelled"
    DECIDED = "decided"


class Departure(BaseModel, frozen=True):
    """The latest move away from a placement."""

    term: int
    # The target's id. A cancelled move has none.
    successor: str = ""
    verdict: Verdict = Verdict.PENDING


class Deed(BaseModel, frozen=True):
    """Whose the data is, and whether it may be erased. It moves with the tenant."""

    tenant: str
    slug: str = ""
    name: str = ""
    # It is still being filled from an archive.
    restoring: bool = False
    delete_after: datetime | None = None

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class State(BaseModel, frozen=True):
    """A slot's state record. This is a stored format."""

    # The mover's checkpoint, while the slot is inbound.
    stage: SlotStage = SlotStage.COUNT
    # What is left of this stage.
    left: tuple[KeyRange, ...] = (KeyRange(),)
    # The keys that divide the counted records into ranges of `stride` each.
    cuts: tuple[str, ...] = ()
    stride: int = 0
    counted: int = 0
    copied: int = 0
    # The characters in the largest record copied, by which verification sizes its first pages.
    largest: int = 0
    # Records and index rows together: those copied, and those verified.
    rows: int = 0
    verified: int = 0
    # The indexes seen in verified records.
    indexes: tuple[str, ...] = ()

    # Since 2, a slot may hold heads, links and claims, which a writer has to keep right.
    format: Literal[1, 2] = 2
    mode: Mode
    term: int = 0
    # Only for reporting: the seconds that opening this target took.
    pause: float = 0.0

    # Only in the arbiter. A tombstone keeps neither, and says whether the tenant was erased.
    deed: Deed | None = None
    departure: Departure | None = None
    erased: bool = False

    version: str = Field(default="", exclude=True)

    @property
    def successor(self) -> str:
        return self.departure.successor if self.departure else ""

    @property
    def has_left(self) -> bool:
        """Say whether the tenant has gone from here, or is bound to."""
        decided = self.departure is not None and self.departure.verdict is Verdict.DECIDED
        return decided or self.mode in (Mode.FROZEN, Mode.RETIRED)

    def is_frozen_at(self, term: int) -> bool:
        return self.mode is Mode.FROZEN and self.term == term

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def at(self, stage: SlotStage, page: int = 0) -> Self:
        """Return the state at the start of a stage, with every key range still to do."""
        bounds = pairwise([keys.CONTENT, *self.cuts, keys.CONTENT_END])
        return self.but(stage=stage, left=tuple(KeyRange(*each, page=page) for each in bounds))

    def record(self) -> Record:
        return Record(STATE_KEY, self.model_dump_json(), version=self.version)


class Slot:
    """One slot of one placement."""

    def __init__(self, placement: BasePlacement, number: int) -> None:
        self.placement, self.number = placement, number
        self.partition: Partition = placement.partition(number)

    def state(self) -> State:
        record = self.partition.get(STATE_KEY)
        if record is None:
            raise PlacementGone(f"Placement {self.placement.id} lacks a slot's state record.")
        return State.model_validate_json(record.value).but(version=record.version)

    def swap(self, old: State | None, new: State, writes: Sequence[Write] = ()) -> State:
        """Replace the state, together with `writes`, if it is unchanged. The fence follows it."""
        new = new.but(format=2)
        control = [Write(old.record() if old else None, new.record())]
        old_fence, new_fence = _fence_of(old), _fence_of(new)
        if old_fence != new_fence:
            control += [Write(old_fence, None)] if old_fence else []
            control += [Write(None, new_fence)] if new_fence else []
        return new.but(version=self.partition.commit([*control, *writes])[0])

    def change(self, decide: Callable[[State], State | None], known: State | None = None) -> State:
        """Swap in `decide(state)`, reading again after any race. None leaves the state alone.

        A state that is `known` from an earlier read takes the place of the first one.
        """
        in_hand = [known] if known else []

        def attempt() -> State:
            state = in_hand.pop() if in_hand else self.state()
            new = decide(state)
            return self.swap(state, new) if new else state

        return with_retries(attempt, RETRYABLE)

    def advance(self, term: int) -> State:
        """Bring an open slot up to a route's term, and shut out every writer on an older route."""
        state = self.advance_fence(term)
        self.clear_heads(term)
        return state

    def advance_fence(self, term: int) -> State:
        """Admit writers on this route. Those on older ones may still get in through a head."""

        def decide(state: State) -> State | None:
            if state.mode is not Mode.OPEN or state.term >= term:
                return None
            if self.number != ARBITER:
                # First, so that one read tells a backup whether any slot has been reopened.
                Slot(self.placement, ARBITER).advance_fence(term)
            return state.but(term=term)

        return self.change(decide)

    def clear_heads(self, term: float = inf) -> None:
        """Leave no head with a term below this one. Call it once the fence refuses those terms."""
        pages = read_pages(self.partition.key_range, HEADS, keys.after(HEADS), 100)
        for head in (each for page, _ in pages for each in page):
            # A restored catalog can give out a term again, so this one is cleared too, once.
            if 0 < term_of(head) <= term:
                self._clear_head(head, term)

    def raise_format(self) -> None:
        """Shut out release 0.1.0, which would close the slot without clearing its heads."""
        self.change(lambda state: state if state.mode is Mode.OPEN and state.format < 2 else None)

    def _clear_head(self, head: Record, term: float) -> None:
        def again() -> None:
            if (now := self.partition.get(head.key)) and 0 < term_of(now) < term:
                self.partition.commit([Write(now, with_term(now, 0))])

        try:
            with_retries(partial(self.partition.commit, [Write(head, with_term(head, 0))]))
        except RETRYABLE:
            with_retries(again, RETRYABLE)
        self.placement.pacer.rest()


def term_of(head: Record | None) -> int:
    """Return the term under which a head stands in for the fence, or 0."""
    return int(from_json(head.value).get("term", 0)) if head else 0


def with_term(head: Record, term: int) -> Record:
    return replace(head, value=f'{HEAD_VALUE[:-1]},"term":{term}}}' if term else HEAD_VALUE)


def check_fence(term: int) -> Write:
    """Return the write that leads a fenced commit. It fails unless the slot is open."""
    return Write(fence := _fence(fence_key(term)), fence)


def check_copy_fence() -> Write:
    """Return the write that leads every copied batch. It fails once the copy stage is over."""
    return Write(fence := _fence(COPY_FENCE_KEY), fence)


def fence_key(term: int) -> str:
    return keys.join(["c", "pass", term])


def create_slots(
    placement: BasePlacement, *, open_at: int | None = None, deed: Deed | None = None
) -> None:
    """Insert each slot's state: open under a term, or else inbound. Safe to repeat."""
    state = State(mode=Mode.INBOUND) if open_at is None else State(mode=Mode.OPEN, term=open_at)
    calls = [
        partial(_create, Slot(placement, n), state.but(deed=deed if n == ARBITER else None))
        for n in SLOTS
    ]
    in_parallel(calls, when=placement.remote)


def _create(slot: Slot, state: State) -> None:
    # Never an upsert: a late attempt must not reset a slot that has moved on.
    with suppress(ConditionFailed):
        with_retries(partial(slot.swap, None, state), UNANSWERED)


def _fence_of(state: State | None) -> Record | None:
    match state:
        case State(mode=Mode.OPEN):
            return _fence(fence_key(state.term))
        case State(mode=Mode.INBOUND, stage=SlotStage.COPY):
            return _fence(COPY_FENCE_KEY)
    return None


def _fence(key: str) -> Record:
    return Record(key, "{}", version=ANY_VERSION)
