"""The web process's health: the platform's probes, and its own connections to the catalog."""

import threading
import time
from collections.abc import Callable

from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from tenants.models import Tenant

IDLE_SECONDS = 5


class HealthMiddleware:
    """Comes before the check of the host, since a platform calls its probes by IP address."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.migrated = False

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.path_info == "/livez":
            return _answer(200, "alive")
        if request.path_info == "/healthz":
            return self._readiness()
        return self.get_response(request)

    def _readiness(self) -> HttpResponse:
        """Ask only the catalog: one tenant's store being down is no reason to turn others away."""
        try:
            self.migrated = self.migrated or not _has_pending_migrations()
            if not self.migrated:
                return _answer(503, "the catalog is not migrated")
            Tenant.objects.exists()
        except DatabaseError:
            return _answer(503, "the catalog is out of reach")
        return _answer(200, "ready")


class IdleConnectionMiddleware:
    """Replace a connection that broke while idle. CONN_HEALTH_CHECKS would ask on every request."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.thread = threading.local()

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        now = time.monotonic()
        idle, self.thread.last_used = now - getattr(self.thread, "last_used", now), now
        if idle > IDLE_SECONDS and connection.connection and not connection.is_usable():
            connection.close()
        return self.get_response(request)


def _has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _answer(status: int, text: str) -> HttpResponse:
    return HttpResponse(f"{text}\n", status=status, content_type="text/plain")
