"""Accounts in the catalog: find one that suits a tier, or order one within Azure's quotas."""

import secrets
from collections.abc import Iterator

from django.db.models import Count, Q, QuerySet, Sum
from pydantic import BaseModel

from tenants.errors import NoRoom
from tenants.isolation import MODELS
from tenants.models import Account, Placement, Pool
from tenants.models.placements import DEDICATED
from tenants.stores.conf import Azure, ListedCosmos, Stores
from tenants.tiers import Tier

COSMOS, STORAGE = Account.Service.COSMOS, Account.Service.STORAGE
# For each principal: on a whole account (tables, blobs, delegation), and on a shared one.
ON_WHOLE_ACCOUNT, ON_SHARED_ACCOUNT = 3, 1
# On a tenant's or pool's own resources: a blob container, and on Tables a table too.
ON_RESOURCES = {"cosmos": 1, "tables": 2}


class Features(BaseModel, frozen=True):
    """What Azure sets for a whole account, so that all its tenants must want the same."""

    serverless: bool = False
    burst_capacity: bool = False
    priorities: bool = False
    backup_days: int | None = None
    replicas: list[str] = []
    redundancy: str = "LRS"
    key_uri: str = ""

    @classmethod
    def wanted(cls, service: str, tier: Tier, region: str, key_uri: str = "") -> "Features":
        if service == STORAGE:
            return cls(redundancy=tier.redundancy, key_uri=key_uri)
        return cls(
            serverless=tier.serverless,
            burst_capacity=tier.burst_capacity,
            priorities=tier.priorities,
            backup_days=tier.backup_days,
            replicas=tier.replicas.get(region, []),
            key_uri=key_uri,
        )

    @classmethod
    def of(cls, account: Account) -> "Features":
        return cls(**account.features)

    def stored(self) -> dict[str, object]:
        return self.model_dump(exclude_defaults=True)


def services_of(engine: str) -> list[Account.Service]:
    """Return the services that an engine needs: first for its records, last for its files."""
    return {"sqlite": [], "tables": [STORAGE], "cosmos": [COSMOS, STORAGE]}[engine]


def suits(account: Account, wanted: Features) -> bool:
    has = Features.of(account)
    if account.origin == Account.Origin.LISTED:
        # A key tells nothing of the other features, so whoever listed it answers for them.
        return (has.serverless, has.key_uri) == (wanted.serverless, wanted.key_uri)
    return has == wanted


def candidates(service: str, region: str, workload: str, wanted: Features) -> Iterator[Account]:
    """Yield the open accounts that suit and that no tenant has, the ready ones first."""
    _enter_listed(service)
    found = Account.objects.filter(
        service=service, region=region, workload=workload, is_open=True, placement=None
    )
    listed = Stores.get().listed(service)
    for account in found.order_by("-ready", "pk"):
        delisted = account.origin == Account.Origin.LISTED and account.name not in listed
        if suits(account, wanted) and not delisted:
            yield account


def order_account(
    service: Account.Service, region: str, workload: str, wanted: Features
) -> Account:
    """Enter an account that has yet to be made. Raises NoRoom. The caller holds the RoomLock."""
    conf = Azure.get()
    if not conf.subscription:
        lack = "is free for one workspace" if workload == DEDICATED else "has room"
        raise NoRoom(
            f"No {service.label} account in the region {region} {lack}. The service's operator "
            f"can list another in {service.upper()}_ACCOUNTS with the workload {workload!r}, or "
            "set AZURE_SUBSCRIPTION to have accounts made."
        )
    counted = in_subscription().filter(service=service)
    if (
        counted.filter(region=region) if service == STORAGE else counted
    ).count() >= conf.account_limit:
        raise NoRoom(
            f"The subscription has all {conf.account_limit} {service.label} accounts that it may. "
            "The service's operator can ask Azure for more and raise AZURE_ACCOUNT_LIMIT, or add "
            "a stamp."
        )
    return Account.objects.create(
        service=service,
        # Fit for both services, and unique in all of Azure.
        name=f"freehold{secrets.token_hex(8)}",
        origin=Account.Origin.MADE,
        region=region,
        workload=workload,
        features=wanted.stored(),
    )


def in_subscription() -> QuerySet[Account]:
    return Account.objects.exclude(origin=Account.Origin.LISTED)


def is_listed(service: str, name: str) -> bool:
    return name in Stores.get().listed(service)


def outlives(service: str, account: str, placement: Placement) -> bool:
    """Say whether an account stays when this placement goes."""
    return not placement.model.dedicated or is_listed(service, account)


def listed_account(service: str, name: str) -> Account:
    """Return the unsaved row for an account in the settings."""
    conf = Stores.get()
    listed = conf.listed(service)[name]
    return Account(
        service=service,
        name=name,
        origin=Account.Origin.LISTED,
        region=listed.region or conf.regions[0],
        workload=listed.workload,
        features=Features(
            serverless=isinstance(listed, ListedCosmos) and listed.serverless
        ).stored(),
        ready=True,
    )


def _enter_listed(service: str) -> None:
    Account.objects.bulk_create(
        (listed_account(service, name) for name in Stores.get().listed(service)),
        update_conflicts=True,
        unique_fields=["service", "name"],
        update_fields=["region", "workload"],
    )


def check_role_quota() -> None:
    """Raise NoRoom if what the catalog now holds needs more assignments than there may be."""
    conf = Azure.get()
    if conf.subscription and role_assignments() > conf.role_limit:
        raise NoRoom(
            f"All {conf.role_limit:,} role assignments of AZURE_ROLE_LIMIT are in use. The "
            "service's operator can set AZURE_ROLE_SCOPE to 'account', or add a stamp."
        )


def role_assignments() -> int:
    conf = Azure.get()
    accounts = in_subscription().filter(service=STORAGE)
    counts = accounts.aggregate(all=Count("pk"), whole=Count("pk", filter=Q(workload=DEDICATED)))
    if conf.role_scope == "account":
        return int(counts["all"]) * ON_WHOLE_ACCOUNT * len(conf.principals)
    total = (
        counts["whole"] * ON_WHOLE_ACCOUNT + (counts["all"] - counts["whole"]) * ON_SHARED_ACCOUNT
    )
    managed = Pool.objects.exclude(files_account__in=["", *Stores.get().storage_accounts])
    kinds = managed.values_list("engine", "isolation").annotate(Count("pk"), Sum("used"))
    for engine, isolation, pools, placements in kinds:
        total += ON_RESOURCES[engine] * (pools if MODELS[engine, isolation].shared else placements)
    return int(total) * len(conf.principals)
