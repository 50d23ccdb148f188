"""Empty a pool by moving its tenants to others of their tier."""

from typing import Any

from tenants.errors import Refused
from tenants.models import Move, Pool, Route
from tenants.moves.actions import start_move
from tenants.operations.models import Drain
from tenants.provisioning import close_pool, reopen_pool

# Moves out of one pool at a time, since each adds to the load of those who remain.
AT_ONCE = 4


def start_drain(pool: Pool, *, by: Any = None) -> None:
    close_pool(pool)
    Drain.objects.filter(pool=pool).delete()
    advance_drain(Drain.objects.create(pool=pool, requested_by=by))


def stop_drain(pool: Pool) -> None:
    """Start no more moves, and let the pool take tenants again."""
    Drain.objects.filter(pool=pool).delete()
    reopen_pool(pool)


def advance_drain(drain: Drain) -> None:
    row, moves = Drain.objects.filter(pk=drain.pk), Move.objects.filter(source__pool=drain.pool_id)
    remaining = Route.objects.filter(source__pool=drain.pool_id).order_by("pk")
    if not remaining.exists():
        row.delete()
        return
    room = AT_ONCE - moves.filter(ended=None).count()
    # A move that failed or was cancelled waits for the operator, who may start the drain anew.
    untried = remaining.exclude(
        tenant__in=moves.filter(requested__gte=drain.requested).values("tenant")
    )
    if drain.cursor:
        untried = untried.filter(pk__gt=drain.cursor)
    routes = list(untried.select_related("tenant", "source")[: max(room, 0)])
    for route in routes:
        try:
            start_move(route.tenant, route.source.tier, by=drain.requested_by)
        except Refused as error:
            row.update(problem=f"{route.tenant}: {error}")
    if room > 0:
        row.update(cursor=routes[-1].pk if routes else None)
