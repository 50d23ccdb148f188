"""HTTP settings that every Azure client shares."""

import time
from functools import partial
from typing import Any

import requests
from azure.core.pipeline.transport import RequestsTransport
from requests.adapters import HTTPAdapter

from storage_backends import calls
from storage_backends.breaker import breaker_for
from storage_backends.concurrency import THREADS

# The SDKs' own defaults run to minutes, far longer than a request may wait.
CONNECT_TIMEOUT, READ_TIMEOUT = 3, 6


def transport_for(
    url: str, *, read_timeout: float = READ_TIMEOUT, ca_file: str = "", metered_as: str = ""
) -> RequestsTransport:
    """Return a connection pool for one endpoint. It must not cross a fork.

    With `metered_as`, each round trip is reported under that name, for SDKs that no engine wraps.
    """
    session = requests.Session()
    # Looking up proxies in the environment costs a quarter of a small call, so it is done once.
    environment = session.merge_environment_settings(url, {}, None, None, None)
    session.trust_env = False
    session.proxies = dict(environment["proxies"])
    session.mount(url, HTTPAdapter(pool_maxsize=2 * THREADS))
    return _Transport(
        metered_as,
        session=session,
        session_owner=False,
        connection_verify=ca_file or environment["verify"],
        connection_timeout=CONNECT_TIMEOUT,
        read_timeout=read_timeout,
    )


class _Transport(RequestsTransport):  # type: ignore[misc]  # azure-core exports it untyped
    def __init__(self, metered_as: str, **options: Any) -> None:
        super().__init__(**options)
        self._metered_as = metered_as

    def send(self, request: Any, **options: Any) -> Any:
        started, status = time.perf_counter(), 0
        try:
            response = breaker_for(request.url).call(partial(super().send, request, **options))
            status = response.status_code
            return response
        finally:
            if self._metered_as:
                seconds = time.perf_counter() - started
                call = calls.Call(self._metered_as, request.method.lower(), seconds, status=status)
                request_id = request.headers.get("x-ms-client-request-id", "")
                calls.report(call._replace(request_id=request_id))
