"""Have a workspace that is past its share of the CPU give way to the other workspaces' requests.

A process's threads take turns with the interpreter, whose scheduler has no priorities. So a quick
request would take several times as long beside a costly one. Python can pause a thread only from
inside it, which happens wherever it calls give_way(): at each store call, for example.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from math import inf
from typing import Any

from cachetools import LRUCache
from django.core.files.uploadhandler import FileUploadHandler
from django.core.signals import request_finished, request_started
from django.db import connection
from django.dispatch import receiver
from django.http import HttpRequest

from storage_backends.concurrency import scheduler
from tenants.signals import store_called
from tenants.web import precedence
from tenants.web.gates import body_length

# Seconds of CPU in each process: a workspace's share for each request a second that its tier
# allows, how far it may run ahead of that, and what makes one request costly.
SHARE, HEADROOM, COSTLY = 0.001, 0.02, 0.02
# Seconds after which any debt is forgiven.
LONGEST_DEBT = 60.0
# Bytes past which a request gives way whatever its workspace has used.
LARGE_BODY = 8192
# No request gives way unless another workspace's was served within this many seconds.
LATELY = 60.0


@dataclass(eq=False)
class _Debtor:
    """One workspace's use of this process."""

    share: float = 0.0
    # The time.monotonic() at which its share will have covered what it has used.
    paid_at: float = -inf

    @property
    def is_in_debt(self) -> bool:
        return (self.paid_at - time.monotonic()) * self.share > HEADROOM

    def charge(self, seconds: float) -> None:
        now = time.monotonic()
        latest = now + HEADROOM / self.share + LONGEST_DEBT
        self.paid_at = min(max(now, self.paid_at) + seconds / self.share, latest)


class _Request(threading.local):
    """The request that this thread is serving."""

    # The thread's CPU time when it began, and when it was last charged.
    began = charged = 0.0
    # Its workspace's, if it has one.
    address = ""
    debtor: _Debtor | None = None
    # Only a member's request is charged.
    is_billed = is_large = gives_way = False
    turn_ends = inf


_request = _Request()
# By the workspace's address.
_debtors: LRUCache[str, _Debtor] = LRUCache(10_000)
_lock = threading.Lock()
# The address of the latest request that ended within its share, and when that was.
_last_served = "", -inf


@receiver(request_started)
def begin(**kwargs: Any) -> None:
    _forget_request()
    _request.began = _request.charged = time.thread_time()
    precedence.take()


@contextmanager
def serving(address: str) -> Iterator[None]:
    """Say which workspace a request is for, so that it can give way even while it is admitted."""
    with _lock:
        _request.debtor = _debtors.get(address)
    _request.address, _request.turn_ends = address, 0.0
    # It outlasts this block, since a streamed response is made afterwards.
    scheduler.set(give_way)
    give_way()
    with connection.execute_wrapper(_after_giving_way):
        yield


def bill(request: HttpRequest, request_rate: float) -> None:
    """Count the whole of a member's request against the workspace's share."""
    with _lock:
        debtor = _debtors.get(_request.address) or _debtors.setdefault(_request.address, _Debtor())
    debtor.share = request_rate * SHARE
    _request.debtor, _request.is_billed, _request.turn_ends = debtor, True, 0.0
    _request.is_large = body_length(request) > LARGE_BODY
    give_way()


def read_body(request: HttpRequest) -> None:
    """Give way while Django parses a large form, which would otherwise call nothing of ours."""
    if not (_request.gives_way and _request.is_large):
        return
    if request.content_type == "multipart/form-data":
        # They are no longer a list if a middleware has parsed the form.
        if isinstance(handlers := request.upload_handlers, list):
            handlers.insert(0, _UploadHandler(request))
    elif request.content_type == "application/x-www-form-urlencoded" and not sys.getprofile():
        sys.setprofile(_profile_hook())
        try:
            request.POST  # noqa: B018
        finally:
            sys.setprofile(None)


@receiver(store_called)
def give_way(**kwargs: Any) -> None:
    """End the request's turn if that is due. Even a workspace's first long one runs into debt."""
    if time.monotonic() < _request.turn_ends or not (debtor := _request.debtor):
        return
    is_costly = _charge(debtor) > COSTLY
    if not _request.gives_way and (debtor.is_in_debt or _request.is_large):
        precedence.drop()
        other, served_at = _last_served
        _request.gives_way = other != _request.address and time.monotonic() - served_at < LATELY
    turn = precedence.LONG_TURN
    if _request.gives_way:
        if is_costly:
            precedence.queue()
        if is_costly or _request.is_large:
            precedence.let_in()
        turn = precedence.wait()
    _request.turn_ends = time.monotonic() + turn


@receiver(request_finished)
def end(**kwargs: Any) -> None:
    global _last_served
    if debtor := _request.debtor:
        _charge(debtor)
    if _request.address and not (debtor and debtor.is_in_debt):
        _last_served = _request.address, time.monotonic()
    _forget_request()


def _charge(debtor: _Debtor) -> float:
    """Return all the CPU time that the request has taken."""
    used = time.thread_time()
    if _request.is_billed:
        with _lock:
            debtor.charge(used - _request.charged)
        _request.charged = used
    return used - _request.began


def _forget_request() -> None:
    scheduler.set(None)
    vars(_request).clear()
    precedence.drop()


def _profile_hook() -> Callable[[Any, str, Any], None]:
    """Return what gives way at every hundredth call or return, since it slows each of them."""
    events = cycle(range(100))
    return lambda frame, event, argument: None if next(events) else give_way()


def _after_giving_way(execute: Callable[..., Any], *statement: Any) -> Any:
    give_way()
    return execute(*statement)


class _UploadHandler(FileUploadHandler):
    def receive_data_chunk(self, raw_data: bytes, start: int) -> bytes:
        give_way()
        return raw_data

    def file_complete(self, file_size: int) -> None:
        """Leave the file to the next handler."""
