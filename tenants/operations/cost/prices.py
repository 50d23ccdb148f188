"""The price sheet, and the quantities that each kind of storage is billed by."""

from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from tenants.models import Resource
from tenants.operations.cost.limits import GB
from tenants.operations.models import Price
from tenants.tiers import Tier, all_tiers

HOURS_A_MONTH = 730

Quantities = dict[str, float]


class Item(NamedTuple):
    description: str
    default: str


# Azure's are US list prices in dollars, to be checked against your own agreement.
ITEMS = {
    "cosmos_manual": Item("Cosmos DB manual throughput, per 100 RU/s, hour and region", "0.008"),
    "cosmos_autoscale": Item("Cosmos DB autoscale, per 100 RU/s, hour and region", "0.012"),
    "cosmos_serverless": Item("Cosmos DB serverless, per million request units", "0.25"),
    "cosmos_storage": Item("Cosmos DB storage, per GB, month and region", "0.25"),
    "tables_transactions": Item("Table Storage, per 10,000 transactions", "0.00036"),
    "tables_storage": Item("Table Storage, per GB and month", "0.045"),
    "blob_operations": Item("Blob Storage, per 10,000 operations", "0.05"),
    "blob_storage": Item("Blob Storage, per GB and month", "0.02"),
    "sqlite_file": Item("Embedded: what you reckon a database file costs, per month", "1"),
    "sqlite_storage": Item("Embedded: disk, per GB and month", "0.1"),
}


class PriceSheet:
    def __init__(self, *, edited: bool = True) -> None:
        self._prices = {name: Decimal(item.default) for name, item in ITEMS.items()}
        self._prices |= dict(Price.objects.values_list("item", "amount") if edited else ())

    def cost(self, quantities: Mapping[str, float]) -> Decimal:
        exact = sum(self._prices[item] * Decimal(amount) for item, amount in quantities.items())
        return round(Decimal(exact), 6)


class Shape(NamedTuple):
    """What the price of a pool or placement depends on, whether it exists or is only proposed."""

    engine: str
    throughput: int = 0
    autoscale: bool = False
    regions: int = 1

    @classmethod
    def of(cls, resource: Resource) -> "Shape":
        tier = tier_of(resource)
        replicas = tier.replicas.get(resource.region, []) if tier else []
        return cls(resource.engine, resource.throughput, resource.autoscale, 1 + len(replicas))

    @classmethod
    def on(cls, tier: Tier, region: str) -> "Shape":
        if not (throughput := tier.throughput):
            return cls(tier.engine)
        regions = 1 + len(tier.replicas.get(region, []))
        return cls(tier.engine, throughput.units, throughput.autoscale, regions)

    def capacity_an_hour(self, peak: float = 0) -> Quantities:
        """Autoscale bills an hour's peak of request units a second, and at least a tenth."""
        if self.engine == "sqlite":
            return {"sqlite_file": 1 / HOURS_A_MONTH}
        if self.autoscale:
            units = min(max(peak, self.throughput / 10), self.throughput)
            return {"cosmos_autoscale": units / 100 * self.regions}
        return {"cosmos_manual": self.throughput / 100 * self.regions} if self.throughput else {}

    def capacity(self, hours: float, peak: float = 0) -> Quantities:
        return {item: amount * hours for item, amount in self.capacity_an_hour(peak).items()}

    def operations(self, request_units: float, transactions: float, blobs: float) -> Quantities:
        serverless = self.engine == "cosmos" and not self.throughput
        return {
            "cosmos_serverless": request_units / 1e6 * serverless,
            "tables_transactions": transactions / 1e4,
            "blob_operations": blobs / 1e4,
        }

    def storage(self, record_bytes: float, file_bytes: float, months: float = 1) -> Quantities:
        if self.engine == "sqlite":
            return {"sqlite_storage": (record_bytes + file_bytes) / GB * months}
        return {
            f"{self.engine}_storage": record_bytes / GB * months * self.regions,
            "blob_storage": file_bytes / GB * months,
        }


def tier_of(resource: Resource) -> Tier | None:
    """Return a tier that makes sites like this one."""
    alike = [tier for tier in all_tiers() if tier.model is resource.model]
    return next(
        (tier for tier in alike if tier.workload == resource.workload), alike[0] if alike else None
    )
