"""One slot's two sides during a move, and how a mover makes the target follow the source."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TypeVar

from storage_backends import journal, limits
from storage_backends.backoff import patiently
from storage_backends.checkpoints import Stage
from storage_backends.contract import Partition, Record, Write
from storage_backends.errors import ConditionFailed, Unavailable
from storage_backends.files.names import copy_file
from storage_backends.moves.pacing import resting
from storage_backends.moves.reading import read_keys
from storage_backends.parallel import both, in_parallel
from storage_backends.routes import Route
from storage_backends.slots import Slot, State

T = TypeVar("T")


class Mismatch(Unavailable):
    """The target differs from the source in a way that no journaled write explains."""

    def __init__(self, what: str, key: str) -> None:
        super().__init__(f"The copy of {what} {key} is missing or differs from the original.")
        self.key = key


class Transfer:
    def __init__(self, route: Route, number: int) -> None:
        assert route.target is not None
        self.term = route.term
        self.source = Slot(route.source, number)
        self.target = Slot(route.target, number)
        self.journal = journal.Journal(self.source.partition, route.term)
        self.remote = route.source.remote or route.target.remote

    def side_by_side(self, stage: Stage) -> bool:
        """Say whether a stage's calls gain by overlapping, and the target has room for that."""
        target = self.target.placement
        return self.remote and not (target.paced or (target.narrow and stage is Stage.COPY))

    def read_both(self, read: Callable[[Partition], T]) -> tuple[T, T]:
        """Return what the source holds and what the target does."""
        # Each is repeated alone, so that one refusal does not waste the reads beside it.
        ours, theirs = (partial(read, slot.partition) for slot in (self.source, self.target))
        return both(partial(patiently, ours), partial(patiently, theirs), when=self.remote)

    def drain(self, state: State, entries: Sequence[Record]) -> State:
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
        keys = journal.keys_in(entries)
        ours, theirs = self.read_both(lambda side: read_keys(side, keys))
        writes = [Write(old, new) for old, new in zip(theirs, ours, strict=True) if old != new]
        self.copy_files([new for _, new in writes if new])
        # Even with nothing to write the version changes, which tells a verifier of the drain.
        *batches, last = self.batches(writes) or [[]]
        for batch in batches:
            state = self._commit(state, state, batch)
        return self._commit(state, finish(state), last)

    def copy_files(self, records: Sequence[Record]) -> None:
        copies = [partial(self._copy_file, name) for record in records for name in record.files]
        in_parallel(copies, when=self.remote)

    def batches(self, writes: Sequence[Write]) -> list[list[Write]]:
        return list(limits.batches(writes, self.target.partition.share))

    def pace(self) -> AbstractContextManager[None]:
        """Wrap a write to the target. One that nobody else uses is filled at full speed."""
        return resting(self.target.partition) if self.target.placement.paced else nullcontext()

    def rest_owed(self) -> float:
        """Return the seconds to wait for what has been read."""
        paced = [self.source, self.target] if self.target.placement.paced else [self.source]
        return max(slot.partition.rest_after(0) for slot in paced)

    def _commit(self, state: State, new: State, batch: Sequence[Write]) -> State:
        try:
            with self.pace():
                return patiently(partial(self.target.swap, state, new, batch))
        except ConditionFailed as error:
            if batch and error.position and self.target.state().version == state.version:
                # No other mover wrote, so something else changed that record or its index rows.
                raise Mismatch("record", batch[min(error.position, len(batch)) - 1].key) from error
            raise

    def _copy_file(self, name: str) -> None:
        # Verification reports a file that the source has lost. Later, it must not hold a
        # frozen slot shut.
        with suppress(FileNotFoundError):
            copy_file(name, self.source.placement.files, self.target.placement.files)
