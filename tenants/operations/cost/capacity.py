"""Note the capacity held in each hour, and divide that hour among the tenants who were there.

The catalog keeps only today's throughput and tenants, so neither can be worked out afterwards.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet, Sum

from tenants.isolation import MODELS
from tenants.models import Move, Placement, Pool, Resource, Stage, Tenant
from tenants.operations.cost.prices import Shape
from tenants.operations.metering import span_start
from tenants.operations.models import Reservation, Share, Statement, Usage

HOUR = timedelta(hours=1)


class Stay(NamedTuple):
    """A tenant's time on a resource."""

    placement: Placement
    slug: str
    # None while it lasts.
    until: datetime | None


def note_reservations(now: datetime) -> None:
    """Record this hour's capacity, and any missed hours as idle ones. Safe to repeat."""
    hour, month = span_start(now.timestamp(), 3600), month_of(now)
    noted = Reservation.objects.filter(month=month).order_by("hour", "pk")
    before = list(noted.values_list("pk", "hour", "level"))
    known = {(row.resource, row.item): row for row in noted.all()}
    last_hours = {row.resource: row.hour for row in known.values()}
    peaks, ledger, rows = _peaks(hour), Ledger(month), []
    for resource in _paid_for():
        shape = Shape.of(resource)
        first = max(span_start(resource.created.timestamp(), 3600), midnight(month))
        last = last_hours.get(resource.pk, first - HOUR)
        if hour < max(first, last):
            continue
        for item, level in shape.capacity_an_hour(peaks[resource.pk]).items():
            old = known.get((resource.pk, item)) or Reservation(hour=last)
            idle = shape.capacity_an_hour()[item]
            # The last hour noted is divided once more, now that all of its usage is in.
            levels = {old.hour: old.level} if old.level else {}
            levels |= {last + n * HOUR: idle for n in range(1, (hour - last) // HOUR)}
            levels[hour] = max(level, levels.get(hour, 0))
            row = Reservation(month=month, resource=resource.pk, item=item, hour=hour)
            row.level, row.quantity = levels[hour], old.quantity - old.level + sum(levels.values())
            rows.append(row)
            for start, quantity in levels.items():
                ledger.divide(resource, item, start, quantity)
    with transaction.atomic():
        Statement.objects.select_for_update().get_or_create(
            month=month, defaults={"calculated": midnight(month)}
        )
        # Otherwise another worker has noted the same hours meanwhile.
        if list(noted.values_list("pk", "hour", "level")) == before:
            _upsert(Reservation, rows, [], [])
            _upsert(Share, ledger.changed(), ["tenant_id"], ["workspace", "tier", "weight"])


class Ledger:
    """A month's shares, in memory."""

    def __init__(self, month: date) -> None:
        self._month = month
        self._shares = defaultdict[tuple[str, str], dict[UUID, Share]](dict)
        for share in Share.objects.filter(month=month).iterator():
            share.pk = None
            self._shares[share.resource, share.item][share.tenant_id] = share
        self._touched: set[tuple[str, str]] = set()
        self._stays = defaultdict[str, list[Stay]](list)
        left = departures()
        placements = Placement.objects.filter(tenant__in=living()).annotate(slug=F("tenant__slug"))
        for placement in placements.order_by("created").iterator():
            resource = resource_of(placement)
            # Capacity of its own is held on a tenant's behalf until the old copy is purged.
            until = None if resource == placement.pk else left.get(placement.pk)
            self._stays[resource].append(Stay(placement, placement.slug, until))
        self._usage: dict[datetime, dict[str, float]] = {}

    def divide(self, resource: Resource, item: str, hour: datetime, quantity: float) -> None:
        """Divide an hour by use, or evenly if it had none. This replaces an earlier division."""
        shares = self._shares[resource.pk, item]
        self._touched.add((resource.pk, item))
        used = defaultdict[UUID, float](float)
        for placement, slug, until in self._stays[resource.pk]:
            if placement.created < hour + HOUR and (until is None or until > hour):
                tenant = placement.tenant_id
                used[tenant] += self._used(hour).get(placement.pk, 0)
                if tenant not in shares:
                    key = {"resource": resource.pk, "item": item, "tenant_id": tenant}
                    shares[tenant] = Share(month=self._month, hour=hour, **key)
                shares[tenant].workspace, shares[tenant].tier = slug, placement.tier
        for tenant, amount in used.items():
            share = shares[tenant]
            if share.hour != hour:
                share.hour, share.level, share.weight = hour, 0, 0
            share.weight = max(share.weight, amount)
        # A deleted tenant's usage goes with it, so its part of the hour stands on what was seen.
        present = [share for share in shares.values() if share.hour == hour]
        whole = sum(share.weight for share in present)
        for share in present:
            level = quantity * (share.weight / whole if whole else 1 / len(present))
            share.quantity, share.level = max(0, share.quantity + level - share.level), level

    def changed(self) -> list[Share]:
        return [share for key in sorted(self._touched) for share in self._shares[key].values()]

    def _used(self, hour: datetime) -> dict[str, float]:
        """Return each placement's request units in an hour, or else its entities."""
        if hour not in self._usage:
            rows = Usage.objects.filter(span=Usage.Span.HOUR, start=hour)
            counts = rows.values_list("placement", "request_units", "entities")
            self._usage[hour] = {pk: units or entities for pk, units, entities in counts}
        return self._usage[hour]


def resource_of(placement: Placement) -> str:
    """Return the name of the pool whose bill it shares, or else its own id."""
    shares = placement.pool_id and placement.model.throughput_of != "placement"
    return str(placement.pool_id) if shares else placement.id


def departures() -> dict[str, datetime | None]:
    """Return when each placement was left, or was abandoned as the target of a move."""
    moves = Move.objects.exclude(source=F("target")).exclude(ended=None)
    abandoned = moves.exclude(phase=Move.Phase.DONE).values_list("target", "ended")
    return dict([*abandoned, *moves.filter(phase=Move.Phase.DONE).values_list("source", "ended")])


def living() -> QuerySet[Tenant]:
    return Tenant.objects.exclude(state=Tenant.State.DELETING)


def month_of(moment: datetime) -> date:
    return moment.astimezone(UTC).date().replace(day=1)


def midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


def _paid_for() -> Iterator[Resource]:
    own = [name for (_, name), model in MODELS.items() if model.throughput_of == "placement"]
    exists = Q(stage__gte=Stage.BUILT, stage__lt=Stage.RELEASED)
    yield from Pool.objects.filter(exists).exclude(isolation__in=own)
    own_capacity = Q(engine="cosmos", isolation__in=own) | Q(engine="sqlite", pool=None)
    yield from Placement.objects.filter(exists, own_capacity)


def _peaks(hour: datetime) -> defaultdict[str, float]:
    """Return each resource's highest request units a second in the recent part of this hour."""
    moments = Usage.objects.filter(
        span=Usage.Span.MOMENT, start__gte=hour, start__lt=hour + HOUR, request_units__gt=0
    )
    placements = Placement.objects.filter(pk__in=moments.values("placement"))
    resources = {placement.pk: resource_of(placement) for placement in placements}
    loads: defaultdict[tuple[str, datetime], float] = defaultdict(float)
    for placement_id, start, units in (
        moments.values_list("placement", "start").annotate(Sum("request_units")).iterator()
    ):
        loads[resources.get(placement_id, ""), start] += units / Usage.Span.MOMENT
    peaks: defaultdict[str, float] = defaultdict(float)
    for (resource, _), load in loads.items():
        peaks[resource] = max(peaks[resource], load)
    return peaks


def _upsert(model: Any, rows: list[Any], key: list[str], fields: list[str]) -> None:
    model.objects.bulk_create(
        rows,
        batch_size=500,
        update_conflicts=True,
        unique_fields=["month", "resource", "item", *key],
        update_fields=["quantity", "hour", "level", *fields],
    )
