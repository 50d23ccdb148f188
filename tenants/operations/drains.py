"""Empty a pool by moving its tenants to others of their tier."""

from typing import Any

from tenants.errors import Refused
from tenants.models import Move, Placement, Pool, Route
from tenants.moves.actions import start_move
from tenants.operations.models import Drain
from tenants.provisioning import close_pool, regions_of, reopen_pool
from tenants.provisioning.pools import pools_with_room
from tenants.tiers import get_tier

# Moves out of one pool at a time, since each adds to the load of those who remain.
AT_ONCE = 4


def start_drain(pool: Pool, *, by: Any = None, automatic: bool = False) -> None:
    close_pool(pool)
    Drain.objects.filter(pool=pool).delete()
    advance_drain(Drain.objects.create(pool=pool, requested_by=by, automatic=automatic))


def stop_drain(pool: Pool) -> None:
    """Start no more moves, and let the pool take tenants again."""
    reopen_pool(pool)
    Drain.objects.filter(pool=pool).delete()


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
    if not untried.exists():
        row.update(problem="")
    if drain.cursor:
        untried = untried.filter(pk__gt=drain.cursor)
    routes = list(untried.select_related("tenant", "source")[: max(room, 0)])
    for route in routes:
        try:
            target = _target(drain, route.source)
            start_move(route.tenant, route.source.tier, by=drain.requested_by, pool=target)
        except Refused as error:
            row.update(problem=f"{route.tenant}: {error}")
    if room > 0:
        row.update(cursor=routes[-1].pk if routes else None)


def obstacle(drain: Drain) -> str:
    """Say what keeps a drain from finishing, if anything does."""
    stopped = Move.objects.filter(
        source__pool=drain.pool_id,
        requested__gte=drain.requested,
        phase__in=[Move.Phase.CANCELLED, Move.Phase.FAILED],
        tenant__route__source__pool=drain.pool_id,
    ).exclude(tenant__in=Move.objects.filter(ended=None).values("tenant"))
    if move := stopped.select_related("tenant").first():
        how = f"failed: {move.problem}" if move.problem else "was cancelled."
        return f"The move of {move.tenant} {how} Drain again to retry it. {drain.problem}".strip()
    return drain.problem


def _target(drain: Drain, home: Placement) -> str:
    """Return the pool to move to, or "" for any, even a new one. Raises Refused."""
    tier = get_tier(home.tier)
    if home.region and home.region not in regions_of(tier):
        if pool := pools_with_room(tier, home.region).first():
            return pool.name
        raise Refused(f"It would have to leave {home.region}. Add a pool there with `pool add`.")
    if not drain.automatic:
        return ""
    shared = home.throughput if home.model.throughput_of == "pool" else 0
    if pool := pools_with_room(tier, home.region, shared).first():
        return pool.name
    raise Refused("No other pool has room, and the balancer opens none for a drain.")
