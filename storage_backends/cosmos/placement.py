"""A tenant's slots as logical partitions of one container."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from azure.cosmos import ContainerProxy
from azure.cosmos.exceptions import CosmosResourceNotFoundError
from django.core.files.storage import Storage

from storage_backends import calls, limits
from storage_backends.concurrency import in_parallel
from storage_backends.contract import (
    ANY_VERSION,
    ROSTER,
    BasePlacement,
    IndexEntry,
    Partition,
    Record,
    Write,
)
from storage_backends.cosmos.accounts import CosmosAccount
from storage_backends.cosmos.items import Item, Layout
from storage_backends.cosmos.transport import operation
from storage_backends.pacing import Pacer
from storage_backends.retry import with_retries

# The SDK gives 1.2 MB as a batch's limit. The rest is room for a mover's control records.
BATCH_BYTES = 1_100_000
# One batch after another spends about 10,000 units a second. This is the usual half of that.
SINGLE_WRITER_RATE = 5000
KEYS_IN_A_QUERY = 100


@dataclass(frozen=True)
class Container:
    """A container made from `container_definition(shared=shared)`, and how to spend its units."""

    account: CosmosAccount
    database: str
    name: str
    shared: bool
    # Request units a second for moves and purges. The default is half the smallest throughput.
    background_rate: float = 200
    # Whether the account has priority-based execution, so that background calls can go last.
    priorities: bool = False
    throughput_bucket: int | None = None


class CosmosPlacement(BasePlacement):
    # An item holds its own index keys, and the service builds its indexes from those.
    has_index_rows = False

    def __init__(
        self, id: str, files: Storage, *, container: Container, tenant: str, shared: bool = True
    ) -> None:
        """`tenant` is part of every stored item, so it must outlast a change of name.

        `shared` says that other tenants draw on the same throughput, in any container.
        """
        rate = container.background_rate
        pacer = Pacer(
            lambda call: call.request_units / rate,
            shared=shared,
            single_writer=rate < SINGLE_WRITER_RATE,
        )
        super().__init__(id, files, pacer)
        self.container = container
        self._tenant = tenant

    def partition(self, slot: int) -> Partition:
        layout = Layout(self._tenant, self.id, slot, shared=self.container.shared)
        return CosmosPartition(self.container, layout, self.pacer)

    def roster(self) -> Partition:
        layout = Layout(ROSTER, ROSTER, 0, shared=self.container.shared)
        return CosmosPartition(self.container, layout, self.pacer)


class CosmosPartition(Partition):
    def __init__(self, container: Container, layout: Layout, pacer: Pacer) -> None:
        self._container = container
        self._layout = layout
        self._pacer = pacer

    def get(self, key: str) -> Record | None:
        with self._calling("get") as proxy, suppress(CosmosResourceNotFoundError):
            return self._layout.record(proxy.read_item(self._layout.stored(key), **self._options()))
        # A container that has been deleted draws the same 404. A query fails only on that.
        return self._look_up([key]).get(key)

    def get_many(self, keys: Sequence[str]) -> list[Record | None]:
        chunks = [keys[at : at + KEYS_IN_A_QUERY] for at in range(0, len(keys), KEYS_IN_A_QUERY)]
        pages = in_parallel(
            [partial(with_retries, partial(self._look_up, some)) for some in chunks]
        )
        found = {key: record for page in pages for key, record in page.items()}
        return [found.get(key) for key in keys]

    def key_range(self, start: str, stop: str, limit: int) -> list[Record]:
        items = self._range("*", "c.id", "id", start, stop, limit)
        return [self._layout.record(item) for item in items]

    def index_range(self, index: str | None, start: str, stop: str, limit: int) -> list[IndexEntry]:
        # Index names hold no quotes. Azure takes either kind here; some emulators only these.
        path = "c.id" if index is None else f"c.indexes['{index}']"
        fields = f"{path} AS position, c.id, c.data, c.format"
        rows = self._range(fields, path, "position", start, stop, limit)
        return [self._layout.entry(row) for row in rows]

    def list_keys(self, start: str, stop: str, limit: int) -> list[str]:
        rows = self._range("c.id", "c.id", "id", start, stop, limit)
        return [self._layout.plain(row["id"]) for row in rows]

    def commit(self, writes: Sequence[Write]) -> list[str]:
        if not writes:
            return []
        # Built afresh for each call, because the SDK takes the conditions out of what it is given.
        batch = [self._batch_operation(write) for write in writes]
        with self._calling("commit", len(writes)) as proxy:
            results = proxy.execute_item_batch(batch, **self._options())
        return [
            result["eTag"] if write.new else ""
            for write, result in zip(writes, results, strict=True)
        ]

    def share(self, write: Write) -> float:
        size = len(json.dumps(self._batch_operation(write), ensure_ascii=False).encode())
        share = max(1 / limits.COMMIT_OPERATIONS, size / BATCH_BYTES)
        if not calls.is_background():
            return share
        # Users are throttled until a batch is paid for, so it should cost one second's units.
        # The published cost is about 6 units for a small item, and twice that to replace one.
        units = sum(6 + size / 2048 + len(record.indexes) / 2 for record in write if record)
        return max(share, units / self._container.background_rate)

    def _range(
        self, fields: str, path: str, position: str, start: str, stop: str, limit: int
    ) -> list[Item]:
        """Read `fields` in the order of `path`, whose value each row holds as `position`."""
        rows: list[Item] = []
        comparison, start, stop = ">=", self._layout.stored(start), self._layout.stored(stop)
        while len(rows) < limit:
            page, more = self._first_page(
                f"SELECT TOP @limit {fields} FROM c "
                f"WHERE {path} {comparison} @start AND {path} < @stop ORDER BY {path}",
                {"@limit": limit - len(rows), "@start": start, "@stop": stop},
                limit - len(rows),
            )
            rows += page
            if not more:
                break
            # Resume by key: the SDK reads a pager's token from headers that all threads share.
            comparison, start = ">", page[-1][position]
        return rows

    def _look_up(self, keys: Sequence[str]) -> dict[str, Record]:
        found: dict[str, Record] = {}
        more = True
        while more and (left := [key for key in keys if key not in found]):
            ids = {f"@id{number}": self._layout.stored(key) for number, key in enumerate(left)}
            query = f"SELECT * FROM c WHERE c.id IN ({', '.join(ids)})"
            page, more = self._first_page(query, ids, len(ids), name="get")
            found |= {record.key: record for record in map(self._layout.record, page)}
        return found

    def _first_page(
        self, query: str, parameters: dict[str, Any], size: int, name: str = "range"
    ) -> tuple[list[Item], bool]:
        """Return the first page that holds anything, and whether the service cut it short."""
        with self._calling(name) as proxy:
            result = proxy.query_items(
                query,
                parameters=[{"name": key, "value": value} for key, value in parameters.items()],
                max_item_count=size,
                **self._options(),
            )
            page = list(next(result.by_page(), ()))
        return page, bool(page and result.get_response_headers().get("x-ms-continuation"))

    def _batch_operation(self, write: Write) -> tuple[str, tuple[Any, ...], dict[str, str]]:
        old, new = write
        body = (self._layout.item(new),) if new else ()
        if old is None:
            return "create", body, {}
        # Both verbs fail on a missing item. An empty ETag could be taken for no condition.
        condition = {} if old.version == ANY_VERSION else {"if_match_etag": old.version or '"0"'}
        return "replace" if new else "delete", (self._layout.stored(old.key), *body), condition

    @contextmanager
    def _calling(self, name: str, writes: int = 0) -> Iterator[ContainerProxy]:
        container = self._container
        with (
            container.account.container(container.database, container.name) as proxy,
            calls.listen(self._pacer.charge),
            operation(name, writes),
        ):
            yield proxy

    def _options(self) -> dict[str, Any]:
        return {
            "partition_key": self._layout.partition_key,
            "priority": "Low" if self._container.priorities and calls.is_background() else None,
            "throughput_bucket": self._container.throughput_bucket,
        }
