"""Count the records of every placement in a shared container, with one query."""

from collections import Counter
from functools import partial

from storage_backends.cosmos.items import KEY_OFFSET, placement_of
from storage_backends.cosmos.placement import Container
from storage_backends.cosmos.transport import operation
from storage_backends.retry import with_retries

# The Python SDK cannot GROUP BY across partitions, so each match sends its scope to be counted.
QUERY = "SELECT VALUE c.scope FROM c WHERE STARTSWITH(SUBSTRING(c.id, @at, @length), @prefix)"
PAGE = 1000


def count_by_placement(container: Container, prefix: str) -> Counter[str]:
    """Return how many keys start with `prefix` in each placement, retired ones included."""
    counts: Counter[str] = Counter()
    token = None
    while True:
        scopes, token = with_retries(partial(_page, container, prefix, token))
        counts.update(map(placement_of, scopes))
        if not token:
            return counts


def _page(container: Container, prefix: str, token: str | None) -> tuple[list[str], str | None]:
    given = {"@at": KEY_OFFSET, "@length": len(prefix), "@prefix": prefix}
    with (
        container.account.container(container.database, container.name) as proxy,
        operation("range"),
    ):
        result = proxy.query_items(
            QUERY,
            parameters=[{"name": name, "value": value} for name, value in given.items()],
            enable_cross_partition_query=True,
            max_item_count=PAGE,
            priority="Low" if container.priorities else None,
        )
        page = [str(scope) for scope in next(result.by_page(token), ())]
    # The pager's own token is read from headers that all threads share.
    return page, result.get_response_headers().get("x-ms-continuation") if page else None
