"""Take room for a placement, and give it back. All of it happens in the catalog."""

from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet

from tenants.errors import Refused
from tenants.models import Account, Placement, Pool, RoomLock, Stage, Tenant
from tenants.models.placements import DEDICATED
from tenants.provisioning.accounts import (
    Features,
    candidates,
    check_role_quota,
    order_account,
    services_of,
)
from tenants.provisioning.choices import check_choice
from tenants.provisioning.pools import (
    as_set_on,
    inherited,
    named_pool,
    pool_with_room,
    throughput_fields,
)
from tenants.tiers import Tier


def allocate(
    tenant: Tenant,
    tier: Tier,
    *,
    region: str = "",
    key_uri: str = "",
    pool: Pool | str | None = None,
    like: Placement | None = None,
    copy_of: UUID | None = None,
) -> Placement:
    """Reserve room on a tier, in the catalog alone. Raises Refused, or NoRoom, saying why.

    It keeps the bucket of `like`, a placement on the same tier, and gets no less throughput.
    It may share the key of the tenant that it is a `copy_of`.
    """
    bucket = like.throughput_bucket if like and tier.has_buckets else tier.throughput_bucket
    shares = like and tier.model.throughput_of == "pool" and not tier.serverless
    least_units = like.throughput if like and shares else 0
    tier = as_set_on(like, tier) if like else tier
    asked_region = region
    region, key_uri = check_choice(tier, region, key_uri)
    holders = set(_keyed_by(key_uri).values_list("tenant", flat=True)) if key_uri else set()
    if holders and not holders & {tenant.pk, copy_of}:
        # One identity reaches every customer's key, so knowing a key's URL must not grant its use.
        raise Refused("Another workspace uses this key. Give each workspace a key of its own.")
    placement = Placement(
        tenant=tenant,
        tier=tier.name,
        engine=tier.engine,
        isolation=tier.isolation,
        workload=tier.workload,
        region=region,
        key_uri=key_uri,
        throughput_bucket=bucket,
        **throughput_fields(tier.throughput),
    )
    with transaction.atomic():
        RoomLock.take()
        if pool:
            _join(placement, named_pool(str(pool), tier, asked_region))
        elif tier.model.pool_size:
            _join(placement, pool_with_room(tier, region, least_units=least_units))
        placement.save(force_insert=True)
        if tier.model.dedicated:
            _take_accounts(placement, tier)
        if placement.stage < Stage.REACHED:
            check_role_quota()
    return placement


def give_back(placement: Placement) -> None:
    """Record that nothing of an emptied placement is left in any store."""
    with transaction.atomic():
        if placement.advance(Stage.RELEASED):
            Pool.objects.filter(pk=placement.pool_id).update(used=F("used") - 1)
            placement.own_accounts.filter(origin=Account.Origin.MADE).delete()
            placement.own_accounts.update(placement=None)
        purged = {"state": Placement.State.PURGED, "purge_after": None}
        Placement.objects.filter(pk=placement.pk).update(**purged)


def _keyed_by(key_uri: str) -> QuerySet[Placement]:
    # There are few accounts and many placements.
    holders = Account.objects.filter(features__key_uri=key_uri).values("placement")
    return Placement.objects.filter(pk__in=holders)


def _join(placement: Placement, pool: Pool) -> None:
    Pool.objects.filter(pk=pool.pk).update(used=F("used") + 1)
    for field, value in inherited(pool).items():
        setattr(placement, field, value)
    if pool.model.shared and pool.stage == Stage.REACHED and pool.account:
        # There is nothing to make.
        placement.stage, placement.state = Stage.REACHED, Placement.State.READY


def _take_accounts(placement: Placement, tier: Tier) -> None:
    taken = []
    for service in services_of(tier.engine):
        wanted = Features.wanted(service, tier, placement.region, placement.key_uri)
        warm = candidates(service, placement.region, DEDICATED, wanted)
        account = next(warm, None) or order_account(service, placement.region, DEDICATED, wanted)
        Account.objects.filter(pk=account.pk).update(placement=placement)
        taken.append(account)
    placement.account, placement.files_account = taken[0].name, taken[-1].name
    placement.priorities = Features.of(taken[0]).priorities
    placement.save()
