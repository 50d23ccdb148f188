"""Let a loop over a query visit each document once, whatever the loop itself saves."""

from collections.abc import Iterator
from contextvars import ContextVar
from weakref import ref

from storage_backends.documents import merge
from storage_backends.documents.merge import Row
from storage_backends.documents.planner import Plan, Position
from storage_backends.documents.schema import BaseDocument
from storage_backends.documents.sorting import Seen
from storage_backends.spool import Spool
from storage_backends.store import Store

FIRST_READ = 250

_open: ContextVar[tuple["ref[Loop]", ...]] = ContextVar("loops", default=())


class Loop:
    """A plan's rows, read as they are needed, so that leaving early costs little.

    A visited document that moves ahead is skipped when it is met again. Saving any other could
    put it behind the loop, or feed the loop for ever, so the remaining keys are listed first.
    """

    def __init__(self, store: Store, plan: Plan, details: bool, after: Position | None) -> None:
        self._store, self._plan, self._details = store, plan, details or plan.details
        self._visited = Seen()
        self._last = after
        self._remaining: Spool | None = None

    def __iter__(self) -> Iterator[Row]:
        _open.set((*(each for each in _open.get() if each()), ref(self)))
        for row in self._rows():
            if self._visited.add(row.key):
                self._last = row.position
                yield row

    def still_holds(self, document: BaseDocument) -> bool:
        """Say whether a document is in the plan's ranges, which it may have left once listed."""
        return self._remaining is None or self._plan.position_of(document) is not None

    def before_save(self, tenant: str, key: str, document: BaseDocument) -> None:
        if (
            self._remaining is None
            and tenant == self._store.tenant
            and key.startswith(self._plan.schema.prefix)
            and key not in self._visited
            and self._plan.position_of(document)
        ):
            rows = merge.rows(
                self._store, self._plan, self._last, merge.LARGEST_READ, details=False
            )
            remaining = Spool()
            remaining.put((f"{number:012}", row.key) for number, row in enumerate(rows))
            self._remaining = remaining

    def _rows(self) -> Iterator[Row]:
        for row in merge.rows(self._store, self._plan, self._last, FIRST_READ, self._details):
            yield row
            if self._remaining:
                wanted = (Row(row.position, key) for _, key in self._remaining)
                size = merge.LARGEST_DETAILED_READ
                yield from merge.fetch(self._store, wanted, size, self._details)
                return


def before_save(tenant: str, key: str, document: BaseDocument) -> None:
    """Tell each open loop in this context that a document is about to be saved."""
    for each in _open.get():
        if loop := each():
            loop.before_save(tenant, key, document)
