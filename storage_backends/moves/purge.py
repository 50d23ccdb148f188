"""Clear away what a move leaves behind: an old placement, or a cancelled move's journal."""

import time
from contextlib import suppress
from functools import partial

from storage_backends import arbiter, keys, limits
from storage_backends.calls import in_background
from storage_backends.concurrency import in_parallel
from storage_backends.contract import BasePlacement, Write
from storage_backends.errors import PlacementGone, StorageError
from storage_backends.moves import journal
from storage_backends.retry import RETRYABLE, Backoff, with_retries
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import ARBITER, SLOTS, Mode, Slot, State

PAGE = 200


class StillOpen(StorageError):
    """A placement that was to be purged still accepts writes, or may yet be needed."""


def confirm_unused(placement: BasePlacement, home: BasePlacement) -> None:
    """Raise StillOpen unless `home` shows that it holds the whole tenant, and will not go here.

    A slot is open in one placement at most, so then this one holds nothing that is needed.
    """
    states = []
    with suppress(PlacementGone):
        states = arbiter.states_of(home)
    open_ = {state.mode for state in states} == {Mode.OPEN}
    if not open_ or placement.id in (home.id, states[ARBITER].successor):
        raise StillOpen(f"Placement {placement.id} may still be needed, and was left alone.")


def retire(placement: BasePlacement, *, even_if_open: bool = False) -> None:
    """Replace each slot's state with a tombstone, after which nothing can write there.

    Raises StillOpen unless every slot was handed over or never opened: the store itself confirms
    what the catalog says before anything is deleted.
    """
    slots = []
    for number in SLOTS:
        # A placement whose provisioning was cut short may lack some slots, or not exist.
        with suppress(PlacementGone):
            slot = Slot(placement, number)
            if with_retries(slot.state).mode is Mode.OPEN and not even_if_open:
                raise StillOpen(f"Placement {placement.id} has an open slot and was left alone.")
            slots.append(slot)
    tombstone = State(mode=Mode.RETIRED)
    for slot in slots:
        slot.change(lambda state: None if state.mode is Mode.RETIRED else tombstone)
        slot.clear_heads()


def purge(placement: BasePlacement, seconds: float) -> bool:
    """Delete a retired placement's records and files for about this long. True when all is gone."""
    deadline = time.monotonic() + seconds
    with in_background():
        for number in SLOTS:
            for start in (keys.CONTENT, journal.ALL_JOURNALS):
                if not _delete_range(Slot(placement, number), start, keys.after(start), deadline):
                    return False
        _, names = placement.files.listdir("")
        for at in range(0, len(names), PAGE):
            deletes = [partial(placement.files.delete, name) for name in names[at : at + PAGE]]
            in_parallel(deletes, when=placement.remote)
            if time.monotonic() > deadline:
                return False
    return placement.scrub()


def purge_journals(route: ResolvedRoute, seconds: float) -> bool:
    """Delete the journals of earlier terms for about this long. False means: call again."""
    if route.target:
        # An export may be reading them. Whatever is under way clears them when it has ended.
        return True
    if arbiter.is_behind(route):
        # They may belong to a move that this route does not know of.
        return True
    deadline = time.monotonic() + seconds
    with in_background():
        for number in SLOTS:
            slot = Slot(route.source, number)
            # Shuts out the writers that still journal under an earlier term.
            slot.advance(route.term)
            stop = journal.prefix(route.term)
            if not _delete_range(slot, journal.ALL_JOURNALS, stop, deadline):
                return False
    return True


def _delete_range(slot: Slot, start: str, stop: str, deadline: float) -> bool:
    backoff, partition = Backoff(), slot.partition
    while True:
        try:
            records = partition.key_range(start, stop, PAGE)
            if not records:
                return True
            for batch in limits.batches([Write(r, None) for r in records], partition.share):
                partition.commit(batch)
                slot.placement.pacer.rest()
                if time.monotonic() > deadline:
                    return False
        except RETRYABLE as error:
            backoff.wait(error)
