"""A circuit breaker for each endpoint, so that web requests fail fast on a store that is down."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from azure.core.exceptions import AzureError

from storage_backends.errors import Unavailable
from storage_backends.retry import in_web_request

# An endpoint is down once this many calls in a row have failed, over at least this many seconds.
FAILURES, FAILING_FOR = 5, 2.0
# Seconds between the calls that are then let through, to see whether it is back.
PROBE_EVERY = 1.0


class StoreDown(Unavailable):
    def __init__(self) -> None:
        super().__init__("This workspace's storage is not answering. Try again in a moment.")


@dataclass
class Breaker:
    """It takes no lock: a race costs one probe more, or one failure uncounted."""

    failures: int = 0
    failing_since: float = 0
    # Zero while the breaker is closed.
    next_probe: float = 0

    def call(self, send: Callable[[], Any]) -> Any:
        """Return the response. Raises StoreDown, having sent nothing, only in a web request."""
        started = time.monotonic()
        if self.next_probe and in_web_request():
            if started < self.next_probe:
                raise StoreDown
            self.next_probe = started + PROBE_EVERY
        try:
            response = send()
        except AzureError:
            self._fail(started)
            raise
        if response.status_code >= 500:
            self._fail(started)
        else:
            self.failures, self.next_probe = 0, 0
        return response

    def _fail(self, started: float) -> None:
        now = time.monotonic()
        if not self.failures:
            self.failing_since = started
        self.failures += 1
        if self.failures >= FAILURES and now - self.failing_since >= FAILING_FOR:
            self.next_probe = self.next_probe or now + PROBE_EVERY


def breaker_for(url: str) -> Breaker:
    return _breakers(urlsplit(url).netloc)


@lru_cache(4096)
def _breakers(host: str) -> Breaker:
    return Breaker()
