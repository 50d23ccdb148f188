"""Forecast a month for some kinds of tenant on one isolation model.

Pools fill accounts as placement fills them, and are priced as the chargeback prices them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil
from typing import Any, NamedTuple

from storage_backends.slots import SLOTS
from tenants.operations.cost import limits
from tenants.operations.cost.limits import GB
from tenants.operations.cost.prices import HOURS_A_MONTH, PriceSheet, Shape
from tenants.operations.planner.fleet import Kind
from tenants.provisioning.accounts import COSMOS, ON_RESOURCES, ON_WHOLE_ACCOUNT, STORAGE
from tenants.provisioning.pools import pools_an_account
from tenants.stores.conf import Azure
from tenants.tiers import ACCOUNT_ENTITIES, BUSY_TENANTS, SERVERLESS_UNITS, UNITS, Throughput, Tier

SECONDS_A_MONTH = HOURS_A_MONTH * 3600
# A tenant's groups are taken to spread evenly over these.
PARTITIONS = len(SLOTS)


class Limit(NamedTuple):
    # The part of it that the fleet takes.
    used: float
    name: str


@dataclass
class Forecast:
    capacity: float = 0
    operations: float = 0
    storage: float = 0
    # By service and region: those that hold records, and those that hold only files.
    record_accounts: Counter[tuple[str, str]] = field(default_factory=Counter)
    file_accounts: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Role assignments for one principal, if each is on a tenant's or pool's own resources.
    roles: int = 0
    # The limits that no number of accounts would lift.
    ceilings: list[Limit] = field(default_factory=list)
    # Each tier as sized, with the kinds on it.
    tiers: list[tuple[Tier, Sequence[Kind]]] = field(default_factory=list)

    @classmethod
    def total(cls, parts: Iterable["Forecast"]) -> "Forecast":
        total = cls()
        for part in parts:
            for name, value in vars(part).items():
                vars(total)[name] += value
        return total

    @property
    def monthly(self) -> float:
        return self.capacity + self.operations + self.storage

    @property
    def accounts(self) -> int:
        return self.record_accounts.total()

    @property
    def subscriptions(self) -> int:
        return max(1, ceil(max(self._quotas()).used))

    @property
    def possible(self) -> bool:
        """Say whether the fleet fits, given enough subscriptions."""
        return all(limit.used <= 1 for limit in self.ceilings)

    @property
    def feasible(self) -> bool:
        """Say whether the fleet fits one stamp, which has one subscription."""
        return self.possible and self.subscriptions == 1

    @property
    def limit(self) -> Limit:
        """Return the limit that rules this out, or else the one that growth reaches first."""
        return max([*self.ceilings, *self._quotas()] if self.possible else self.ceilings)

    def _quotas(self) -> list[Limit]:
        conf, accounts = Azure.get(), self.record_accounts + self.file_accounts
        most = conf.account_limit
        cosmos = sum(count for (service, _), count in accounts.items() if service == COSMOS)
        storage = [count for (service, _), count in accounts.items() if service == STORAGE]
        roles = sum(storage) * ON_WHOLE_ACCOUNT * max(len(conf.principals), 1)
        return [
            Limit(cosmos / most, f"{most:,} Cosmos DB accounts in a subscription"),
            Limit(max(storage, default=0) / most, f"{most:,} storage accounts in a region"),
            Limit(roles / conf.role_limit, f"{conf.role_limit:,} role assignments"),
        ]


def forecast(tier: Tier, kinds: Sequence[Kind], sheet: PriceSheet, apart: bool = False) -> Forecast:
    """Put the kinds on a tier, whose throughput is raised and pools shrunk where the load asks.

    With `apart`, each kind has pools of its own.
    """
    by_region = defaultdict[str, list[Kind]](list)
    for kind in kinds:
        by_region[kind.home].append(kind)
    return Forecast.total(_in_region(tier, there, sheet, apart) for there in by_region.values())


def _in_region(tier: Tier, kinds: list[Kind], sheet: PriceSheet, apart: bool) -> Forecast:
    model, engine, region = tier.model, tier.engine, kinds[0].home
    groups = [[kind] for kind in kinds] if apart or model.throughput_of == "placement" else [kinds]
    result = Forecast.total(_group(tier, group, sheet) for group in groups)
    sized = [(each, sum(kind.tenants for kind in group)) for each, group in result.tiers]
    tenants = sum(count for _, count in sized)
    if model.dedicated:
        accounts, result.roles = tenants, ON_WHOLE_ACCOUNT * tenants
    else:
        accounts = ceil(sum(Fraction(count, sum(pools_an_account(each))) for each, count in sized))
        pools = sum(ceil(count / (each.pool_size or model.pool_size)) for each, count in sized)
        result.roles = ON_RESOURCES[engine] * (pools if model.shared else tenants)
    result.record_accounts[COSMOS if engine == "cosmos" else STORAGE, region] = accounts
    if engine == "cosmos":
        result.file_accounts[STORAGE, region] = tenants if model.dedicated else 1
    return result


def _group(tier: Tier, kinds: Sequence[Kind], sheet: PriceSheet) -> Forecast:
    model, engine, region = tier.model, tier.engine, kinds[0].home
    tenants = sum(kind.tenants for kind in kinds)
    load = sum(kind.tenants * kind.load(engine) for kind in kinds)
    # Every tenant is taken to be busy in the same hours.
    peak = sum(kind.tenants * kind.load(engine) * kind.peak for kind in kinds)
    gigabytes = sum(kind.tenants * kind.gigabytes for kind in kinds)

    changes: dict[str, Any] = {}
    # The pools, or tenants, that each have a throughput, and the most that one must carry.
    holders = tenants
    needed = max(kind.load(engine) * kind.peak for kind in kinds)
    if engine == "tables":
        changes["operations"] = min(max(tier.operations, ceil(peak / tenants)), ACCOUNT_ENTITIES)
    elif model.throughput_of == "pool":
        crowding = max(limit.used for limit in _container_limits(tier, peak, gigabytes))
        size = min(tier.pool_size or model.pool_size, tenants / max(crowding, 1))
        # A tenant's budget holds it to its fair share of the pool, which must cover its peak.
        most = SERVERLESS_UNITS if tier.serverless else limits.CONTAINER_UNITS
        size = max(1, int(min(size, most / needed) if needed * BUSY_TENANTS > most else size))
        holders = ceil(tenants / size)
        needed = max(needed * min(size, BUSY_TENANTS), peak / holders)
        if holders > 1 or size < BUSY_TENANTS:
            changes["pool_size"] = size
    if tier.throughput and not tier.serverless:
        changes["throughput"] = _enough(tier.throughput, needed, gigabytes / holders)
    tier = tier.model_copy(update=changes)

    shape, busy_hours = Shape.on(tier, region), HOURS_A_MONTH * (load / peak if peak else 0)
    busy = shape.capacity(busy_hours * holders, peak / holders)
    idle = shape.capacity((HOURS_A_MONTH - busy_hours) * holders)
    transactions = sum(kind.tenants * kind.transactions for kind in kinds) * (engine == "tables")
    files = sum(kind.tenants * kind.file_gigabytes for kind in kinds)
    operations = shape.operations(load * SECONDS_A_MONTH, transactions * SECONDS_A_MONTH, 0)

    return Forecast(
        capacity=float(sheet.cost(busy) + sheet.cost(idle)),
        operations=float(sheet.cost(operations)),
        storage=float(sheet.cost(shape.storage(gigabytes * GB, files * GB))),
        ceilings=[max(limit for kind in kinds for limit in _tenant_limits(tier, kind))],
        tiers=[(tier, kinds)],
    )


def _enough(throughput: Throughput, peak: float, gigabytes: float) -> Throughput:
    step = UNITS[throughput.mode][1]
    needed = max(throughput.units, peak, gigabytes * limits.UNITS_A_GB[throughput.mode])
    units = min(ceil(needed / step) * step, limits.CONTAINER_UNITS)
    return Throughput(mode=throughput.mode, units=units)


def _container_limits(tier: Tier, peak: float, gigabytes: float) -> Iterator[Limit]:
    assert tier.throughput
    if tier.serverless:
        yield Limit(peak / SERVERLESS_UNITS, "5,000 RU/s in a serverless container")
        yield Limit(gigabytes * GB / limits.SERVERLESS_BYTES, "1 TB in a serverless container")
    else:
        units = max(peak, gigabytes * limits.UNITS_A_GB[tier.throughput.mode])
        yield Limit(units / limits.CONTAINER_UNITS, "1,000,000 RU/s on a container or database")


def _tenant_limits(tier: Tier, kind: Kind) -> Iterator[Limit]:
    """Yield what one tenant takes of each limit. A need that is not met counts as past all."""
    peak, target = kind.load(tier.engine) * kind.peak, limits.PARTITION_TARGET[tier.engine]
    if tier.engine == "cosmos":
        yield Limit(peak / PARTITIONS / target, f"{target:,} RU/s in a partition")
        yield Limit(
            kind.gigabytes * GB / PARTITIONS / limits.PARTITION_BYTES, "20 GB in a partition"
        )
        yield from _container_limits(tier, peak, kind.gigabytes)
    else:
        yield Limit(peak / PARTITIONS / target, f"{target:,} entities/s in a partition")
        yield Limit(
            peak / ACCOUNT_ENTITIES, f"{ACCOUNT_ENTITIES:,} entities/s in a storage account"
        )
    reserved = tier.model.throughput_of == "placement" and not tier.serverless
    for unmet, need in (
        (kind.own_key and not tier.model.dedicated, "a key of its own"),
        (kind.own_throughput and not reserved, "throughput of its own"),
        (kind.engine not in ("", tier.engine), f"the engine {kind.engine}"),
    ):
        if unmet:
            yield Limit(float("inf"), f"{kind.name} needs {need}")
