"""Answer the platform's liveness and readiness probes."""

from collections.abc import Callable

from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from tenants.models import Tenant
from tenants.stores.sqlite import DISK_FULL, disk_problem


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
        """Ask no store: one tenant's store being down is no reason to turn others away."""
        problem = disk_problem()
        if problem == DISK_FULL:
            return _answer(503, problem)
        try:
            self.migrated = self.migrated or not _has_pending_migrations()
            if not self.migrated:
                return _answer(503, "the catalog is not migrated")
            Tenant.objects.exists()
        except DatabaseError:
            return _answer(503, "the catalog is out of reach")
        # Reads go on within the disk's reserve, so the process stays in service.
        return _answer(200, f"ready, but {problem}" if problem else "ready")


def _has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _answer(status: int, text: str) -> HttpResponse:
    return HttpResponse(f"{text}\n", status=status, content_type="text/plain")
