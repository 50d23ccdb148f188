"""The contract on Azure Table Storage."""

import time
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from azure.core.exceptions import AzureError, HttpResponseError
from azure.data.tables import TableClient, TableEntity, TableTransactionError
from django.core.files.storage import Storage

from storage_backends import calls, limits
from storage_backends.concurrency import in_parallel
from storage_backends.contract import ROSTER, BasePlacement, IndexEntry, Partition, Record, Write
from storage_backends.errors import (
    ConditionFailed,
    PlacementGone,
    ReplyLost,
    StorageError,
    Throttled,
    Unavailable,
)
from storage_backends.retry import with_retries
from storage_backends.tables.entities import (
    RECORD_PREFIX,
    index_prefix,
    operations_for,
    record_from,
)

T = TypeVar("T")

LARGEST_PAGE = 1000
_RANGE = "PartitionKey eq @partition and RowKey ge @start and RowKey lt @stop"


class TablesPlacement(BasePlacement):
    def __init__(self, id: str, files: Storage, *, table: TableClient, tenant: str) -> None:
        super().__init__(id, files)
        self.table = table
        # Both ids have a fixed width, so no other placement's key can start with this.
        self.key_prefix = f"{tenant}-{id}-"

    def partition(self, slot: int) -> Partition:
        return TablesPartition(self.table, f"{self.key_prefix}{slot:x}", slot)

    def roster(self) -> Partition:
        return TablesPartition(self.table, ROSTER, 0)


class TablesPartition(Partition):
    def __init__(self, table: TableClient, key: str, slot: int) -> None:
        self._table = table
        self._key = key
        self._slot = slot

    def get(self, key: str) -> Record | None:
        def read(**options: Any) -> list[TableEntity]:
            return [self._table.get_entity(self._key, RECORD_PREFIX + key, **options)]

        try:
            return record_from(_call(self._slot, "get", read)[0])
        except _NoSuchRow:
            return None

    def get_many(self, keys: Sequence[str]) -> list[Record | None]:
        # Each is retried alone: under throttling, hundreds would never all succeed together.
        return in_parallel([partial(with_retries, partial(self.get, key)) for key in keys])

    def key_range(self, start: str, stop: str, limit: int) -> list[Record]:
        return list(map(record_from, self._query(RECORD_PREFIX, start, stop, limit, None)))

    def index_range(self, index: str | None, start: str, stop: str, limit: int) -> list[IndexEntry]:
        prefix = RECORD_PREFIX if index is None else index_prefix(index)
        select = "RowKey,Value" if index is None else "RowKey,Key,Value"
        return [
            IndexEntry(
                at := row["RowKey"][len(prefix) :], row["Key"] if index else at, row["Value"]
            )
            for row in self._query(prefix, start, stop, limit, select)
        ]

    def list_keys(self, start: str, stop: str, limit: int) -> list[str]:
        rows = self._query(RECORD_PREFIX, start, stop, limit, "RowKey")
        return [row["RowKey"].removeprefix(RECORD_PREFIX) for row in rows]

    def commit(self, writes: Sequence[Write]) -> list[str]:
        operations, owners = [], []
        for position, write in enumerate(writes):
            for operation in operations_for(self._key, write):
                operations.append(operation)
                owners.append(position)

        def submit(**options: Any) -> list[Any]:
            try:
                return self._table.submit_transaction(operations, **options)
            except TableTransactionError as error:
                if error.status_code in (404, 409, 412) and _code(error) not in _GONE:
                    raise ConditionFailed(owners[error.index]) from error
                raise

        replies = _call(self._slot, "commit", submit)
        if len(replies) != len(operations):
            raise ReplyLost("Table Storage's reply to a transaction was cut short.")
        return [
            replies[owners.index(position)]["etag"] if write.new else ""
            for position, write in enumerate(writes)
        ]

    def share(self, write: Write) -> float:
        return limits.share(write)

    def _query(
        self, prefix: str, start: str, stop: str, limit: int, select: str | None
    ) -> list[TableEntity]:
        bounds = {"partition": self._key, "start": prefix + start, "stop": prefix + stop}
        rows: list[TableEntity] = []
        token = None

        def read_page(**options: Any) -> list[TableEntity]:
            nonlocal token
            size = min(limit - len(rows), LARGEST_PAGE)
            pages: Any = self._table.query_entities(
                _RANGE, parameters=bounds, select=select, results_per_page=size, **options
            ).by_page(continuation_token=token)
            page = list(next(pages))
            token = pages.continuation_token
            return page

        # A page may be short or even empty; only the lack of a token marks the end.
        while True:
            rows += _call(self._slot, "range", read_page)
            if token is None or len(rows) >= limit:
                return rows


class _NoSuchRow(StorageError):
    pass


_GONE = ("TableNotFound", "TableBeingDeleted")


def _call(slot: int, operation: str, request: Callable[..., list[T]]) -> list[T]:
    """Make one round trip, report it, and translate its errors."""
    started, request_id = time.monotonic(), str(uuid.uuid4())
    rows: list[T] = []
    status = 0
    try:
        rows, status = request(request_id=request_id), 200
        return rows
    except ConditionFailed:
        status = 412
        raise
    except AzureError as error:
        status = (error.status_code or 0) if isinstance(error, HttpResponseError) else 0
        raise _translate(operation, status, _code(error)) from error
    finally:
        seconds = time.monotonic() - started
        call = calls.Call("tables", operation, seconds, len(rows), 0.0, status, request_id, slot)
        calls.report(call)


def _translate(operation: str, status: int, code: str) -> StorageError:
    message = f"Table Storage answered {status} {code}." if status else "Table Storage is silent."
    if code in _GONE:
        return PlacementGone(message)
    if status == 404 and operation == "get":
        return _NoSuchRow()
    if code.startswith("KeyVault"):
        return Unavailable(
            "This workspace's encryption key is disabled or out of reach. Restore it in Key Vault."
        )
    if status == 429:
        return Throttled(message)
    if status == 408 or not 400 <= status < 500:
        # Even a 503 is no promise that a transaction was not applied.
        return ReplyLost(message) if operation == "commit" else Throttled(message)
    return Unavailable(message)


def _code(error: AzureError) -> str:
    code = getattr(error, "error_code", None) or ""
    return str(getattr(code, "value", code))
