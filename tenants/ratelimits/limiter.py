"""The `limits` library's sliding window, which goes on counting alone while Redis is down.

That strategy frees room evenly. A fixed window would admit a whole burst each time it turned.
"""

import logging
import time
from pathlib import Path

from limits import RateLimitItemPerSecond
from limits.errors import StorageError
from limits.storage import RedisStorage, SlidingWindowCounterSupport

from tenants.ratelimits import RateLimit
from tenants.ratelimits.sqlite import SQLiteStorage

logger = logging.getLogger(__name__)

# Seconds to wait for Redis, and to leave it alone after it has failed.
TIMEOUT, REST = 0.25, 5.0
# Redis counts time in whole milliseconds.
ROUNDING = 0.002


class Limiter:
    def __init__(self, redis_url: str, data: Path) -> None:
        self._shared = _redis(redis_url) if redis_url else _file(data)
        self._alone = SQLiteStorage(None)
        self._resting_until = 0.0

    def hit(self, limit: RateLimit, key: str, cost: int) -> float:
        if time.monotonic() >= self._resting_until:
            try:
                return _hit(self._shared, limit, key, cost)
            except StorageError as error:
                self._resting_until = time.monotonic() + REST
                logger.warning("Rate limits are per process for now: %s", error.storage_error)
        return _hit(self._alone, limit, key, cost)


def _hit(window: SlidingWindowCounterSupport, limit: RateLimit, key: str, cost: int) -> float:
    name = RateLimitItemPerSecond(limit.amount, limit.seconds, limit.name).key_for(key)
    if window.acquire_sliding_window_entry(name, limit.amount, limit.seconds, cost):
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
    return RedisStorage(
        url, wrap_exceptions=True, socket_timeout=TIMEOUT, socket_connect_timeout=TIMEOUT
    )


def _file(data: Path) -> SQLiteStorage:
    return SQLiteStorage(data / "limits-1.sqlite3")
