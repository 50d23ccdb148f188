"""Child processes that are stopped, with their own children, when their block ends."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HOST = "127.0.0.1"
START_TIMEOUT, STOP_TIMEOUT = 180, 30

Process = subprocess.Popen[bytes]


class DidNotStart(Exception):
    pass


@contextmanager
def running(
    command: Sequence[object],
    *,
    log: Path,
    env: Mapping[str, str] | None = None,
    ready: Callable[[], bool] = lambda: True,
    stop_with: signal.Signals = signal.SIGTERM,
    user: str | None = None,
) -> Iterator[Process]:
    """Start a command with its output in `log`, and wait until `ready()`."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=env,
            start_new_session=True,
            user=user,
        )
    try:
        deadline = time.monotonic() + START_TIMEOUT
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                tail = log.read_text(errors="replace")[-2000:]
                raise DidNotStart(f"{command[0]} did not start. {log} ends:\n{tail}")
            time.sleep(0.05)
        yield process
    finally:
        process.send_signal(stop_with)
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOP_TIMEOUT)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def listening(*ports: int) -> bool:
    for port in ports:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)):
                return False
    return True
