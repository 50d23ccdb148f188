"""What a month would cost at a tenant's recent pace, where it is or on another tier."""

from datetime import timedelta

from django.db.models import Sum
from django.utils import timezone

from tenants.models import Placement, Pool
from tenants.operations.cost.capacity import resource_of
from tenants.operations.cost.prices import HOURS_A_MONTH, PriceSheet, Shape
from tenants.operations.cost.rates import UNITS_A_CALL
from tenants.operations.history import sums
from tenants.operations.models import Footprint, Usage
from tenants.tiers import Tier

LOOKED_BACK = timedelta(hours=24)


class Estimate:
    def __init__(self, placement: Placement) -> None:
        self._placement, self._sheet = placement, PriceSheet()
        now = timezone.now()
        self._recent = Usage.objects.filter(span=Usage.Span.HOUR, start__gt=now - LOOKED_BACK)
        own = self._recent.filter(tenant=placement.tenant_id).exclude(placement="")
        self._used = own.aggregate(**sums())
        age = min(max(now - placement.tenant.created, timedelta(hours=1)), LOOKED_BACK)
        self._to_a_month = timedelta(hours=HOURS_A_MONTH) / age
        footprints = Footprint.objects.filter(tenant=placement.tenant_id)
        self._stored = footprints.first() or Footprint()

    def here(self) -> float:
        return self._month(Shape.of(self._placement), self._share_here())

    def on(self, tier: Tier) -> float:
        """A shared tier is taken as an even share of the pool that would be joined."""
        share = 1.0
        if tier.model.pool_size and tier.model.throughput_of != "placement":
            alike = {"engine": tier.engine, "isolation": tier.isolation, "workload": tier.workload}
            pool = Pool.objects.filter(**alike, is_open=True).last()
            share = 1 / (1 + (pool.used if pool else 0))
        return self._month(Shape.on(tier, self._placement.region), share)

    def _share_here(self) -> float:
        pool = self._placement.pool
        if pool is None or resource_of(self._placement) != pool.pk:
            return 1
        counter = "request_units" if pool.engine == "cosmos" else "entities"
        in_pool = self._recent.filter(placement__in=pool.placements.values("pk"))
        mine, everyone = (
            rows.aggregate(total=Sum(counter, default=0))["total"]
            for rows in (in_pool.filter(placement=self._placement.pk), in_pool)
        )
        return float(mine / everyone if everyone else 1 / max(pool.used, 1))

    def _month(self, shape: Shape, share: float) -> float:
        used = {name: amount * self._to_a_month for name, amount in self._used.items()}
        units = used["all_request_units"] or used["all_calls"] * UNITS_A_CALL
        transactions = (used["all_transactions"] or used["all_calls"]) * (shape.engine == "tables")
        parts = [
            shape.capacity(HOURS_A_MONTH * share, units / HOURS_A_MONTH / 3600),
            shape.operations(units, transactions, used["all_blob_operations"]),
            shape.storage(self._stored.bytes, self._stored.file_bytes),
        ]
        return float(sum(map(self._sheet.cost, parts)))
