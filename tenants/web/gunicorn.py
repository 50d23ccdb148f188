"""Gunicorn's settings: `gunicorn --config python:tenants.web.gunicorn PROJECT.wsgi`."""

import os

from django.core.management import call_command

bind = "0.0.0.0:8000"
workers = int(os.environ.get("WEB_CONCURRENCY", 2))
# A request mostly waits for its store.
threads = 8
preload_app = True
# Longer than a load balancer or client keeps an idle connection, so none is closed in mid-use.
keepalive = 300
# On SIGTERM, requests in flight get this long, which covers the longest wait for a store.
graceful_timeout = 25
control_socket_disable = True


def on_starting(server: object) -> None:
    """Refuse to start on mistaken settings. This also loads every view before the fork."""
    call_command("check")
