"""Live moves: the write pause on each engine, and a move on Cosmos DB beside plain SDK copies."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from urllib.parse import urlsplit

from benchmarks import data
from benchmarks.report import duration, in_turns, percentile, ratio, row, table
from benchmarks.rig import Caller
from saas.local.services import PYTHON
from tenants.testing.azurite import azurite
from tenants.testing.processes import HOST, free_ports, listening, running
from tests.standins.cosmos import LOCAL_ACCOUNT, LOCAL_KEY

_COSMOS = {"throughput": {"mode": "autoscale", "units": 4000}}
# Each engine's shared tier and dedicated one, between which a tenant moves back and forth.
TIERS = {
    "sqlite": ({"isolation": "shared_file"}, {"isolation": "file"}),
    "cosmos": ({"isolation": "partition_key", **_COSMOS}, {"isolation": "container", **_COSMOS}),
    "tables": ({"isolation": "shared_table"}, {"isolation": "table"}),
}
COPIES = {
    "move": "Verified move",
    "sequential": "Sequential SDK copy",
    "parallel": "Parallel SDK copy",
}


def run(rig):
    def start(module, *arguments):
        [port] = free_ports(1)
        command = [*PYTHON, module, *arguments, "--port", port]
        log = rig.directory / "stores.log"
        rig.enter_context(running(command, log=log, ready=partial(listening, port)))
        return port

    def delayed(port, seconds):
        return start("tests.end_to_end.faults.proxy", port, "--latency", seconds)

    storage = rig.enter_context(azurite(rig.directory / "azurite", in_memory=True))["shared"]
    tables, cosmos = urlsplit(storage["table_url"]).port, start("tests.standins.cosmos")
    storage["table_url"] = storage["table_url"].replace(f":{tables}", f":{delayed(tables, 0.01)}")
    endpoint = f"http://{HOST}:{delayed(cosmos, 0.01)}/{LOCAL_ACCOUNT}/"
    tiers = [
        {"name": f"{engine}-{number}", "engine": engine, **options}
        for engine, pair in TIERS.items()
        for number, options in enumerate(pair)
    ]
    server = rig.new_freehold(
        LOG_LEVEL="WARNING",
        FREEHOLD_TIERS=json.dumps(tiers),
        FREEHOLD_TIER_OPTIONS="{}",
        FREEHOLD_STORAGE_ACCOUNTS=json.dumps({"shared": storage}),
        FREEHOLD_COSMOS_ACCOUNTS=json.dumps({"shared": {"endpoint": endpoint, "key": LOCAL_KEY}}),
        # This stand-in has no limit to keep under.
        FREEHOLD_COSMOS_BACKGROUND_SHARE="1000",
    )

    table("Write pause under four writers", "Pauses", "Median", "p95", "Target")
    for engine in TIERS:
        pauses = _pauses(server, engine, moves=max(1, round(4 * rig.scale)))
        figures = (duration(percentile(pauses, which)) for which in (50, 95))
        if engine == "sqlite":
            row(engine, len(pauses), *figures, "≤ 10 ms")
        else:
            row(f"{engine}, 10 ms a round trip", len(pauses), *figures, "≤ 60 ms")

    call, count = server.call, rig.size(2000)
    source, slow = call("inside.cosmos.filled", cosmos, count), delayed(cosmos, 0.05)
    measures = (partial(call, "inside.cosmos.time_copy", slow, source, how) for how in COPIES)
    times = in_turns(*measures, rounds=2)
    table(f"{count:,} issues at 50 ms a round trip", "Time", "Over the move's", "Target")
    for name, each, target in zip(COPIES.values(), times, ("", "≥ 2", ""), strict=True):
        row(name, duration(sum(each) / len(each)), ratio(times[0], each), target)

    count = rig.size(500)
    costs = call("inside.cosmos.into_least_throughput", count, list(COPIES))
    columns = ("Time", "429s", "Request units, target", "Request units, source", "Target")
    table(f"{count:,} issues into 400 RU/s", *columns)
    targets = ("almost no 429s, and ≤ 1.5 times a copy's units", "", "")
    for name, (seconds, *counts), target in zip(COPIES.values(), costs, targets, strict=True):
        row(name, duration(seconds), *(f"{each:,.0f}" for each in counts), target)


def _pauses(server, engine, moves):
    """The worker moves a tenant, while the web processes edit an issue in each of its projects."""
    tenant = server.call(
        "inside.catalog.add_filled_tenant", engine, 40, f"{engine}-0", data.PROJECTS
    )
    stop, pauses = threading.Event(), []

    def edit(number, project):
        caller = Caller(server.port, **tenant)
        for priority in cycle(data.PRIORITIES):
            caller.patch(f"api/v1/projects/{project}/issues/{number}", priority=priority)
            if stop.wait(0.02):
                break

    with ThreadPoolExecutor(len(data.PROJECTS)) as clients:
        writers = [clients.submit(edit, *each) for each in enumerate(data.PROJECTS, 1)]
        try:
            for tier in islice(cycle([f"{engine}-1", f"{engine}-0"]), moves):
                pauses += server.call("inside.moves.move_by_worker", engine, tier, False)[1]
        finally:
            stop.set()
        for writer in writers:
            writer.result()
    return pauses
