"""Start and cancel moves."""

from typing import Any

from django.db import transaction

from tenants.errors import Refused
from tenants.exclusion import Busy, lock_idle
from tenants.models import Job, Move, Placement, Tenant, subject_of
from tenants.moves.cleanup import stop_move
from tenants.moves.tasks import advance_move
from tenants.provisioning import allocate, needs_move, regions_of
from tenants.tiers import get_tier


def start_move(
    tenant: Tenant,
    tier_name: str,
    *,
    by: Any = None,
    region: str = "",
    key_uri: str = "",
    pool: str = "",
) -> Move:
    """Enqueue a move to a tier, or within one to another pool, region or key. Raises Refused."""
    tier = get_tier(tier_name)
    with transaction.atomic():
        route = lock_idle(tenant)
        source = route.source
        # What is not asked for stays as it is, if the tier offers that.
        if not (region or pool) and source.region in regions_of(tier):
            region = source.region
        key_uri = key_uri or (source.key_uri if tier.customer_key else "")
        if _is_elsewhere(source, region, key_uri, pool) or needs_move(source, tier):
            if Job.objects.filter(subject=subject_of(source), task="scale", failed=None).exists():
                raise Busy("This workspace's throughput is being changed. Try again after that.")
            like = source if (source.tier, source.model) == (tier.name, tier.model) else None
            target = allocate(tenant, tier, region=region, key_uri=key_uri, pool=pool, like=like)
        elif source.tier != tier.name:
            target = source
        else:
            raise Refused(f"This workspace is already on {tier.label}.")
        move = Move.objects.create(
            tenant=tenant,
            term=route.term + 1,
            source=source,
            target=target,
            from_tier=source.tier,
            to_tier=tier.name,
            requested_by=by,
        )
        advance_move.enqueue(tenant, move.pk)
    return move


def cancel_move(move: Move) -> None:
    """Leave the tenant where it was. Raises Refused if it is too late."""
    if move.in_place or not stop_move(move):
        raise Refused(
            "This move is already switching over or has ended, so it cannot be cancelled."
        )


def _is_elsewhere(source: Placement, region: str, key_uri: str, pool: str) -> bool:
    # A closed pool is being emptied, so anywhere else will do.
    return (
        region not in ("", source.region)
        or key_uri != source.key_uri
        or pool not in ("", source.pool_id)
        or (source.pool is not None and not source.pool.is_open)
    )
