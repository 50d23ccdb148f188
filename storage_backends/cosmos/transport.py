"""The one place that sees every round trip: it meters each, and decides what the SDK may resend.

The SDK's options cannot turn off its resending of throttled calls, nor of a write that drew a 503
or half a reply. A resent commit that was applied the first time fails its own conditions. So such
failures are raised from here, underneath the retry policies, as errors that they do not catch.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

from azure.core.exceptions import AzureError
from azure.core.pipeline.transport import RequestsTransport
from azure.cosmos.exceptions import CosmosHttpResponseError

from storage_backends import calls
from storage_backends.breaker import breaker_for
from storage_backends.concurrency import setting
from storage_backends.cosmos import failures
from storage_backends.errors import Throttled
from storage_backends.transport import transport_for

# Enough for the SDK to try other regions, or to find a container that was restored.
ATTEMPTS = 3


@dataclass(slots=True)
class _Operation:
    name: str
    writes: int
    failed_attempts: int = 0
    # Whether the store has run the commit, whatever the SDK goes on to make of its reply.
    delivered: bool = False


_current: ContextVar[_Operation | None] = ContextVar("cosmos_operation", default=None)


@contextmanager
def operation(name: str, writes: int = 0) -> Iterator[None]:
    """Report this block's round trips under `name`, and raise its failures as storage errors."""
    current = _Operation(name, writes)
    try:
        with setting(_current, current):
            yield
    except AzureError as error:
        raise failures.translate(error, writing=current.delivered) from error


class CosmosTransport(RequestsTransport):  # type: ignore[misc]  # azure-core exports it untyped
    """Outside an `operation` block, failures and retries are the SDK's own."""

    def __init__(self, endpoint: str, ca_file: str) -> None:
        self._ca_file = ca_file
        pool = transport_for(endpoint, ca_file=ca_file)
        assert pool.session
        # The account names an endpoint for each of its regions, and calls go to those.
        pool.session.mount("https://", pool.session.get_adapter(endpoint))
        super().__init__(session=pool.session, connection_verify=pool.connection_config.verify)

    def send(self, request: Any, **options: Any) -> Any:
        # The SDK says True, or on loopback False. Either would override the certificates named.
        if options.get("connection_verify") or self._ca_file:
            options.pop("connection_verify", None)
        # The SDK ends each URL with a slash that the REST API does not have. Emulators refuse it.
        request = copy(request)
        request.url = request.url.removesuffix("/")
        current = _current.get()
        if current is None:
            return self._exchange(request, options)

        # A cold client reads its account and container on the way to the items.
        name = current.name if "x-ms-documentdb-partitionkey" in request.headers else "metadata"
        started, response = time.perf_counter(), None
        try:
            response = self._exchange(request, options)
        except AzureError as error:
            _stop_unless_reroutable(current, name, error)
            raise
        finally:
            calls.report(_call(name, current, request, response, time.perf_counter() - started))
        if response.status_code >= 400:
            refusal = CosmosHttpResponseError(None, response.text(), response)  # type: ignore[no-untyped-call]
            point_read = name == "get" and request.method == "GET"
            if not (point_read and refusal.status_code == 404 and not refusal.sub_status):
                _stop_unless_reroutable(current, name, refusal)
        elif name == "commit":
            current.delivered = True
        return response

    def _exchange(self, request: Any, options: dict[str, Any]) -> Any:
        response = breaker_for(request.url).call(partial(super().send, request, **options))
        # The SDK adds these to its client's latest reply, which another thread may be copying.
        # A dict cannot grow under that thread if they are there already.
        for name in ("x-ms-throttle-retry-count", "x-ms-throttle-retry-wait-time-ms"):
            response.headers.setdefault(name, "0")
        return response


def _stop_unless_reroutable(current: _Operation, name: str, error: AzureError) -> None:
    """Raise, unless nothing was applied and the SDK may know a better endpoint to try."""
    failure = failures.translate(error, writing=name == "commit")
    status = getattr(error, "status_code", None)
    reroutable = (isinstance(failure, Throttled) and status not in (404, 410, 429, 449)) or (
        getattr(error, "sub_status", None) == failures.CONTAINER_REPLACED
    )
    current.failed_attempts += 1
    if not reroutable or current.failed_attempts >= ATTEMPTS:
        raise failure from error


def _call(
    name: str, current: _Operation, request: Any, response: Any, seconds: float
) -> calls.Call:
    # Cosmos DB logs a request under the activity id that the client gave it.
    call = calls.Call("cosmos", name, seconds, request_id=request.headers["x-ms-activity-id"])
    if response is None:
        return call._replace(status=0)
    status, entities = response.status_code, 0
    if status == 207:
        # A batch that failed. The operations that were not at fault say 424.
        statuses = (result["statusCode"] for result in json.loads(response.body()))
        status = next((code for code in statuses if code >= 400 and code != 424), status)
    elif status == 200 and name != "metadata":
        entities = current.writes or int(response.headers.get("x-ms-item-count", 1))
    charge = float(response.headers.get("x-ms-request-charge", 0))
    return call._replace(status=status, entities=entities, request_units=charge)
