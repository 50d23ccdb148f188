"""The local stand-ins for Azure that a profile needs."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from saas.local import CHECKOUT
from saas.local.services import PYTHON
from tenants.testing.azurite import azurite
from tenants.testing.processes import DidNotStart, running

PROFILES = ["embedded", "tables", "cosmos", "hybrid"]
# Only labels, so that there is a region to choose. The last few own accounts are in the second.
HOME, ABROAD, ACCOUNTS_ABROAD = "eastus", "westeurope", 6


@contextmanager
def local_stores(profile: str, data: Path) -> Iterator[dict[str, str]]:
    """Run them, and yield the environment variables that point Freehold at them."""
    keys: dict[str, Any] = {}
    with ExitStack() as stack:
        if profile != "embedded":
            accounts = stack.enter_context(azurite(data / "azurite"))
            for account in list(accounts.values())[-ACCOUNTS_ABROAD:]:
                account["region"] = ABROAD
            keys |= {"STORAGE_ACCOUNTS": accounts, "REGIONS": [HOME, ABROAD]}
        if profile in ("cosmos", "hybrid"):
            keys |= stack.enter_context(_azure(data / "azure", accounts["shared"]))
        yield {
            f"FREEHOLD_{key}": value if isinstance(value, str) else json.dumps(value)
            for key, value in keys.items()
        }


@contextmanager
def _azure(directory: Path, backing: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Run the test suite's stand-ins for Cosmos DB and the management API."""
    if not (CHECKOUT / "tests/standins").is_dir():
        raise DidNotStart(
            "This profile runs on the test suite's stand-ins, so it needs a checkout."
        )
    directory.mkdir(parents=True, exist_ok=True)
    settings = directory / "settings.json"
    settings.unlink(missing_ok=True)
    with running(
        [*PYTHON, "tests.standins.management", directory, json.dumps(backing)],
        log=directory / "standins.log",
        env={**os.environ, "PYTHONPATH": str(CHECKOUT)},
        ready=settings.exists,
    ):
        # They answer at once and never throttle.
        unhurried = {"AZURE_POLL_SECONDS": 0.05, "COSMOS_BACKGROUND_SHARE": 1000}
        yield json.loads(settings.read_text()) | unhurried
