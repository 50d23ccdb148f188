"""Close a slot on the source and open it on the target. Writers wait only for this."""

import time

from storage_backends.concurrency import both
from storage_backends.contract import Record
from storage_backends.moves import journal
from storage_backends.moves.transfer import Transfer
from storage_backends.retry import RETRYABLE, Backoff, with_retries
from storage_backends.slots import ARBITER, Mode, State

# Seconds that a writer leaves to the mover before doing the handover itself, and between polls.
LOCAL_TIMEOUT, LOCAL_POLL = 0.05, 0.001
REMOTE_TIMEOUT, REMOTE_POLL = 0.25, 0.005


def hand_over(transfer: Transfer, source: State, target: State) -> State:
    """Freeze the source and open the target, given their states as last read.

    Returns the target's state, with the seconds for which writers could wait as its pause.
    """
    started = time.monotonic()

    def freeze(state: State) -> State | None:
        nonlocal started
        if state.mode is Mode.OPEN and state.term == transfer.term:
            started = time.monotonic()
            return state.but(mode=Mode.FROZEN)
        return None

    if not transfer.source.change(freeze, source).is_frozen_at(transfer.term):
        return with_retries(transfer.target.state)
    return finish_handover(transfer, started, target).but(pause=time.monotonic() - started)


def await_handover(transfer: Transfer) -> None:
    """Wait briefly for the mover to open a frozen slot's target, then open it in its place."""
    timeout, poll = (
        (REMOTE_TIMEOUT, REMOTE_POLL) if transfer.remote else (LOCAL_TIMEOUT, LOCAL_POLL)
    )
    started = time.monotonic()
    while (state := transfer.target.state()).mode is Mode.INBOUND:
        if time.monotonic() > started + timeout:
            finish_handover(transfer, started, state)
            return
        time.sleep(poll)


def finish_handover(transfer: Transfer, started: float, state: State) -> State:
    """Replay a frozen slot's journal, and return its target's state once that is open.

    Any process may, at any time, with the target's state as it last read that.
    """

    def opened(state: State) -> State:
        pause = time.monotonic() - started
        return state.but(mode=Mode.OPEN, term=transfer.term + 1, pause=pause, deed=deed)

    def read_source() -> tuple[list[Record], State | None]:
        # The arbiter's deed goes across in the transaction that opens the target.
        if transfer.number != ARBITER:
            return transfer.journal.page(), None
        return both(transfer.journal.page, transfer.source.state, when=transfer.remote)

    backoff = Backoff()
    while state.mode is Mode.INBOUND:
        try:
            entries, frozen = read_source()
            deed = frozen.deed if frozen else None
            if len(entries) < journal.PAGE:
                return transfer.apply(state, entries, opened)
            state = transfer.replay(state, entries)
        except RETRYABLE as error:
            backoff.wait(error)
            state = with_retries(transfer.target.state)
    return state
