"""Table Storage and Cosmos DB beside plain SDK code, on local servers behind a delaying proxy."""

from functools import partial

from benchmarks.report import compare, duration, percentile, row, table
from saas.local.services import PYTHON
from tenants.testing.azurite import azurite
from tenants.testing.processes import free_ports, listening, running

ENGINES = ("tables", "cosmos")


def run(rig):
    def start(module, *arguments):
        [port] = free_ports(1)
        command = [*PYTHON, module, *arguments, "--port", port]
        rig.enter_context(
            running(command, log=rig.directory / "azure.log", ready=partial(listening, port))
        )
        return port

    def call(name, engine, latency, *arguments):
        return rig.freehold.call(f"inside.azure.{name}", engine, ports[engine, latency], *arguments)

    account = rig.enter_context(azurite(rig.directory / "azurite", in_memory=True))["shared"]
    ports = {
        ("tables", 0): int(account["table_url"].split(":")[2].partition("/")[0]),
        ("cosmos", 0): start("tests.standins.cosmos"),
    }
    for engine in ENGINES:
        for latency in (10, 50):
            proxy = ("tests.end_to_end.faults.proxy", ports[engine, 0], "--latency", latency / 1000)
            ports[engine, latency] = start(*proxy)

    table("Write pause at 10 ms a round trip", "Median", "p95", "Target")
    for engine in ENGINES:
        pauses = [pause for _ in range(8) for pause in call("pauses", engine, 10)]
        row(engine, *(duration(percentile(pauses, which)) for which in (50, 95)), "≤ 125 ms")

    columns = ("Verified move", "SDK copy", "Ratio", "Target", "The move with no delay")
    table("At 50 ms a round trip", *columns)
    # Azurite slows down as a table grows.
    for engine, count, projects in (
        ("tables", 1000, 1),
        ("tables", 1000, 8),
        ("cosmos", 2000, 1),
        ("cosmos", 20_000, 1),
        ("cosmos", 20_000, 8),
    ):
        call("prepare_copies", engine, 0, count := rig.size(count), projects)
        ours, theirs = (partial(call, job, engine, 50) for job in ("time_move", "time_copy"))
        name = f"{engine}, {count:,} issues in {'one project' if projects == 1 else projects}"
        compare(name, ours, theirs, "≥ 2", duration(call("time_move", engine, 0)), rounds=2)

    table("Client CPU", "Freehold", "Plain SDK", "Ratio", "Target")
    ours, theirs = (partial(call, "time_page", "tables", 0, plain) for plain in (False, True))
    compare("tables, a page of 100", ours, theirs, "≥ 2")

    columns = ("Sequential round trips", "Calls", "Entities", "Request units", "Client CPU")
    table("Action: Freehold / plain SDK", *columns)
    for engine in ENGINES:
        for name, costs in call("costs", engine, 10).items():
            row(f"{engine}, {name}", *(f"{a} / {b}" for a, b in zip(*costs, strict=True)))
