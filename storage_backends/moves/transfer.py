"""One slot's two sides during a move, and replaying the source's journal on the target."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import TypeVar

from storage_backends import calls, keys, limits
from storage_backends.concurrency import both, in_parallel
from storage_backends.contract import Partition, Record, Write
from storage_backends.errors import ConditionFailed, Unavailable
from storage_backends.files.names import copy_file
from storage_backends.moves import journal
from storage_backends.pacing import Pacer
from storage_backends.retry import with_retries
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import Slot, SlotStage, State

T = TypeVar("T")

# Up to this many keys are read with get_many(), which takes a single round trip.
FEW_KEYS = 24
SHORTEST_RUN, LONGEST_RUN = 3, 100


class Mismatch(Unavailable):
    """The target differs from the source in a way that no journaled write explains."""

    def __init__(self, what: str, key: str) -> None:
        # A key is content, and the message of an Unavailable may be logged or put in the catalog.
        super().__init__("The copy of a record or file is missing or differs from the original.")
        self.what, self.key = what, key


class Transfer:
    def __init__(self, route: ResolvedRoute, number: int) -> None:
        assert route.target is not None
        self.term, self.number = route.term, number
        self.source = Slot(route.source, number)
        self.target = Slot(route.target, number)
        self.journal = journal.Journal(self.source.partition, route.term)
        self.remote = route.source.remote or route.target.remote
        # A target that no other tenant uses is filled as fast as its capacity allows.
        pacer = route.target.pacer
        self.target_pacer = pacer if pacer.shared else pacer.filling or Pacer()

    def is_parallel(self, stage: SlotStage) -> bool:
        """Say whether a stage's calls gain by overlapping, and the target has capacity for that."""
        pacer = self.target.placement.pacer
        serial = pacer.shared or (
            pacer.single_writer and stage in (SlotStage.COPY, SlotStage.VERIFY)
        )
        return self.remote and not serial

    def read_both(self, read: Callable[[Partition], T]) -> tuple[T, T]:
        """Return what the source holds and what the target does."""
        # Each is retried alone, so that one refusal does not waste the reads beside it.
        ours, theirs = (partial(read, slot.partition) for slot in (self.source, self.target))
        return both(partial(with_retries, ours), partial(with_retries, theirs), when=self.remote)

    def replay(self, state: State, entries: Sequence[Record]) -> State:
        """Make the target match for these journal entries, and only then delete them."""
        state = self.apply(state, entries)
        self.journal.delete(entries)
        return state

    def apply(
        self,
        state: State,
        entries: Sequence[Record],
        finish: Callable[[State], State] = lambda state: state,
    ) -> State:
        """Make the target match for these entries, and store `finish(state)` with the last batch.

        `state` must have been read before this call, and each batch is conditional on it: then
        nothing newer than what is read here can have reached the target unnoticed.
        """
        wanted = journal.keys_in(entries)
        ours, theirs = self.read_both(lambda side: read_keys(side, wanted))
        writes = [Write(old, new) for old, new in zip(theirs, ours, strict=True) if old != new]
        self.copy_files([new for _, new in writes if new])
        # Even with nothing to write the version changes, which tells a verifier of the replay.
        *batches, last = self.batches(writes) or [[]]
        for batch in batches:
            state = self._commit(state, state, batch)
        return self._commit(state, finish(state), last)

    def copy_files(self, records: Sequence[Record]) -> None:
        copies = [partial(self._copy_file, name) for record in records for name in record.files]
        in_parallel(copies, when=self.remote)

    def batches(self, writes: Sequence[Write]) -> list[list[Write]]:
        # Background batches are kept small for users' sake, and a target of its own has none yet.
        with calls.in_background(when=calls.is_background() and self.target_pacer.shared):
            return list(limits.batches(writes, self.target.partition.share))

    def rest_owed(self) -> float:
        """Return the seconds to rest for the calls made so far on both sides."""
        return max(self.source.placement.pacer.owed(), self.target_pacer.owed())

    def _commit(self, state: State, new: State, batch: Sequence[Write]) -> State:
        try:
            stored = with_retries(partial(self.target.swap, state, new, batch))
        except ConditionFailed as error:
            if batch and error.position and self.target.state().version == state.version:
                # No other mover wrote, so something else changed that record or its index rows.
                raise Mismatch("record", batch[min(error.position, len(batch)) - 1].key) from error
            raise
        self.target_pacer.rest()
        return stored

    def _copy_file(self, name: str) -> None:
        # Verification reports a file that the source has lost. Later, it must not hold a
        # frozen slot shut.
        with suppress(FileNotFoundError):
            copy_file(name, self.source.placement.files, self.target.placement.files)


def read_keys(partition: Partition, wanted: Sequence[str]) -> list[Record | None]:
    """As get_many(), for sorted keys, but first try each run of neighbours as one range.

    Recent keys tend to lie together, as an import's do. Read one by one, they would cost more
    than the commits that wrote them, and a replay would never catch up.
    """
    if len(wanted) <= FEW_KEYS:
        return partition.get_many(wanted)
    found: dict[str, Record | None] = {}
    for reached in in_parallel([partial(_read_run, partition, run) for run in _runs(wanted)]):
        found |= reached
    rest = [key for key in wanted if key not in found]
    found |= zip(rest, partition.get_many(rest), strict=True)
    return [found[key] for key in wanted]


def _runs(wanted: Sequence[str]) -> list[list[str]]:
    by_type = (list(same) for _, same in groupby(wanted, lambda key: key.split(keys.END)[:2]))
    runs = (
        same[at : at + LONGEST_RUN] for same in by_type for at in range(0, len(same), LONGEST_RUN)
    )
    return [run for run in runs if len(run) >= SHORTEST_RUN]


def _read_run(partition: Partition, run: Sequence[str]) -> dict[str, Record | None]:
    """Return those of the keys that a range of twice as many records reaches."""
    limit = 2 * len(run)
    page = with_retries(partial(partition.key_range, run[0], keys.just_after(run[-1]), limit))
    reached = page[-1].key if len(page) == limit else run[-1]
    records = {record.key: record for record in page}
    return {key: records.get(key) for key in run if key <= reached}
