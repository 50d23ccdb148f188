"""Catalog statements from where the ORM's defaults fail: a coroutine, or a caller's transaction."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from typing import ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from storage_backends import Unavailable

P = ParamSpec("P")
T = TypeVar("T")

# Seconds to wait for a lock, which the caller's own transaction may be holding.
LOCK_TIMEOUT = 5.0

# The connection on which the active tenant was read.
entered_on: ContextVar[BaseDatabaseWrapper | None] = ContextVar("entered_on", default=None)


def async_safe(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function that uses the ORM callable from a coroutine. It blocks, as store calls do."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        bound = partial(function, *args, **kwargs)
        # A thread of gather() has no connection of its own, and nothing would close one.
        if not _in_event_loop() and entered_on.get() in (None, connections[DEFAULT_DB_ALIAS]):
            return bound()
        # Not the request's thread, which may itself be waiting for this loop.
        with ThreadPoolExecutor(1, "catalog") as thread:
            return thread.submit(copy_context().run, _with_connection, bound).result()

    return call


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _with_connection(call: Callable[[], T]) -> T:
    shared = entered_on.get()
    if not (shared and shared.in_atomic_block):
        try:
            return call()
        finally:
            connections.close_all()
    # Inside a transaction, such as a TestCase's, no other connection would see the tenant.
    connections[DEFAULT_DB_ALIAS] = shared
    shared.inc_thread_sharing()
    try:
        return call()
    finally:
        shared.dec_thread_sharing()


def in_transaction() -> bool:
    """Say whether the caller could yet undo a catalog write. A TestCase's own does not count."""
    if not connection.in_atomic_block:
        return not transaction.get_autocommit()
    try:
        # Django refuses a durable block inside any other but those of TestCase.
        with transaction.atomic(durable=True, savepoint=False):
            return False
    except RuntimeError:
        return True


def on_own_connection(write: Callable[[], T]) -> T:
    """Run a catalog write in autocommit. Raises Unavailable if it is kept waiting."""

    def run() -> T:
        try:
            return write()
        finally:
            connection.close()

    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(run).result(LOCK_TIMEOUT)
    except TimeoutError:
        raise Unavailable("The catalog is busy, so nothing was written. Try again.") from None
    finally:
        thread.shutdown(wait=False)
