"""Changes that need no move: throughput, its bucket, and a tier that differs in no more."""

from typing import Any

from django.db import transaction

from tenants.errors import Refused
from tenants.models import Account, Placement, Pool, RoomLock, Stage
from tenants.provisioning import actions
from tenants.provisioning.accounts import Features, suits
from tenants.provisioning.building import account_names, perform
from tenants.provisioning.choices import regions_of
from tenants.provisioning.pools import throughput_fields
from tenants.tiers import Throughput, Tier, get_tier


def set_throughput(resource: Placement | Pool, throughput: Throughput, *, tier: str = "") -> bool:
    """Change the throughput that a pool or placement has of its own. Raises Refused, saying why.

    False means that the provisioning worker is on it, and will update the row once Azure shows it.
    """
    resource.refresh_from_db()
    if resource.model.throughput_of != resource._meta.model_name or not resource.throughput:
        raise Refused(f"{resource} has no throughput of its own to change.")
    if not throughput.units:
        raise Refused("Only a move can take a workspace to a serverless account.")
    if not Stage.BUILT <= resource.stage <= Stage.REACHED:
        raise Refused(f"{resource} is still being made, or has been given back.")
    wanted = throughput_fields(throughput) | ({"tier": tier} if tier else {})
    done = type(resource).objects.filter(pk=resource.pk, **wanted)
    # An earlier change that is still on its way would otherwise have the last word.
    if actions.is_busy(resource) or not done.exists():
        perform(scale, resource, throughput=throughput.model_dump(), tier=tier)
    return not actions.is_busy(resource) and done.exists()


def set_bucket(placement: Placement, bucket: int | None) -> None:
    """Send a tenant's calls to one of its container's throughput buckets, or to none."""
    if bucket not in (None, 1, 2, 3, 4, 5):
        raise Refused("A throughput bucket is 1 to 5.")
    if bucket and not get_tier(placement.tier).has_buckets:
        raise Refused("Buckets need a Cosmos DB container with its own throughput, and no burst.")
    Placement.objects.filter(pk=placement.pk).update(throughput_bucket=bucket)


def needs_move(placement: Placement, tier: Tier) -> bool:
    """Say whether a tier asks for other storage than this, rather than more or less of it."""
    kind = (placement.engine, placement.isolation, placement.workload)
    if kind != (tier.engine, tier.isolation, tier.workload):
        return True
    if placement.key_uri and not tier.customer_key:
        return True
    return any(
        placement.region not in regions_of(tier)
        or not suits(
            Account.objects.get(service=service, name=name),
            Features.wanted(service, tier, placement.region, placement.key_uri),
        )
        for service, name in account_names(placement).items()
    )


def change_tier(placement: Placement, tier: Tier) -> bool:
    """Put a placement on a tier that needs no move. False means as in set_throughput()."""
    if needs_move(placement, tier):
        raise Refused(f"Going to {tier.label} takes a move.")
    if tier.model.throughput_of == "placement" and tier.throughput and not tier.serverless:
        return set_throughput(placement, tier.throughput, tier=tier.name)
    Placement.objects.filter(pk=placement.pk).update(**_tier_fields(tier.name))
    return True


@actions.action
def scale(resource: Placement | Pool, throughput: dict[str, Any], tier: str) -> None:
    # Only a tier on Cosmos DB loads its SDK.
    from tenants.provisioning.engines import cosmos

    if resource.stage > Stage.REACHED:
        return
    wanted = Throughput(**throughput)
    cosmos.scale(resource, wanted)
    with transaction.atomic():
        # So that no placement joins a pool meanwhile, with the old figure.
        RoomLock.take()
        type(resource).objects.filter(pk=resource.pk).update(**throughput_fields(wanted))
        if isinstance(resource, Pool):
            resource.placements.update(**throughput_fields(wanted))
        if tier:
            Placement.objects.filter(pk=resource.pk).update(**_tier_fields(tier))


def _tier_fields(name: str) -> dict[str, Any]:
    return {"tier": name, "throughput_bucket": get_tier(name).throughput_bucket}
