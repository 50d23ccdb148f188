"""Azurite, Microsoft's emulator of Table and Blob Storage, with a fixed set of accounts."""

import base64
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tenants.testing.processes import HOST, DidNotStart, free_ports, listening, running

# Each with its workload. The dedicated ones wait to be given to one tenant each.
ACCOUNTS = {"shared": "shared", "premium": "premium"} | {
    f"dedicated{number}": "dedicated" for number in range(1, 33)
}
KEY = base64.b64encode(b"Azurite listens on loopback only").decode()
_INSTALLED_BY_SCRIPTS = Path(__file__).parents[2] / ".tools/node_modules/.bin"


def find_azurite() -> str | None:
    return shutil.which("azurite", path=_INSTALLED_BY_SCRIPTS) or shutil.which("azurite")


@contextmanager
def azurite(directory: Path, *, in_memory: bool = False) -> Iterator[dict[str, dict[str, str]]]:
    """Run Azurite, and yield each account's endpoints and key by the account's name."""
    program = find_azurite()
    if program is None:
        raise DidNotStart("Azurite is missing. Install Node.js, then run: npm install -g azurite")
    directory.mkdir(parents=True, exist_ok=True)
    blob, queue, table = free_ports(3)
    command: list[object] = [program, "--disableTelemetry", "--silent", "--skipApiVersionCheck"]
    command += ["--inMemoryPersistence"] if in_memory else ["--location", directory]
    for service, port in {"blob": blob, "queue": queue, "table": table}.items():
        command += [f"--{service}Host", HOST, f"--{service}Port", port]
    with running(
        command,
        log=directory / "azurite.log",
        env={**os.environ, "AZURITE_ACCOUNTS": ";".join(f"{name}:{KEY}" for name in ACCOUNTS)},
        ready=lambda: listening(blob, table),
    ):
        yield {
            name: {
                "table_url": f"http://{HOST}:{table}/{name}",
                "blob_url": f"http://{HOST}:{blob}/{name}",
                "key": KEY,
                "workload": workload,
            }
            for name, workload in ACCOUNTS.items()
        }
