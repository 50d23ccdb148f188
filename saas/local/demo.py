"""`manage.py demo`: migrate, seed, and run everything on loopback until told to stop."""

import fcntl
import json
import os
import secrets
import signal
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

from saas.local import CHECKOUT, DEMO_FILE, default_data_directory, services
from saas.local.stores import PROFILES, local_stores
from tenants.testing.processes import HOST, DidNotStart, Process, listening, running


def run_demo(arguments: list[str]) -> None:
    parser = ArgumentParser(prog="freehold demo", description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--data", type=Path, default=default_data_directory(), metavar="DIR")
    parser.add_argument("--profile", choices=PROFILES, help="default: the data's, or embedded")
    options = parser.parse_args(arguments)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            try:
                _watch(_start(stack, options.data.resolve(), options.port, options.profile))
            finally:
                # A second signal must not cut the stopping short and leave processes behind.
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    signal.signal(number, signal.SIG_IGN)
    except DidNotStart as error:
        sys.exit(str(error))


def _start(stack: ExitStack, data: Path, port: int, profile: str | None) -> dict[Path, Process]:
    (data / "logs").mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(
            stack.enter_context((data / "demo.lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB
        )
    except BlockingIOError:
        raise DidNotStart(f"A demo is already running from {data}.") from None
    if listening(port):
        raise DidNotStart(f"Port {port} is in use. Choose another with --port.")

    variables = _variables(data, port, profile)
    variables |= stack.enter_context(local_stores(variables["FREEHOLD_PROFILE"], data))
    (data / DEMO_FILE).touch(0o600)
    (data / DEMO_FILE).write_text(json.dumps(variables, indent=2))
    # Given outright, so that a DATABASE_URL meant for something else is never migrated or seeded.
    env = {**services.ENVIRONMENT, **os.environ, **variables}
    env |= {"FREEHOLD_DATA": str(data), "PYTHONPATH": str(CHECKOUT)}

    processes = {}

    def start(name: str, command: list[str], ready: Callable[[], bool] = lambda: True) -> None:
        log = data / f"logs/{name}.log"
        processes[log] = stack.enter_context(running(command, log=log, env=env, ready=ready))

    # First, since seeding a workspace can wait for the worker to provision it.
    start("worker", services.worker())
    with running([*services.MANAGE, "seed_demo"], log=data / "logs/seed.log", env=env) as seeding:
        if seeding.wait():
            raise DidNotStart((data / "logs/seed.log").read_text())
    start("scheduler", services.scheduler())
    start("web", services.web(port), ready=lambda: is_ready(port))
    logins = (data / "logins.txt").read_text()
    print(
        f"Freehold is running at http://localhost:{port}/\n\n{logins}\n"
        f"Data, logs and sent mail are in {data}. Ctrl-C stops it.",
        flush=True,
    )
    return processes


def _variables(data: Path, port: int, profile: str | None) -> dict[str, str]:
    path = data / DEMO_FILE
    earlier = json.loads(path.read_text()) if path.exists() else {}
    its_profile = earlier.get("FREEHOLD_PROFILE", profile or "embedded")
    if profile not in (None, its_profile):
        raise DidNotStart(f"{data} holds a demo on the {its_profile} profile. Pass another --data.")
    return {
        "FREEHOLD_DEMO": "true",
        "FREEHOLD_CONSOLE_SECOND_FACTOR": "false",
        "FREEHOLD_PROFILE": its_profile,
        "FREEHOLD_SITE_URL": f"http://localhost:{port}",
        "FREEHOLD_RETENTION": "300",
        "SECRET_KEY": earlier.get("SECRET_KEY", f"demo-{secrets.token_urlsafe(48)}"),
        "DATABASE_URL": f"sqlite:///{quote(str(data))}/catalog.sqlite3",
        "EMAIL_URL": f"filemail:///{quote(str(data))}/mail",
        "REDIS_URL": "",
    }


def is_ready(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=30)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


def _watch(processes: dict[Path, Process]) -> None:
    while True:
        for log, process in processes.items():
            if process.poll() is not None:
                raise DidNotStart(f"The {log.stem} process ended. See {log}.")
        time.sleep(0.2)
