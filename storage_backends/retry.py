"""Retries with jittered backoff, up to a timeout."""

import random
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from storage_backends.errors import ConditionFailed, ReplyLost, Throttled, Unavailable

T = TypeVar("T")

# How long one operation keeps trying before its request gets a 503.
TIMEOUT = 15.0
LONGEST_WAIT = 0.25
# How long a web request puts up with throttling, since it holds a thread meanwhile.
WEB_THROTTLE_TIMEOUT = 3.0

# Set in a web request, to the seconds for which each of its operations may be throttled.
throttle_timeout: ContextVar[float | None] = ContextVar("throttle_timeout", default=None)

# Worth retrying for a write that can tell whether an earlier attempt was applied.
UNANSWERED = (Throttled, ReplyLost)
# Worth retrying for a call that reads again before each conditional write.
RETRYABLE = (ConditionFailed, *UNANSWERED)


def with_retries(call: Callable[[], T], on: tuple[type[Exception], ...] = (Throttled,)) -> T:
    """Return the call's result, retrying after these errors. Raises Unavailable at the timeout."""
    backoff = Backoff()
    while True:
        try:
            return call()
        except on as error:
            backoff.wait(error)


def in_web_request() -> bool:
    return throttle_timeout.get() is not None


class Backoff:
    def __init__(self) -> None:
        self.deadline = time.monotonic() + TIMEOUT
        self._ceiling = 0.0

    def wait(self, cause: Exception) -> None:
        """Sleep with jitter, though not before the first retry. Raises Unavailable when late."""
        pause = random.uniform(0, self._ceiling)
        if isinstance(cause, Throttled):
            pause += cause.retry_after
            if (timeout := throttle_timeout.get()) is not None:
                self.deadline = min(self.deadline, time.monotonic() + timeout)
        if time.monotonic() + pause > self.deadline:
            raise Unavailable(f"Storage stayed busy or out of reach: {cause}") from cause
        time.sleep(pause)
        self._ceiling = min(LONGEST_WAIT, self._ceiling * 2 or 0.004)
