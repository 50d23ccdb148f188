"""The stand-in as a loopback server."""

import math
import time
from collections import deque
from pathlib import Path
from threading import Thread
from typing import NamedTuple, Self

from tests.standins.cosmos.faults import Fault, Faults
from tests.standins.cosmos.gateway import Gateway
from tests.standins.cosmos.listener import Listener
from tests.standins.cosmos.resources import Resources
from tests.standins.cosmos.store import Store
from tests.standins.cosmos.wire import Reply, Request


class Served(NamedTuple):
    account: str
    kind: str
    method: str
    path: str
    headers: dict[str, str]
    size: int
    status: int
    charge: float


class CosmosStandIn:
    def __init__(self, port: int = 0, data: Path | None = None) -> None:
        self._store = Store(data)
        self.resources = Resources(self._store)
        self.faults = Faults()
        self.request_units = 0.0
        self.log: deque[Served] = deque(maxlen=10_000)
        self.latency = 0.0
        # Whether a container with throughput of its own answers 429 once that is used up.
        self.throttles = False
        self._paid_at: dict[str, float] = {}
        self._gateway = Gateway(self._store, self.resources, self.faults)
        self._listener = Listener(port, self._serve)
        self.port = self._listener.server_address[1]

    def endpoint(self, account: str, *, tls: bool = False) -> str:
        return f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/{account}/"

    def __enter__(self) -> Self:
        Thread(target=self._listener.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.stop()
        with self._store.lock:
            self._store.db.close()

    def _serve(self, request: Request) -> Reply:
        if self.latency:
            time.sleep(self.latency)
        with self._store.lock:
            reply = self._within_throughput(request)
            reply.charge = round(reply.charge, 2)
            self.request_units += reply.charge
            self.log.append(
                Served(
                    request.account,
                    request.kind,
                    request.method,
                    "/" + "/".join(request.path),
                    request.headers,
                    len(request.body),
                    reply.status,
                    reply.charge,
                )
            )
        return reply

    def _within_throughput(self, request: Request) -> Reply:
        """Admit a request while any of a second's units are left, and charge it afterwards."""
        if not self.throttles or request.kind == "metadata":
            return self._gateway.serve(request)
        container = self.resources.container(request.account, request.path[1], request.path[3])
        if not container.throughput:
            return self._gateway.serve(request)
        now = time.monotonic()
        paid_at = max(self._paid_at.get(container.rid, 0), now - 1)
        if paid_at > now:
            wait = math.ceil(1000 * (paid_at - now))
            return Fault(429, substatus=3200, retry_after_ms=wait).spoil(Reply(429))
        reply = self._gateway.serve(request)
        self._paid_at[container.rid] = paid_at + reply.charge / container.throughput.units
        return reply
