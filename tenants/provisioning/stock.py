"""Keep own accounts ready, since Azure takes minutes to make one."""

from django.db import transaction

from tenants.models.pools import DEDICATED, Account, RoomLock
from tenants.provisioning.accounts import Features, candidates, order_account, services_of
from tenants.provisioning.choices import regions_of
from tenants.provisioning.quota import check_role_quota
from tenants.stores.conf import Stores
from tenants.tiers import Tier, all_tiers

Shelf = tuple[Account.Service, Tier, str]


def shelves() -> list[Shelf]:
    """Return each kind of account that is kept in stock."""
    return [
        (service, tier, region)
        for tier in all_tiers()
        if tier.model.dedicated
        for region in regions_of(tier)
        for service in services_of(tier.engine)
    ]


def restock(service: Account.Service, tier: Tier, region: str) -> None:
    """Enter in the catalog the accounts that a shelf lacks. Raises NoRoom."""
    size = Stores.get().account_stock
    size = size if isinstance(size, int) else size.get(region, 0)
    wanted = Features.wanted(service, tier, region)
    while True:
        with transaction.atomic():
            RoomLock.take()
            if len(list(candidates(service, region, DEDICATED, wanted))) >= size:
                return
            order_account(service, region, DEDICATED, wanted)
            check_role_quota()
