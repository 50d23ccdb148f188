"""The one way to run something in many tenants. Search for `across_tenants` to audit its uses."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db import connections
from django.db.models import QuerySet

from storage_backends import Document, Unavailable
from tenants.context import active_scope, enter, upkeep
from tenants.errors import Refused
from tenants.models import Route, Tenant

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
    return _answers(query, _in_pages(_chosen(tenants, parallel)), parallel)


def count_across_tenants(
    document: type[Document], tenants: QuerySet[Tenant] | None = None, *, parallel: int = 8
) -> Iterator[Answer[int]]:
    """Count each tenant's documents of a type, with one query for those that share a container.

    Any other tenant is asked by itself, as by across_tenants().
    """
    return _counts(document, _chosen(tenants, parallel), parallel)


def _chosen(tenants: QuerySet[Tenant] | None, parallel: int) -> QuerySet[Tenant]:
    if active_scope():
        raise Refused("across_tenants() is for operators, and cannot be used inside a workspace.")
    if not 1 <= parallel <= MOST_THREADS:
        raise Refused(f"Query between 1 and {MOST_THREADS} workspaces at a time.")
    if tenants is None:
        tenants = Tenant.objects.filter(state=Tenant.State.ACTIVE)
    return tenants


def _counts(
    document: type[Document], tenants: QuerySet[Tenant], parallel: int
) -> Iterator[Answer[int]]:
    schema, counted = document.__schema__, set()
    settled = Route.objects.filter(
        tenant__in=tenants, target=None, source__engine="cosmos", source__isolation="partition_key"
    )
    # Only a document's own fields say whether it has expired.
    pools = [] if schema.expires else set(settled.values_list("source__pool", flat=True))
    for pool in pools:
        # If the container fails, each of its tenants is asked, and answers with its own error.
        with suppress(Unavailable):
            for answer in _count_container(settled.filter(source__pool=pool), schema.prefix):
                counted.add(answer.tenant.pk)
                yield answer
    rest = (tenant for tenant in _in_pages(tenants) if tenant.pk not in counted)
    yield from _answers(lambda: document.objects.scan().count(), rest, parallel)


def _count_container(routes: QuerySet[Route], prefix: str) -> Iterator[Answer[int]]:
    # Only a tier on Cosmos DB loads its SDK.
    from storage_backends.cosmos import counting
    from tenants.stores.cosmos import connect

    before = list(routes.select_related("tenant", "source"))
    if before[1:]:
        counts = counting.count_by_placement(connect(before[0].source).container, prefix)
        # A tenant whose term has changed may have been written to elsewhere meanwhile.
        terms = dict(routes.values_list("pk", "term"))
        still = (route for route in before if terms.get(route.pk) == route.term)
        yield from (Answer(route.tenant, counts[route.source_id]) for route in still)


def _answers(
    query: Callable[[], T], tenants: Iterable[Tenant], parallel: int
) -> Iterator[Answer[T]]:
    running: set[Future[Answer[T]]] = set()
    with ThreadPoolExecutor(parallel, thread_name_prefix="fleet") as pool:
        for tenant in tenants:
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
