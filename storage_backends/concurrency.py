"""Threads within one process: parallel store calls, context variables and fair locks."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from storage_backends.errors import Unavailable

T = TypeVar("T")
U = TypeVar("U")

THREADS = 32

# What may pause the thread in give_way(), for the sake of more urgent work.
scheduler: ContextVar[Callable[[], None] | None] = ContextVar("scheduler", default=None)


def give_way() -> None:
    """In a long computation, call this every millisecond or so, while holding no lock."""
    if pause := scheduler.get():
        pause()


def in_parallel(calls: Sequence[Callable[[], T]], *, when: bool = True) -> list[T]:
    """Run the calls in copies of the caller's context, and return their results in order.

    Every call has ended by the time this returns or raises.
    """
    if not when or len(calls) < 2:
        return [call() for call in calls]
    futures = [_executor().submit(copy_context().run, call) for call in calls[1:]]
    try:
        results = [calls[0]()]
        # Taking back the calls that no thread has started keeps nested use from deadlocking.
        for call, future in zip(calls[1:], futures, strict=True):
            results.append(call() if future.cancel() else future.result())
        return results
    finally:
        wait([future for future in futures if not future.cancel()])


def both(first: Callable[[], T], second: Callable[[], U], *, when: bool = True) -> tuple[T, U]:
    results: list[Any] = in_parallel([first, second], when=when)
    return results[0], results[1]


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Give a context variable this value for the length of the block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix="storage")


os.register_at_fork(after_in_child=_executor.cache_clear)


_guard = threading.Lock()
_queues: dict[Hashable, deque[threading.Event]] = {}


@contextmanager
def fair_lock(name: Hashable, deadline: float) -> Iterator[None]:
    """Hold a named lock, granted in order of arrival, which threading.Lock does not promise.

    Raises Unavailable at the time.monotonic() deadline.
    """
    mine = threading.Event()
    with _guard:
        queue = _queues.setdefault(name, deque())
        queue.append(mine)
        first = len(queue) == 1
    try:
        if not first and not mine.wait(deadline - time.monotonic()):
            raise Unavailable("Too many writers are waiting for the same data.")
        yield
    finally:
        with _guard:
            queue.remove(mine)
            if queue:
                queue[0].set()
            else:
                del _queues[name]
