"""Show the catalog that long work is still alive."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, connection


@contextmanager
def beating(seconds: float, beat: Callable[[], object]) -> Iterator[None]:
    """Run a catalog update every so many seconds, on another thread, while this block runs."""
    done = threading.Event()

    def keep_beating() -> None:
        while not done.wait(seconds):
            with suppress(DatabaseError):
                beat()
            connection.close()

    threading.Thread(target=keep_beating, name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        done.set()
