"""Prepare pools before their first tenant, and keep the warm pool of own accounts full.

Azure takes minutes to make an account. Any worker may run this, since it only queues the work.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Q

from storage_backends import Unavailable
from tenants.background import periodic
from tenants.errors import Refused
from tenants.isolation import MODELS
from tenants.models import Account, Pool, RoomLock, Stage
from tenants.models.placements import DEDICATED
from tenants.provisioning import actions, containers, doctor  # noqa: F401  # for their actions
from tenants.provisioning.accounts import (
    Features,
    candidates,
    check_role_quota,
    order_account,
    services_of,
)
from tenants.provisioning.building import build_warm_account
from tenants.provisioning.choices import regions_of
from tenants.provisioning.placements import provision_pool
from tenants.stores.conf import Azure, Stores
from tenants.tiers import Tier, all_tiers

logger = logging.getLogger(__name__)


@periodic(30)
def prepare_capacity() -> None:
    prepare_pools()
    if Azure.get().subscription:
        fill_warm_pool()


def prepare_pools() -> None:
    shared = [isolation for (_, isolation), model in MODELS.items() if model.shared]
    unfinished = Q(stage=Stage.RESERVED) | Q(stage=Stage.BUILT, isolation__in=shared)
    for pool in Pool.objects.filter(unfinished, is_open=True):
        with _logged(f"The pool {pool} is not ready"):
            provision_pool(pool)


def fill_warm_pool() -> None:
    for tier in all_tiers():
        for region in regions_of(tier) if tier.model.dedicated else ():
            for service in services_of(tier.engine):
                with _logged("The warm pool is short of accounts"):
                    _order_missing(service, tier, region)
    for account in Account.objects.warm_pool().filter(ready=False):
        with _logged(f"The {account} is not ready"):
            actions.submit(build_warm_account, account)


def _order_missing(service: Account.Service, tier: Tier, region: str) -> None:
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


@contextmanager
def _logged(what: str) -> Iterator[None]:
    try:
        yield
    except (Refused, Unavailable) as error:
        logger.warning("%s: %s", what, error)
