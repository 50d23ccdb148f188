"""A move between two containers of the Cosmos DB stand-in, and the same copy in plain SDK code."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from azure.cosmos import CosmosClient, PartitionKey

from benchmarks.inside.moves import fill
from benchmarks.report import timed
from storage_backends.cosmos import Container, CosmosAccount, CosmosPlacement, container_definition
from storage_backends.files.local import LocalFiles
from storage_backends.slots import SLOTS, Mode, Slot, State
from tenants.moves.tasks import REPORT_EVERY
from tests.standins.cosmos import LOCAL_ACCOUNT, LOCAL_KEY, CosmosStandIn
from tests.support.stores import MemoryRoutes, new_id

# The SDK keeps this many connections.
THREADS = 10
# The stand-in knows one shape of query, so the bounds here admit everything.
EVERYTHING = "SELECT TOP @limit * FROM c WHERE c.id >= @start AND c.id < @stop ORDER BY c.id"
BOUNDS = {"@limit": 10**6, "@start": "", "@stop": "~"}


def filled(port, issues):
    """Return the name of a new container that holds a tenant."""
    fill(MemoryRoutes(_placement(port, source := _create(port))), issues)
    return source


def time_copy(port, source, how, target=None, throughput=math.inf):
    target = target or _create(port)
    if how != "move":
        return timed(partial(_copy, port, source, target, THREADS if how == "parallel" else 1))
    routes = MemoryRoutes(left := _placement(port, source))
    seconds = timed(partial(routes.move, _placement(port, target, throughput), REPORT_EVERY))
    # Only a benchmark may reopen a placement that was left.
    if throughput == math.inf:
        for slot in SLOTS:
            Slot(left, slot).change(lambda state: State(mode=Mode.OPEN, term=1))
    return seconds


def into_least_throughput(issues, ways):
    """Return each way's seconds, 429s, and units on the target and on the source.

    They run at once, each with containers of its own, since they mostly wait.
    """
    with CosmosStandIn() as standin, ThreadPoolExecutor(len(ways)) as pool:
        standin.resources.create_account(LOCAL_ACCOUNT, keys=[LOCAL_KEY])
        pairs = [(filled(standin.port, issues), _create(standin.port, 400)) for _ in ways]
        standin.log.clear()
        standin.throttles = True

        def served(container):
            return [each for each in list(standin.log) if f"/colls/{container}/docs" in each.path]

        def measure(how, pair):
            source, target = pair
            seconds = time_copy(standin.port, source, how, target, 400)
            units = (sum(each.charge for each in served(side)) for side in (target, source))
            return seconds, sum(each.status == 429 for each in served(target)), *units

        return list(pool.map(measure, ways, pairs))


def _copy(port, source, target, threads):
    """Copy a hundred items to a batch, with no verification and no writers to allow for."""
    old, new = map(_database(port).get_container_client, (source, target))
    parameters = [{"name": name, "value": value} for name, value in BOUNDS.items()]

    def copy_partition(scope):
        found = old.query_items(
            EVERYTHING, parameters=parameters, partition_key=scope, max_item_count=1000
        )
        for page in map(list, found.by_page()):
            for at in range(0, len(page), 100):
                batch = [("create", (item,)) for item in page[at : at + 100]]
                written.append(pool.submit(new.execute_item_batch, batch, scope))

    written = []
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(copy_partition, [f"{source}-{slot:02}" for slot in SLOTS]))
        for each in written:
            each.result()


@cache
def _database(port):
    client = CosmosClient(
        _endpoint(port), LOCAL_KEY, retry_throttle_total=1000, retry_throttle_backoff_max=600
    )
    return client.create_database_if_not_exists("bench")


def _create(port, throughput=10_000):
    policy = container_definition(shared=False)["indexingPolicy"]
    options = {"indexing_policy": policy, "offer_throughput": throughput}
    return _database(port).create_container(new_id(), PartitionKey("/scope"), **options).id


def _placement(port, name, throughput=math.inf):
    account = CosmosAccount(_endpoint(port), LOCAL_KEY)
    container = Container(account, "bench", name, False, throughput / 2, throughput=throughput)
    files = LocalFiles(Path("unused"))
    return CosmosPlacement(name, files, container=container, tenant="t", shared=False)


def _endpoint(port):
    return f"http://127.0.0.1:{port}/{LOCAL_ACCOUNT}/"
