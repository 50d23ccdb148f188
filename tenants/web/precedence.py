"""Which of a process's threads should run first, and how the others wait for them."""

import threading
import time
from math import inf

# Seconds for which a thread has precedence, which is also the longest that another waits for it.
LASTS = 0.02
# Seconds that a thread runs between waits, and after the longest, so that it is never starved.
TURN, LONG_TURN = 0.0004, 0.002
# After this many idle seconds, the threads that have precedence are taken to be blocked.
IDLE = 0.0025
# A costly computation waits for another by sleeping this long, at most this many times.
QUEUE_POLL, QUEUE_POLLS = 0.03, 8

# By thread: what is set when it gives its precedence up, and when that lapses.
_holders: dict[int, tuple[threading.Event, float]] = {}
# The thread whose costly computation last had a turn, and when.
_computing = 0, -inf


def take() -> None:
    _holders[threading.get_ident()] = threading.Event(), time.monotonic() + LASTS


def drop() -> None:
    if own := _holders.pop(threading.get_ident(), None):
        own[0].set()


def wait() -> float:
    """Let the threads that have precedence run, and return the length of this one's next turn."""
    stop = time.monotonic() + LASTS
    while first := next(iter(list(_holders.items())), None):
        thread, (dropped, lapses) = first
        if time.monotonic() > stop:
            return LONG_TURN
        if time.monotonic() > lapses:
            _holders.pop(thread, None)
        elif _is_idle_for(IDLE, dropped):
            # It is waiting for a store, or for a lock that this thread holds.
            break
    return TURN


def let_in() -> None:
    """Nap, since a request that has only just arrived may be waiting for this very core."""
    if not _holders and not _is_idle_for(TURN / 4, threading.Event()):
        time.sleep(TURN)


def queue() -> None:
    """Run costly computations one at a time, or their turns together would fill the process.

    A lock would not do, since its holder may be waiting for a store or a slow client.
    """
    global _computing
    for _ in range(QUEUE_POLLS):
        thread, since = _computing
        if thread == threading.get_ident() or time.monotonic() - since > QUEUE_POLL:
            break
        time.sleep(QUEUE_POLL)
    _computing = threading.get_ident(), time.monotonic()


def _is_idle_for(seconds: float, unless: threading.Event) -> bool:
    """Sleep, and say whether the process's other threads did next to nothing meanwhile."""
    before = time.process_time() - time.thread_time()
    if unless.wait(seconds):
        return False
    return time.process_time() - time.thread_time() - before < seconds / 5
