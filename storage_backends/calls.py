"""Report the cost of each store call to listeners, and mark calls as background work."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import NamedTuple

from storage_backends.concurrency import setting


class Call(NamedTuple):
    """One round trip to a store, successful or not."""

    # "sqlite", "tables", "cosmos", "blob" or "management".
    engine: str
    # "get", "range", "commit", or "metadata" while a client is cold.
    operation: str
    seconds: float
    # Rows or items read or written, index rows included.
    entities: int = 0
    request_units: float = 0.0
    # The HTTP status, or 0 if no reply came.
    status: int = 200
    request_id: str = ""
    # Which of the tenant's partitions it went to, if to one.
    slot: int | None = None


Listener = Callable[[Call], None]

_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())
_payer: ContextVar[Listener | None] = ContextVar("payer", default=None)
_background: ContextVar[bool] = ContextVar("background", default=False)


def listen(listener: Listener) -> AbstractContextManager[None]:
    """Tell `listener` of every call made in this block, possibly from several threads."""
    return setting(_listeners, (*_listeners.get(), listener))


def charge_to(payer: Listener | None) -> AbstractContextManager[None]:
    """Like `listen`, but in place of any outer payer, so that no call is charged twice."""
    return setting(_payer, payer)


def current_payer() -> Listener | None:
    return _payer.get()


def report(call: Call) -> None:
    if payer := _payer.get():
        payer(call)
    for listener in _listeners.get():
        listener(call)


def in_background(*, when: bool = True) -> AbstractContextManager[None]:
    """Mark this block's calls as upkeep, such as a move, that no user is waiting for."""
    return setting(_background, when)


def is_background() -> bool:
    return _background.get()
