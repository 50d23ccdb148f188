"""The one way to run something in many tenants. Search for `across_tenants` to audit its uses."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db import connections
from django.db.models import QuerySet

from tenants.context import active_scope, enter, upkeep
from tenants.errors import Refused
from tenants.models import Tenant

T = TypeVar("T")

PAGE = 500
MOST_THREADS = 32


@dataclass(frozen=True)
class Answer(Generic[T]):
    tenant: Tenant
    _value: T | None = None
    error: Exception | None = None

    @property
    def value(self) -> T:
        """Raises if this tenant failed, so that no total quietly leaves one out."""
        if self.error:
            raise Refused(f"{self.tenant.slug} did not answer.") from self.error
        return self._value  # type: ignore[return-value]


def across_tenants(
    query: Callable[[], T], tenants: QuerySet[Tenant] | None = None, *, parallel: int = 8
) -> Iterator[Answer[T]]:
    """Call `query` inside each tenant, a few at a time, and yield the answers as they come.

    A tenant that fails is yielded with its `error`, and the others go on. It is metered as upkeep.
    """
    if active_scope():
        raise Refused("across_tenants() is for operators, and cannot be used inside a workspace.")
    if not 1 <= parallel <= MOST_THREADS:
        raise Refused(f"Query between 1 and {MOST_THREADS} workspaces at a time.")
    if tenants is None:
        tenants = Tenant.objects.filter(state=Tenant.State.ACTIVE)
    return _answers(query, tenants, parallel)


def _answers(
    query: Callable[[], T], tenants: QuerySet[Tenant], parallel: int
) -> Iterator[Answer[T]]:
    running: set[Future[Answer[T]]] = set()
    with ThreadPoolExecutor(parallel, thread_name_prefix="fleet") as pool:
        for tenant in _in_pages(tenants):
            if len(running) >= parallel:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
            running.add(pool.submit(_ask, query, tenant))
        yield from (future.result() for future in as_completed(running))


def _in_pages(tenants: QuerySet[Tenant]) -> Iterator[Tenant]:
    after = ""
    while page := list(tenants.filter(slug__gt=after).order_by("slug")[:PAGE]):
        yield from page
        after = page[-1].slug


def _ask(query: Callable[[], T], tenant: Tenant) -> Answer[T]:
    try:
        with upkeep(tenant.pk), enter(tenant):
            return Answer(tenant, query())
    except Exception as error:
        return Answer(tenant, error=error)
    finally:
        connections.close_all()
