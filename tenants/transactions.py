"""Catalog writes that have to outlast the Django transaction that the caller is in."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.db import connection, transaction

from storage_backends import Unavailable

T = TypeVar("T")

# Seconds to wait for a lock, which the caller's own transaction may be holding.
LOCK_TIMEOUT = 5.0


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
