"""Request units for a day's mix, beside plain SDK code, and the same mix's Table Storage entities.

FREEHOLD_TEST_COSMOS_ENDPOINT and FREEHOLD_TEST_COSMOS_KEY name an emulator to use in place of the
stand-in.
"""

import os
import sys
from pathlib import Path

from benchmarks import mix
from benchmarks.report import row, table
from benchmarks.rig import Server
from tenants.testing.azurite import azurite
from tests.standins.cosmos import LOCAL_ACCOUNT, LOCAL_KEY, CosmosStandIn

COLUMNS = ("List", "Detail", "Create", "Close", "Mix", "Upkeep, a request", "Target")


def run(rig):
    def project(settings, **variables):
        server = Server(rig, DJANGO_SETTINGS_MODULE=settings, **variables)
        server.call("inside.units.set_up", str(rig.directory / settings), storage, cosmos)
        return server

    def measure(name, server, *call, target="", rounds=mix.ROUNDS):
        figures = server.call(
            *call, max(60, int(mix.ISSUES * rig.scale)), max(6, int(rounds * rig.scale))
        )
        row(name, *(f"{each:.1f}" for each in figures.values()), target)

    storage = rig.enter_context(azurite(rig.directory / "units-azurite", in_memory=True))
    if endpoint := os.environ.get("FREEHOLD_TEST_COSMOS_ENDPOINT"):
        key = os.environ["FREEHOLD_TEST_COSMOS_KEY"]
        cosmos = {"endpoint": endpoint, "key": key, "single_node": True}
    else:
        standin = rig.enter_context(CosmosStandIn())
        standin.resources.create_account(LOCAL_ACCOUNT, keys=[LOCAL_KEY])
        cosmos = {"endpoint": standin.endpoint(LOCAL_ACCOUNT), "key": LOCAL_KEY}
    tracker = project(
        "saas.settings", FREEHOLD_PROFILE="embedded", FREEHOLD_DATA=str(rig.directory / "units")
    )
    # A spawned process inherits the path.
    sys.path.append(str(Path(__file__).parents[1] / "examples" / "invoicing"))
    invoicing = project("config.settings", INVOICING_DATA=str(rig.directory / "invoicing"))

    through_api, plain = "inside.units.through_api", "inside.units.plain"
    table("Request units under Strong", *COLUMNS)
    measure("Tracker", tracker, through_api, "Tracker", "cosmos", 2, target="≤ 15, and ≤ plain")
    measure("Tracker, on eight processes", tracker, through_api, "Tracker", "cosmos", 8)
    measure("Tracker, with nothing cached", tracker, through_api, "Tracker", "cosmos", 10**4)
    measure("Plain SDK", tracker, plain, cosmos, False)
    measure("Plain SDK, with counts by status and label", tracker, plain, cosmos, True)
    measure("Invoicing example", invoicing, through_api, "Invoicing", "cosmos", 2, rounds=6)
    table("Table Storage entities", *COLUMNS)
    measure("Tracker", tracker, through_api, "Tracker", "tables", 2, target="≤ release 0.1.0")
