"""Back-pressure both ways: background work rests for users, and writers that outrun it wait."""

import time
from collections.abc import Callable
from threading import Lock

from storage_backends import calls

# Seconds that each commit waits while writers outrun a move or an export. The delay doubles up
# to a cap and lapses by itself, so a dead worker leaves nobody slow.
FIRST_DELAY, LONGEST_DELAY, DELAY_LASTS = 0.005, 0.5, 5.0


def next_write_delay(previous: float) -> float:
    return min(max(2 * previous, FIRST_DELAY), LONGEST_DELAY)


class Pacer:
    """A rate limiter for one placement's background calls. By default it never rests."""

    def __init__(
        self,
        cost: Callable[[calls.Call], float] = lambda call: 0.0,
        *,
        shared: bool = False,
        single_writer: bool = False,
        filling: "Pacer | None" = None,
    ) -> None:
        """`cost` returns the seconds of the background allowance that a call has used."""
        # Whether other tenants draw on the same capacity, so that even a move's target is paced.
        self.shared = shared
        # Whether one writer uses up the capacity, so that more at once would only be throttled.
        self.single_writer = single_writer
        # A larger allowance, for a move's target that no other tenant uses.
        self.filling = filling
        self._cost = cost
        self._lock = Lock()
        self._paid_at = 0.0

    def charge(self, call: calls.Call) -> None:
        if self.filling:
            self.filling.charge(call)
        if calls.is_background():
            with self._lock:
                started = time.monotonic() - call.seconds
                self._paid_at = max(self._paid_at, started) + self._cost(call)

    def owed(self) -> float:
        """Return the seconds until the calls made so far are within the allowance."""
        return max(0.0, self._paid_at - time.monotonic())

    def rest(self) -> None:
        """Sleep for the time owed, unless a user is waiting for the current work."""
        if calls.is_background():
            time.sleep(self.owed())
