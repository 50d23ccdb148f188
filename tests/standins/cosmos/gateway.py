"""Check a request, and hand it to the part that serves it."""

import json

from tests.standins.cosmos import charges
from tests.standins.cosmos.auth import authorize
from tests.standins.cosmos.batches import run_batch
from tests.standins.cosmos.faults import Faults
from tests.standins.cosmos.metadata import serve_metadata
from tests.standins.cosmos.models import LEVELS, Account, Container
from tests.standins.cosmos.queries import run_across, run_query
from tests.standins.cosmos.resources import Resources
from tests.standins.cosmos.store import LogicalPartition, Store
from tests.standins.cosmos.wire import Refusal, Reply, Request, dumps, unknown

PARTITION_KEY_BYTES = 2048
# Any other header of the service's, or any condition, might be meant to change the answer.
KNOWN_HEADERS = {
    "x-ms-activity-id",
    "x-ms-client-id",
    "x-ms-consistency-level",
    "x-ms-continuation",
    "x-ms-cosmos-batch-atomic",
    "x-ms-cosmos-batch-continue-on-error",
    "x-ms-cosmos-correlated-activityid",
    "x-ms-cosmos-intended-collection-rid",
    "x-ms-cosmos-is-batch-request",
    "x-ms-cosmos-offer-autopilot-settings",
    "x-ms-cosmos-priority-level",
    "x-ms-cosmos-sdk-supportedcapabilities",
    "x-ms-cosmos-throughput-bucket",
    "x-ms-date",
    "x-ms-documentdb-isquery",
    "x-ms-documentdb-partitionkey",
    "x-ms-documentdb-query-enablecrosspartition",
    "x-ms-documentdb-query-iscontinuationexpected",
    "x-ms-max-item-count",
    "x-ms-offer-throughput",
    "x-ms-thinclient-proxy-operation-type",
    "x-ms-thinclient-proxy-resource-type",
    "x-ms-version",
}


class Gateway:
    def __init__(self, store: Store, resources: Resources, faults: Faults) -> None:
        self._store = store
        self._resources = resources
        self._faults = faults

    def serve(self, request: Request) -> Reply:
        fault = self._faults.take(request)
        try:
            reply = self._route(request) if not fault or fault.applied else Reply(500, "{}")
        except Refusal as refusal:
            reply = refusal.reply()
        return fault.spoil(reply) if fault else reply

    def _route(self, request: Request) -> Reply:
        account = self._resources.accounts.get(request.account)
        if account is None:
            raise Refusal(403, "The database account was not found.", 1008)
        authorize(account, request)
        if account.key_revoked:
            raise Refusal(403, "Access to the account's key in Key Vault was denied.", 4002)
        _check_headers(account, request)
        if request.kind == "metadata":
            return serve_metadata(self._resources, account, request)

        if not request.path[5:] and "x-ms-documentdb-partitionkey" not in request.headers:
            items = self._store.items(self._container(account, request))
            cap = self._faults.take_page_cap()
            return run_across([item for _, item in items], request, account.consistency, cap)

        partition = self._partition(account, request)
        match request.method, request.kind, *request.path[5:]:
            case "POST", "batch":
                return run_batch(partition, request)
            case "POST", "query":
                cap = self._faults.take_page_cap()
                return run_query(partition, request, account.consistency, cap)
            case "GET", "get", id:
                if body := partition.read(id):
                    return Reply(200, body, charges.read(len(body), account.consistency))
                raise Refusal(404, "The item was not found.", charge=charges.MISS)
        raise unknown(f"{request.method} on items outside a batch")

    def _container(self, account: Account, request: Request) -> Container:
        known = request.headers.get("x-ms-cosmos-intended-collection-rid")
        try:
            container = self._resources.container(account.name, request.path[1], request.path[3])
        except Refusal as missing:
            # To a client that knew the container, the gateway answers as for a missing item.
            raise Refusal(404, "Not found.", 0 if known else 1003) from missing
        if known not in (None, container.rid):
            raise Refusal(400, "The container has been replaced by one of the same name.", 1024)
        return container

    def _partition(self, account: Account, request: Request) -> LogicalPartition:
        container = self._container(account, request)
        key = json.loads(request.headers.get("x-ms-documentdb-partitionkey", "[]"))
        if len(key) != len(container.partition_key["paths"]):
            raise Refusal(400, "The partition key does not match the container's.", 1001)
        if any(len(str(part).encode()) > PARTITION_KEY_BYTES for part in key):
            raise Refusal(400, "A partition key is at most 2,048 bytes.")
        return LogicalPartition(self._store.db, container, dumps(key))


def _check_headers(account: Account, request: Request) -> None:
    headers = request.headers
    for name in headers.keys() - KNOWN_HEADERS:
        if name.startswith(("x-ms-", "if-", "a-im", "prefer")):
            raise unknown(f"the header {name}")
    if headers.get("x-ms-cosmos-priority-level", "High") not in ("High", "Low"):
        raise Refusal(400, "A priority is High or Low.")
    if headers.get("x-ms-cosmos-throughput-bucket", "1") not in ("1", "2", "3", "4", "5"):
        raise Refusal(400, "A throughput bucket is 1 to 5.")
    asked = headers.get("x-ms-consistency-level", account.consistency)
    allowed = LEVELS[: LEVELS.index(account.consistency) + 1]
    if request.kind in ("get", "query") and asked not in allowed:
        raise Refusal(
            400, f"ConsistencyLevel '{asked}' is stronger than the account's {account.consistency}."
        )
