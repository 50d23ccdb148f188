"""One operation at a time for each tenant: a move, export, backup, index backfill or deletion."""

from uuid import UUID

from django.utils import timezone

from tenants.errors import Refused
from tenants.models import Move, Operation, Route, Tenant


class Busy(Refused):
    """Another operation is under way, and will end by itself."""


def lock_idle(tenant: Tenant, *, closing_too: bool = False, after_backup: bool = False) -> Route:
    """Lock and return the tenant's route. Raises Refused if an operation is under way.

    Call it in the transaction that records the new operation. A backfill is never in the way: it
    rests while anything else runs. A backup is stopped, unless the caller would go `after_backup`.
    `closing_too` admits a tenant that awaits deletion.
    """
    route = lock_route(tenant.pk)
    if route is None:
        raise Refused("This workspace has no storage: it is being prepared or deleted.")
    if not closing_too and Tenant.objects.filter(pk=tenant.pk).exclude(delete_after=None).exists():
        raise Refused("This workspace is due to be deleted. Cancel the deletion first.")
    if Move.objects.filter(tenant=tenant, ended=None).exists():
        raise Busy("This workspace is already moving. Wait for that, or cancel it.")
    running = Operation.objects.filter(tenant=tenant, ended=None)
    if not after_backup:
        _stop_backup(route)
    if other := running.exclude(kind__in=[Operation.Kind.BACKFILL, Operation.Kind.COPY]).first():
        raise Busy(f"This workspace's {other.kind} is under way. Try again when it has ended.")
    return route


def lock_route(tenant_id: UUID) -> Route | None:
    """Every operation takes this lock before any other, so that no two can deadlock."""
    return Route.objects.select_for_update().filter(pk=tenant_id).first()


def _stop_backup(route: Route) -> None:
    """End a running backup, and its journaling. Its job clears up, and it is made again later."""
    running = Operation.objects.filter(tenant=route.pk, kind=Operation.Kind.BACKUP, ended=None)
    if running.update(ended=timezone.now()) and route.target_id == route.source_id:
        route.term, route.target = route.term + 1, None
        route.write_delay = route.write_delay_until = 0
        route.save(update_fields=["term", "target", "write_delay", "write_delay_until"])
