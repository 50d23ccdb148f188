"""Pools: find one with room, open another, register one by hand, or close one.

A pool takes its whole share of an account when it opens. So a sign-up need only count within the
pool, and an account's limits hold however its pools fill.
"""

import re
import secrets
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Floor, Greatest

from tenants.errors import NoRoom, Refused
from tenants.models import Account, Pool, Resource, RoomLock, Stage
from tenants.models.placements import DEDICATED
from tenants.provisioning.accounts import (
    COSMOS,
    STORAGE,
    Features,
    candidates,
    is_listed,
    listed_account,
    order_account,
    services_of,
    suits,
)
from tenants.provisioning.choices import regions_of
from tenants.stores.conf import Azure
from tenants.tiers import Throughput, Tier, all_tiers

_ACCOUNT_NAMES = {COSMOS: r"[a-z0-9][a-z0-9-]{1,42}[a-z0-9]", STORAGE: r"[a-z0-9]{3,24}"}


def pool_with_room(tier: Tier, region: str, *, least_units: int = 0) -> Pool:
    """Return the quietest open pool with room, or a new one. The caller holds the RoomLock."""
    return pools_with_room(tier, region, least_units).first() or new_pool(tier, region)


def pools_with_room(tier: Tier, region: str, least_units: int = 0) -> QuerySet[Pool]:
    """Return the open pools that suit, quietest first. Of equally quiet ones the oldest fills."""
    pools = Pool.objects.filter(
        engine=tier.engine,
        isolation=tier.isolation,
        workload=tier.workload,
        region=region,
        used__lt=F("capacity"),
        is_open=True,
        throughput__gte=least_units,
    )
    if tier.engine == "cosmos":
        pools = pools.filter(throughput=0) if tier.serverless else pools.exclude(throughput=0)
    return pools.order_by(Floor(F("load") * 10), "created")


def new_pool(tier: Tier, region: str) -> Pool:
    """Open a pool in any accounts with room. The caller holds the RoomLock."""
    accounts = [account_with_room(service, tier, region) for service in services_of(tier.engine)]
    return open_pool(f"pool{secrets.token_hex(4)}", tier, region, accounts)


def named_pool(name: str, tier: Tier, region: str) -> Pool:
    """Return a pool that can take a tenant of this tier. The caller holds the RoomLock."""
    pool = get_pool(name)
    serverless = pool.engine == "cosmos" and not pool.throughput
    if (pool.engine, pool.isolation, serverless) != (tier.engine, tier.isolation, tier.serverless):
        raise Refused(f"The pool {name} is of another kind than {tier.label} uses.")
    if region not in ("", pool.region):
        raise Refused(f"The pool {name} is not in the region {region}.")
    if not pool.is_open or pool.used >= pool.capacity:
        raise NoRoom(f"The pool {name} is {'full' if pool.is_open else 'closed'}.")
    return pool


def get_pool(name: str) -> Pool:
    if pool := Pool.objects.filter(pk=name).first():
        return pool
    raise Refused(f"There is no pool {name!r}. `pool list` shows them all.")


def close_pool(pool: Pool, *, with_account: bool = False) -> None:
    """Place no more tenants in a pool, and perhaps no more pools in its account."""
    Pool.objects.filter(pk=pool.pk).update(is_open=False)
    if with_account:
        _records_account(pool).update(is_open=False)


def reopen_pool(pool: Pool) -> None:
    if not Pool.objects.filter(pk=pool.pk, stage__lt=Stage.EMPTIED).update(is_open=True):
        raise Refused(f"The pool {pool} is being removed.")
    _records_account(pool).update(is_open=True)


def inherited(pool: Pool) -> dict[str, Any]:
    """Return the fields that a placement copies from its pool, to be reached without a join."""
    fields = ["region", "account", "files_account", "priorities"]
    if pool.model.throughput_of == "pool":
        fields += ["throughput", "autoscale"]
    return {"pool": pool} | {field: getattr(pool, field) for field in fields}


def throughput_fields(throughput: Throughput | None) -> dict[str, Any]:
    return {"throughput": throughput.units, "autoscale": throughput.autoscale} if throughput else {}


def as_set_on(resource: Resource, tier: Tier) -> Tier:
    """Return a tier with the throughput that a pool or placement of that tier has been given."""
    if resource.model is not tier.model or tier.serverless or not resource.throughput:
        return tier
    mode: Any = "autoscale" if resource.autoscale else "manual"
    return tier.model_copy(update={"throughput": Throughput(mode=mode, units=resource.throughput)})


def give_back_share(pool: Pool) -> None:
    """Return to its account what a pool set aside when it opened."""
    alike = [t for t in all_tiers() if (t.model, t.workload) == (pool.model, pool.workload)]
    # Where tiers disagree, the least keeps the account within its limit.
    share = min((_share(tier, pool.capacity) for tier in alike), default=0)
    _records_account(pool).update(load=Greatest(F("load") - share, 0))


def _records_account(pool: Pool) -> QuerySet[Account]:
    return Account.objects.filter(service__in=services_of(pool.engine)[:1], name=pool.account)


def account_with_room(service: Account.Service, tier: Tier, region: str) -> Account:
    wanted = Features.wanted(service, tier, region)
    found: Iterable[Account] = candidates(service, region, tier.workload, wanted)
    # Files take none of what an account's load counts.
    if service == services_of(tier.engine)[0]:
        found = (account for account in found if _room(account, tier))
    return next(iter(found), None) or order_account(service, region, tier.workload, wanted)


def open_pool(name: str, tier: Tier, region: str, accounts: list[Account]) -> Pool:
    pool = Pool(
        name=name,
        engine=tier.engine,
        isolation=tier.isolation,
        workload=tier.workload,
        region=region,
        capacity=tier.pool_size or tier.model.pool_size,
        **throughput_fields(tier.throughput),
    )
    if accounts:
        records = accounts[0]
        pool.account, pool.files_account = records.name, accounts[-1].name
        pool.priorities = Features.of(records).priorities
        pool.capacity = _room(records, tier)
        if not pool.capacity:
            raise NoRoom(f"The {records} is at its limit of {records.limit:,} {records.unit}.")
        Account.objects.filter(pk=records.pk).update(load=F("load") + _share(tier, pool.capacity))
    pool.save(force_insert=True)
    return pool


def _room(account: Account, tier: Tier) -> int:
    """Return how many placements a new pool in this account could hold."""
    size, each = tier.pool_size or tier.model.pool_size, _load_of_each(tier)
    spare = account.limit - account.load - tier.model.pool_resources
    if spare < 0:
        return 0
    return min(size, spare // each) if each else size


def pools_an_account(tier: Tier) -> list[int]:
    """Return the capacities of the pools that would fill an empty account."""
    account, sizes = Account(service=services_of(tier.engine)[0]), []
    while size := _room(account, tier):
        sizes.append(size)
        account.load += _share(tier, size)
    return sizes


def _share(tier: Tier, capacity: int) -> int:
    return tier.model.pool_resources + capacity * _load_of_each(tier)


def _load_of_each(tier: Tier) -> int:
    return tier.model.placement_resources if tier.engine == "cosmos" else tier.operations


def add_pool(
    name: str, tier: Tier, *, region: str = "", account: str = "", files_account: str = ""
) -> Pool:
    """Register a pool, in the accounts named or else in any with room. Raises Refused."""
    # A name that a table, a database, a blob container and a file may all have.
    if not re.fullmatch(r"[a-z][a-z0-9]{2,39}", name) or name == "tables":
        raise Refused("A pool's name is 3 to 40 small letters and digits, a letter first.")
    if not tier.model.pool_size:
        raise Refused(f"{tier.label} has no pools: each of its workspaces stands alone.")
    services = services_of(tier.engine)
    names = [account, files_account]
    if any(names[len(services) :]) or (region and not services):
        raise Refused(f"A pool for {tier.label} has no use for that account or region.")
    if not re.fullmatch(r"[a-z0-9]{0,40}", region):
        raise Refused("Spell the region as Azure's API does, such as westeurope.")
    region = region or next(iter(regions_of(tier)), "")
    with transaction.atomic():
        RoomLock.take()
        if Pool.objects.filter(pk=name).exists():
            raise Refused(f"There is already a pool {name}.")
        accounts = [
            _register(service, named, tier, region)
            if named
            else account_with_room(service, tier, region)
            for service, named in zip(services, names, strict=False)
        ]
        return open_pool(name, tier, region, accounts)


def _register(service: Account.Service, name: str, tier: Tier, region: str) -> Account:
    wanted = Features.wanted(service, tier, region)
    account = Account.objects.filter(service=service, name=name).first()
    if account is None and is_listed(service, name):
        account = listed_account(service, name)
    elif account is None:
        if not Azure.get().subscription:
            raise Refused(f"List {name} in {service.upper()}_ACCOUNTS, or set AZURE_SUBSCRIPTION.")
        if not re.fullmatch(_ACCOUNT_NAMES[service], name):
            raise Refused(f"{name!r} cannot be a {service.label} account's name.")
        account = Account(
            service=service,
            name=name,
            origin=Account.Origin.REGISTERED,
            region=region,
            workload=tier.workload,
            features=wanted.stored(),
        )
    if account.workload == DEDICATED:
        raise Refused(f"The {account} is kept for one workspace.")
    if account.region != region:
        raise Refused(f"The {account} is in {account.region}. Pass that as the region.")
    if not suits(account, wanted):
        raise Refused(f"The {account} has other features than {tier.label} asks for.")
    account.save()
    return account
