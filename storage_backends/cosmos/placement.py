"""A tenant's slots as logical partitions of one container."""

import json
import math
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
from storage_backends.cosmos.items import Item, Layout, etag_and_digest, overflow_id, version_of
from storage_backends.cosmos.transport import operation
from storage_backends.errors import Throttled
from storage_backends.keys import just_after
from storage_backends.pacing import Pacer
from storage_backends.retry import with_retries

# The SDK gives 1.2 MB as a batch's limit. The rest is room for a mover's control records.
BATCH_BYTES = 1_100_000
# One batch after another spends about 10,000 units a second. This is the usual half of that.
SINGLE_WRITER_RATE = 5000
# The share of a dedicated target's units that a copy uses. The rest is for the mover's own reads.
FILLING_SHARE = 0.85
BATCH_OPERATIONS = 100
KEYS_IN_A_QUERY = 100

Operation = tuple[str, tuple[Any, ...], dict[str, str]]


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
    # All of its request units a second, or its database's.
    throughput: float = math.inf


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
            filling=Pacer(lambda call: call.request_units / FILLING_SHARE / container.throughput),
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
        id = self._layout.stored(key)
        if item := self._read(id):
            overflow = self._read(overflow_id(id)) if "digest" in item else None
            return self._layout.record(item, overflow) or self._read_together(id)
        # A container that has been deleted draws the same 404. A query fails only on that.
        return next(iter(self._records(list(self._by_id([id]).values()))), None)

    def get_many(self, keys: Sequence[str]) -> list[Record | None]:
        items = self._look_up([self._layout.stored(key) for key in keys])
        found = {record.key: record for record in self._records(list(items.values()))}
        return [found.get(key) for key in keys]

    def key_range(self, start: str, stop: str, limit: int) -> list[Record]:
        items = self._range("*", "c.id", "id", start, stop, limit)
        records = self._records(items)
        if len(records) < len(items) == limit:
            # Some were deleted meanwhile, and a short page would pass for the end of the range.
            after = just_after(self._layout.plain(items[-1]["id"]))
            records += self.key_range(after, stop, limit - len(records))
        return records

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
        planned = [self._operations(write) for write in writes]
        if sum(map(len, planned)) > BATCH_OPERATIONS:
            planned = [self._operations(write, inline=True) for write in writes]
        # Overflow items go last, so that a failed condition has the position of its write.
        batch = [each[0] for each in planned] + [each[1] for each in planned if each[1:]]
        with self._calling("commit", len(batch)) as proxy:
            results = proxy.execute_item_batch(batch, **self._options())
        return [
            version_of(arguments[-1], result["eTag"]) if write.new else ""
            for write, (_, arguments, _), result in zip(writes, batch, results, strict=False)
        ]

    def share(self, write: Write) -> float:
        operations = self._operations(write)
        size = len(json.dumps(operations, ensure_ascii=False).encode())
        share = max(len(operations) / limits.COMMIT_OPERATIONS, size / BATCH_BYTES)
        if not calls.is_background():
            return share
        # Users are throttled until a batch is paid for, so it should cost one second's units.
        # The published cost is about 6 units for a small item, and twice that to replace one.
        units = sum(6 + size / 2048 + len(record.indexes) / 2 for record in write if record)
        units += 6 * (len(operations) - 1)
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

    def _records(self, items: list[Item]) -> list[Record]:
        """Join items to their overflow items, leaving out any record deleted meanwhile."""
        overflows = self._look_up([overflow_id(i["id"]) for i in items if "digest" in i])
        records = (
            self._layout.record(item, overflows.get(overflow_id(item["id"])))
            or self._read_together(item["id"])
            for item in items
        )
        return [record for record in records if record]

    def _read_together(self, id: str) -> Record | None:
        """Read a record again after a commit came between the reads of its two items."""
        found = self._look_up([id, overflow_id(id)])
        if id not in found:
            return None
        if record := self._layout.record(found[id], found.get(overflow_id(id))):
            return record
        raise Throttled("A record's two items in Cosmos DB are from different commits.")

    def _read(self, id: str) -> Item | None:
        with self._calling("get") as proxy, suppress(CosmosResourceNotFoundError):
            return proxy.read_item(id, **self._options())
        return None

    def _look_up(self, ids: Sequence[str]) -> dict[str, Item]:
        chunks = [ids[at : at + KEYS_IN_A_QUERY] for at in range(0, len(ids), KEYS_IN_A_QUERY)]
        pages = in_parallel([partial(with_retries, partial(self._by_id, some)) for some in chunks])
        return {id: item for page in pages for id, item in page.items()}

    def _by_id(self, ids: Sequence[str]) -> dict[str, Item]:
        found: dict[str, Item] = {}
        more = True
        while more and (left := [id for id in ids if id not in found]):
            named = {f"@id{number}": id for number, id in enumerate(left)}
            query = f"SELECT * FROM c WHERE c.id IN ({', '.join(named)})"
            page, more = self._first_page(query, named, len(named), name="get")
            found |= {item["id"]: item for item in page}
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

    def _operations(self, write: Write, *, inline: bool = False) -> list[Operation]:
        """Return the operation on a record's item, and then any on its overflow item."""
        (old, new), id = write, self._layout.stored(write.key)
        item = overflow = None
        if new:
            item, overflow = (self._layout.item(new), None) if inline else self._layout.split(new)
        etag, digest = etag_and_digest(old.version if old else "")
        # An empty ETag could be taken for no condition.
        condition = {} if etag == ANY_VERSION else {"if_match_etag": etag or '"0"'}
        operations = [_operation(id, old is not None, item, condition)]
        if digest != (overflow["digest"] if overflow else ""):
            # The condition on the item holds for both.
            operations.append(_operation(overflow_id(id), bool(digest), overflow, {}))
        return operations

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


def _operation(id: str, exists: bool, new: Item | None, condition: dict[str, str]) -> Operation:
    if not exists:
        return "create", (new,), {}
    # Both verbs fail on a missing item.
    return ("replace", (id, new), condition) if new else ("delete", (id,), condition)
