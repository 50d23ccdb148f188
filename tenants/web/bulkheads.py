"""Bound the share of a process's web threads that one tenant, or one store, can hold.

A request takes a place in several lanes at once, and waits while any is full. Waiting holds a
thread too, so when threads run short, those who wait behind slow requests are refused. A burst of
quick requests only queues.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from django.core.signals import request_finished
from django.dispatch import receiver
from django.http import HttpRequest

from tenants.context import Scope
from tenants.errors import Refused
from tenants.web.gates import body_length
from tenants.web.gunicorn import web_threads

# Threads are short once this share of them is running or waiting here.
CROWDED = 3 / 4
# Seconds after which a request in flight counts as slow. A move delays writes on purpose.
SLOW, SLOW_IN_A_MOVE = 0.5, 5.0
LONGEST_WAIT, POLL = 15.0, 0.05
# Bytes past which a body counts as an upload.
UPLOAD = 2**16


class Overloaded(Refused):
    retry_after = 2

    def __init__(self, lane: "Lane") -> None:
        super().__init__(f"{lane.problem} Try again in a moment.")
        self.status = lane.status


class Lane(NamedTuple):
    # The share of the threads that it may hold.
    share: float
    status: int
    problem: str
    key: object = None


# What this leaves over answers probes and static files.
EVERYONE = Lane(7 / 8, 503, "The server is busy.")
STORE = Lane(5 / 8, 503, "This workspace's storage is slow to answer.")
TENANT = Lane(3 / 8, 429, "This workspace has too many requests under way.")
UPLOADS = Lane(1 / 4, 429, "This workspace has too many uploads under way.")
VISITORS = Lane(1 / 4, 429, "Too many requests are under way.")
SITE_FORMS = Lane(3 / 8, 503, "Too many forms are being sent.")


@dataclass(eq=False)
class _Ticket:
    lanes: list[Lane]
    # None while it waits.
    started: float | None = None
    awaits: Lane | None = None


class Bulkhead:
    def __init__(self) -> None:
        self.tickets: list[_Ticket] = []
        self._changed = threading.Condition()

    @contextmanager
    def place(self, lanes: list[Lane], slow: float) -> Iterator[None]:
        """Hold a place in each of these lanes. Raises Overloaded."""
        ticket, threads = _Ticket(lanes), web_threads()
        deadline = time.monotonic() + LONGEST_WAIT
        try:
            with self._changed:
                self.tickets.append(ticket)
                while full := self._full_lane(lanes, threads):
                    lane, since = full
                    ticket.awaits = lane
                    now, crowded = time.monotonic(), len(self.tickets) > CROWDED * threads
                    if now > deadline or (crowded and now - since >= slow):
                        # At once, so that the next waiter sees the room that this one leaves.
                        self.tickets.remove(ticket)
                        raise Overloaded(lane)
                    self._changed.wait(POLL)
                ticket.started = time.monotonic()
            yield
        finally:
            with self._changed:
                if ticket in self.tickets:
                    self.tickets.remove(ticket)
                    if any(each.awaits in lanes for each in self.tickets if not each.started):
                        self._changed.notify_all()

    def _full_lane(self, lanes: list[Lane], threads: int) -> tuple[Lane, float] | None:
        """Return the first lane that is full, and when its typical request started."""
        for lane in lanes:
            starts = [each.started for each in self.tickets if each.started and lane in each.lanes]
            if len(starts) >= max(1, int(lane.share * threads)):
                return lane, median(starts)
        return None


bulkhead = Bulkhead()
os.register_at_fork(after_in_child=bulkhead.tickets.clear)
_thread = threading.local()


def admit(request: HttpRequest, scope: Scope) -> None:
    """Hold a workspace request's places until its response has been sent. Raises Overloaded."""
    tenant, route = scope.tenant.pk, scope.tenant.route
    lanes = [(TENANT if scope.membership else VISITORS)._replace(key=tenant)]
    if is_upload := body_length(request) > UPLOAD:
        lanes.append(UPLOADS._replace(key=tenant))
    source = route.source
    lanes.append(STORE._replace(key=(source.engine, source.account or source.home_name)))
    # An upload is never quick, so it waits only while there are threads to spare.
    _hold(lanes, 0 if is_upload else SLOW_IN_A_MOVE if route.target_id else SLOW)


def admit_refused_form(tenant_id: object) -> None:
    """As admit(), for a request that is over its budget and whose body will only be read."""
    _hold([TENANT._replace(key=tenant_id), UPLOADS._replace(key=tenant_id)], 0)


def admit_to_site(request: HttpRequest) -> None:
    _hold([SITE_FORMS] if body_length(request) else [], SLOW)


@receiver(request_finished)
def release(**kwargs: Any) -> None:
    """A thread serves one request at a time, including the sending of a download."""
    if held := vars(_thread).pop("held", None):
        held.close()


def _hold(lanes: list[Lane], slow: float) -> None:
    release()
    _thread.held = ExitStack()
    _thread.held.enter_context(bulkhead.place([*lanes, EVERYONE], slow))
