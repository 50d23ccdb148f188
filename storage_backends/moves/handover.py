"""Close a slot on the source and open it on the target. Writers wait only for this."""

import time

from storage_backends.concurrency import both
from storage_backends.contract import Record
from storage_backends.moves import journal
from storage_backends.moves.transfer import Transfer
from storage_backends.retry import RETRYABLE, Backoff
from storage_backends.slots import ARBITER, Mode, State

# Seconds that a writer leaves to the mover before doing the handover itself, and between polls.
LOCAL_TIMEOUT, LOCAL_POLL = 0.05, 0.001
REMOTE_TIMEOUT, REMOTE_POLL = 0.25, 0.005


def hand_over(transfer: Transfer) -> float:
    """Freeze the source and open the target. Returns the seconds for which writers could wait."""
    started = time.monotonic()

    def freeze(state: State) -> State | None:
        nonlocal started
        if state.mode is Mode.OPEN and state.term == transfer.term:
            started = time.monotonic()
            return state.but(mode=Mode.FROZEN)
        return None

    if transfer.source.change(freeze).is_frozen_at(transfer.term):
        finish_handover(transfer, started)
    return time.monotonic() - started


def await_handover(transfer: Transfer) -> None:
    """Wait briefly for the mover to open a frozen slot's target, then open it in its place."""
    timeout, poll = (
        (REMOTE_TIMEOUT, REMOTE_POLL) if transfer.remote else (LOCAL_TIMEOUT, LOCAL_POLL)
    )
    started = time.monotonic()
    while transfer.target.state().mode is Mode.INBOUND:
        if time.monotonic() > started + timeout:
            finish_handover(transfer, started)
            return
        time.sleep(poll)


def finish_handover(transfer: Transfer, started: float) -> None:
    """Replay a frozen slot's journal and open its target. Any process may, at any time."""

    def opened(state: State) -> State:
        pause = time.monotonic() - started
        return state.but(mode=Mode.OPEN, term=transfer.term + 1, pause=pause, deed=deed)

    def read_source() -> tuple[list[Record], State | None]:
        # The arbiter's deed goes across in the transaction that opens the target.
        if transfer.number != ARBITER:
            return transfer.journal.page(), None
        return both(transfer.journal.page, transfer.source.state, when=transfer.remote)

    backoff = Backoff()
    while True:
        try:
            # A frozen slot's journal cannot grow, so it need not be read after the state.
            state, source = both(transfer.target.state, read_source, when=transfer.remote)
            entries, frozen = source
            deed = frozen.deed if frozen else None
            if state.mode is not Mode.INBOUND:
                return
            if len(entries) < journal.PAGE:
                transfer.apply(state, entries, opened)
                return
            transfer.replay(state, entries)
        except RETRYABLE as error:
            backoff.wait(error)
