"""Register a pool by hand, as for the accounts that a deployment template has made."""

import re

from django.db import transaction

from tenants.errors import Refused
from tenants.models.pools import DEDICATED, Account, Pool, RoomLock
from tenants.provisioning.accounts import (
    COSMOS,
    STORAGE,
    Features,
    is_listed,
    listed_account,
    services_of,
    suits,
)
from tenants.provisioning.choices import regions_of
from tenants.provisioning.pools import account_with_room, open_pool
from tenants.stores.conf import Azure
from tenants.tiers import Tier

_ACCOUNT_NAMES = {COSMOS: r"[a-z0-9][a-z0-9-]{1,42}[a-z0-9]", STORAGE: r"[a-z0-9]{3,24}"}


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
