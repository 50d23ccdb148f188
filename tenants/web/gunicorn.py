"""Gunicorn's settings: `gunicorn --config python:tenants.web.gunicorn PROJECT.wsgi`."""

import gc
import os
import socket
import sys
import threading
from contextlib import suppress
from typing import Any

from django.core.management import call_command

# Seconds for which a client may send or take nothing, in the middle of a request or response.
STALL_TIMEOUT = 30
# How long, and for how many bytes, to wait for a body that the application did not read.
DRAIN_TIMEOUT, DRAIN_BYTES = 0.05, 2**16


def web_threads() -> int:
    """Return the threads of a web process, which tenants.web.bulkheads shares out."""
    return int(os.environ.get("WEB_THREADS", 32))


bind = "0.0.0.0:8000"
workers = int(os.environ.get("WEB_CONCURRENCY", 2))
threads = web_threads()
preload_app = True
# Longer than a load balancer or client keeps an idle connection, so none is closed in mid-use.
keepalive = 300
# On SIGTERM, requests in flight get this long, which covers the longest wait for a store.
graceful_timeout = 25
control_socket_disable = True


def on_starting(server: object) -> None:
    """Refuse to start on mistaken settings. This also loads every view before the fork."""
    call_command("check")
    # Or each full collection would stop every request for 80 ms, to go through Django's modules.
    gc.collect()
    gc.freeze()
    # With those left out of the collector's count, full collections would come every few seconds.
    gc.set_threshold(*gc.get_threshold()[:2], 100)


def post_fork(server: object, worker: Any) -> None:
    # The command line may have overridden `threads`.
    os.environ["WEB_THREADS"] = str(worker.cfg.threads)
    # A request gives up the interpreter at each statement and store call. By default it would then
    # wait 5 ms, every time, behind a neighbour that is computing.
    sys.setswitchinterval(0.0002)


def pre_request(worker: object, request: Any) -> None:
    request.unreader.sock.settimeout(STALL_TIMEOUT)


def post_request(worker: object, request: Any, environ: object, response: Any) -> None:
    """Stop listening to a client whose unread body does not come at once.

    Gunicorn would wait for it for five seconds in this thread, and then two in its main loop.
    """

    def stop_listening() -> None:
        with suppress(OSError):
            request.unreader.sock.shutdown(socket.SHUT_RD)

    unread = getattr(request.body.reader, "length", 1)
    if 0 < unread < DRAIN_BYTES:
        timer = threading.Timer(DRAIN_TIMEOUT, stop_listening)
        timer.start()
        with suppress(OSError):
            unread = len(request.body.read(DRAIN_BYTES)) == DRAIN_BYTES
        timer.cancel()
    if unread or response is None or response.should_close():
        stop_listening()
