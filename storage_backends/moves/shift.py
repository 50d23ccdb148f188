"""A mover's work on single slots, for a bounded time."""

import time
from collections.abc import Callable, Sequence

from storage_backends import journal
from storage_backends.backoff import Backoff, patiently
from storage_backends.checkpoints import Stage
from storage_backends.contract import Record
from storage_backends.errors import ConditionFailed
from storage_backends.moves.copy import copy_pages
from storage_backends.moves.counting import count_page
from storage_backends.moves.transfer import Transfer
from storage_backends.moves.verify import verify_pages
from storage_backends.slots import UNSETTLED, Mode, State


class Shift:
    def __init__(self, seconds: float, backlog: int) -> None:
        """A slot has caught up when its journal names at most `backlog` keys."""
        self._backlog = backlog
        self._deadline = time.monotonic() + seconds
        self._has_worked = False
        # Set when writers add keys as fast as they are copied or drained.
        self.outrun = False

    @property
    def over(self) -> bool:
        return self._has_worked and (self.outrun or time.monotonic() > self._deadline)

    def work_through(self, stage: Stage, width: int, transfer: Transfer, state: State) -> State:
        """Take a slot on through one stage, `width` stretches at a time. Returns its checkpoint."""
        if state.stage is not stage or self.over:
            return state
        # Nothing is read from the source until each of its writers journals.
        if stage is Stage.COUNT and transfer.source.advance(transfer.term).term != transfer.term:
            return state

        def turn(state: State) -> tuple[State, bool]:
            if state.stage is not stage:
                return state, True
            new = self._next_page(transfer, state, width)
            time.sleep(transfer.rest_owed())
            self._has_worked = True
            # Checkpoints are stored only here, so a crash costs at most one shift's work.
            if new.stage is not stage or self.over:
                return transfer.target.swap(state.but(version=new.version), new), True
            return new, False

        return _repeat(transfer, state, turn)

    def catch_up(self, transfer: Transfer, state: State) -> bool:
        """Drain a slot's journal, and say whether it caught up in time."""
        caught_up = False

        def turn(state: State) -> tuple[State, bool]:
            nonlocal caught_up
            # Even when time is up, a drain is followed by one more look.
            entries, was_over = transfer.journal.page(), self.over
            if not (caught_up := self._is_short(entries)) and not was_over:
                state = self._drain(transfer, state, entries)
            self._has_worked = True
            return state, caught_up or was_over

        _repeat(transfer, state, turn)
        return caught_up

    def _next_page(self, transfer: Transfer, state: State, width: int) -> State:
        if state.stage is Stage.COUNT:
            return count_page(transfer, state)
        if state.stage is Stage.COPY:
            state = copy_pages(transfer, state, width)
            # Writers that add keys just ahead of the cursor could keep the copy from ever ending.
            self.outrun |= state.stage is Stage.COPY and state.copied > state.counted
            return state
        entries = transfer.journal.page()
        # A difference is checked against the whole journal, so that is kept under a page.
        if state.stage is Stage.VERIFY and len(entries) < journal.PAGE:
            return verify_pages(transfer, state, width)
        if self._is_short(entries):
            return state.but(stage=Stage.READY)
        return self._drain(transfer, state, entries)

    def _is_short(self, entries: Sequence[Record]) -> bool:
        # A single commit always fits one batch, however many keys it has.
        return len(entries) < 2 or (
            len(entries) < journal.PAGE and len(journal.keys_in(entries)) <= self._backlog
        )

    def _drain(self, transfer: Transfer, state: State, entries: Sequence[Record]) -> State:
        started = time.time()
        state = transfer.drain(state, entries)
        if transfer.journal.arrivals_since(started) >= len(entries):
            self.outrun = True
        return state


def _repeat(transfer: Transfer, state: State, turn: Callable[[State], tuple[State, bool]]) -> State:
    """Take turns while the slot is inbound, until one says that it was the last."""
    backoff, done = Backoff(), False
    while state.mode is Mode.INBOUND and not done:
        try:
            state, done = turn(state)
            backoff = Backoff()
        except UNSETTLED as error:
            backoff.wait(error)
            # Otherwise the checkpoint in hand is kept. If it is out of date, it is refused next.
            if isinstance(error, ConditionFailed):
                state = patiently(transfer.target.state)
    return state
