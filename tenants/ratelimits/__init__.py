"""Rate limits that hold across processes: in Redis, or without it in a file on this machine."""

import logging
import math
import os
import time
from datetime import timedelta
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from django.utils import timezone
from django.utils.timesince import timeuntil
from limits import RateLimitItemPerSecond
from limits.errors import StorageError
from limits.storage import RedisStorage, SlidingWindowCounterSupport

from tenants.conf import Core, Section
from tenants.errors import Refused
from tenants.ratelimits.sqlite import SQLiteStorage

logger = logging.getLogger(__name__)

# Seconds to wait for Redis, and to leave it alone after it has failed.
TIMEOUT, REST = 0.25, 5.0
# Redis counts time in whole milliseconds.
ROUNDING = 0.002


class LimitSettings(Section):
    # Where processes share their counts. Without it they share a file in the data directory.
    redis_url: str = ""


class RateLimited(Refused):
    status = 429

    def __init__(self, what: str, wait: float) -> None:
        self.retry_after = math.ceil(wait)
        now = timezone.now()
        later = timeuntil(now + timedelta(minutes=math.ceil(wait / 60)), now)
        super().__init__(f"Too many {what} for now. Try again in {later}.")


class RateLimit(NamedTuple):
    """At most `amount` in any `seconds`, all at once if need be. Refused hits are not counted."""

    name: str
    amount: int
    seconds: int

    def hit(self, key: str, cost: int = 1) -> float:
        """Return 0 and count the hit if there is room, or else the seconds until there is."""
        return _limiter(LimitSettings.get().redis_url, Core.get().data).hit(self, key, cost)

    def charge(self, key: str, cost: int) -> None:
        """Count what has been used already, whether or not there is room."""
        _limiter(LimitSettings.get().redis_url, Core.get().data).hit(self, key, cost, force=True)

    def spend(self, key: str, cost: int = 1) -> None:
        """Count the hit, or raise RateLimited, which shows `name` as a plural noun."""
        if wait := self.hit(key, cost):
            raise RateLimited(self.name, wait)


class Limiter:
    """Counts in sliding windows, and per process while Redis is down.

    A fixed window would admit a whole burst each time it turned.
    """

    def __init__(self, redis_url: str, data: Path) -> None:
        self._shared = _redis(redis_url) if redis_url else SQLiteStorage(data / "limits-1.sqlite3")
        self._alone = SQLiteStorage(None)
        self._resting_until = 0.0

    def hit(self, limit: RateLimit, key: str, cost: int, force: bool = False) -> float:
        if time.monotonic() >= self._resting_until:
            try:
                return _hit(self._shared, limit, key, cost, force)
            except StorageError as error:
                self._resting_until = time.monotonic() + REST
                logger.warning("Rate limits are per process for now: %s", error.storage_error)
        return _hit(self._alone, limit, key, cost, force)


def _hit(
    window: SlidingWindowCounterSupport, limit: RateLimit, key: str, cost: int, force: bool
) -> float:
    name = RateLimitItemPerSecond(limit.amount, limit.seconds, limit.name).key_for(key)
    if window.acquire_sliding_window_entry(
        name, 10**9 if force else limit.amount, limit.seconds, cost
    ):
        return 0
    # Not the library's reset time: that is when the count next drops, whatever the cost, and it
    # is zero at the instant that a window opens.
    previous, previous_ttl, current, current_ttl = window.get_sliding_window(name, limit.seconds)
    # A window's count fades to nothing over the last `seconds` of its life.
    room = limit.amount - cost + 1
    if room <= 0:
        return limit.seconds
    if current >= room:
        wait = current_ttl - limit.seconds * room / current
    else:
        wait = previous_ttl - limit.seconds * (room - current) / max(previous, 1)
    return max(wait + ROUNDING, limit.seconds / limit.amount)


def _redis(url: str) -> RedisStorage:
    # Optional, so loaded late. `limits` would not wait for another thread's import to finish.
    import_module("redis")
    return RedisStorage(
        url, wrap_exceptions=True, socket_timeout=TIMEOUT, socket_connect_timeout=TIMEOUT
    )


_limiter = cache(Limiter)
os.register_at_fork(after_in_child=_limiter.cache_clear)
