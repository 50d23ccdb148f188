"""Take single slots through the stages of a move, until one step's time is up."""

import time
from collections.abc import Callable, Sequence

from storage_backends.arbiter import StaleRoute
from storage_backends.contract import Record
from storage_backends.errors import ConditionFailed
from storage_backends.moves import journal
from storage_backends.moves.copy import copy_pages, count_page
from storage_backends.moves.transfer import Transfer
from storage_backends.moves.verify import verify_pages
from storage_backends.retry import RETRYABLE, Backoff, with_retries
from storage_backends.slots import Mode, SlotStage, State


class StageRunner:
    def __init__(self, seconds: float, backlog: int) -> None:
        """A slot has caught up when its journal names at most `backlog` keys."""
        self._backlog = backlog
        self._deadline = time.monotonic() + seconds
        self._has_worked = False
        # Set when writers add keys as fast as they are copied or replayed.
        self.outrun = False

    @property
    def over(self) -> bool:
        return self._has_worked and (self.outrun or time.monotonic() > self._deadline)

    def run_stage(self, stage: SlotStage, width: int, transfer: Transfer, state: State) -> State:
        """Work on a slot's stage, `width` key ranges at a time, and return its checkpoint."""
        if state.stage is not stage or self.over:
            return state
        # Not stored, as it costs less to look again.
        if stage is SlotStage.CATCH_UP and self._is_short(with_retries(transfer.journal.page)):
            return state.but(stage=SlotStage.READY)
        # Nothing is read from the source until each of its writers journals.
        if (
            stage is SlotStage.COUNT
            and transfer.source.advance(transfer.term).term != transfer.term
        ):
            raise StaleRoute

        def work(state: State) -> tuple[State, bool]:
            if state.stage is not stage:
                return state, True
            new = self._next_page(transfer, state, width)
            time.sleep(transfer.rest_owed())
            self._has_worked = True
            # Checkpoints are stored only here, so a crash costs at most one step's work.
            if new.stage is not stage or self.over:
                return transfer.target.swap(state.but(version=new.version), new), True
            return new, False

        return _while_inbound(transfer, state, work)

    def catch_up(self, transfer: Transfer, state: State) -> tuple[State, bool]:
        """Replay a slot's journal. Returns its checkpoint, and whether it caught up in time."""
        caught_up = False

        def work(state: State) -> tuple[State, bool]:
            nonlocal caught_up
            # Even when time is up, a replay is followed by one more read.
            entries, was_over = transfer.journal.page(), self.over
            if not (caught_up := self._is_short(entries)) and not was_over:
                state = self._replay(transfer, state, entries)
            self._has_worked = True
            return state, caught_up or was_over

        return _while_inbound(transfer, state, work), caught_up

    def _next_page(self, transfer: Transfer, state: State, width: int) -> State:
        if state.stage is SlotStage.COUNT:
            state = count_page(transfer, state)
            # An empty slot is verified at once, which saves it a checkpoint.
            is_empty = state.stage is SlotStage.VERIFY
            return verify_pages(transfer, state, width) if is_empty else state
        if state.stage is SlotStage.COPY:
            state = copy_pages(transfer, state, width)
            # Writers that add keys just ahead of the cursor could keep the copy from ever ending.
            self.outrun |= state.stage is SlotStage.COPY and state.copied > state.counted
            return state
        entries = transfer.journal.page()
        # A difference is checked against the whole journal, so that is kept under a page.
        if state.stage is SlotStage.VERIFY and len(entries) < journal.PAGE:
            state = verify_pages(transfer, state, width)
            # As in the copy. A slot may well have grown since then, but seldom this much.
            self.outrun |= state.stage is SlotStage.VERIFY and state.verified > 2 * state.rows
            return state
        if self._is_short(entries):
            return state.but(stage=SlotStage.READY)
        return self._replay(transfer, state, entries)

    def _is_short(self, entries: Sequence[Record]) -> bool:
        # A single commit always fits one batch, however many keys it has.
        return len(entries) < 2 or (
            len(entries) < journal.PAGE and len(journal.keys_in(entries)) <= self._backlog
        )

    def _replay(self, transfer: Transfer, state: State, entries: Sequence[Record]) -> State:
        started = time.time()
        state = transfer.replay(state, entries)
        if transfer.journal.arrivals_since(started) >= len(entries):
            self.outrun = True
        return state


def _while_inbound(
    transfer: Transfer, state: State, work: Callable[[State], tuple[State, bool]]
) -> State:
    """Call `work`, with retries, until it returns True or the slot is no longer inbound."""
    backoff, done = Backoff(), False
    while state.mode is Mode.INBOUND and not done:
        try:
            state, done = work(state)
            backoff = Backoff()
        except RETRYABLE as error:
            backoff.wait(error)
            # Otherwise the checkpoint in hand is kept. If it is out of date, it is refused next.
            if isinstance(error, ConditionFailed):
                state = with_retries(transfer.target.state)
    return state
