"""Where a tenant's data is, and the little that storage asks of the catalog."""

import time
from collections.abc import Set
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

from storage_backends import pacing
from storage_backends.contract import BasePlacement


class IndexStates:
    """Says which of a tenant's indexes are complete. It comes with the route, at no extra call.

    An index goes by its mark, such as "issue.-updated@2": its name and Meta.version.
    This base serves a store whose documents never change their indexes.
    """

    def is_complete(self, mark: str) -> bool:
        return True

    def keep_only(self, document: str, marks: Set[str]) -> None:
        """Stop trusting this document type's other indexes, before a write that ignores them."""


@dataclass(frozen=True, slots=True)
class ResolvedRoute:
    """A tenant's route, with its placements ready to be called."""

    # Grows with every change of source or target, and names the fence that writers check.
    term: int
    source: BasePlacement
    target: BasePlacement | None = None
    # Once set, the move can no longer be cancelled and slots may be open on the target.
    handing_over: bool = False
    # Seconds that each commit waits while a move's backlog grows, until a Unix time.
    write_delay: float = 0.0
    write_delay_until: float = 0.0
    # Which indexes may be queried. It is read with the route, and no swap stores it.
    indexes: IndexStates = field(default_factory=IndexStates, compare=False)

    @property
    def version(self) -> tuple[int, bool]:
        return self.term, self.handing_over

    def slowed(self, previous_delay: float) -> Self:
        """Return this route with the next longer write delay in force."""
        delay, until = pacing.next_write_delay(previous_delay), time.time() + pacing.DELAY_LASTS
        return replace(self, write_delay=delay, write_delay_until=until)


class Routes(Protocol):
    """One tenant's row in the catalog."""

    def read(self) -> ResolvedRoute:
        """Return the latest committed route. Raises Unavailable if the tenant has none."""

    def swap(self, old: ResolvedRoute, new: ResolvedRoute) -> bool:
        """Store `new` if the stored route still has `old.version`, and say whether it did."""
