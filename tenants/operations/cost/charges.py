"""A month's cost, tenant by tenant: dedicated resources in full, shared ones by share of use.

Capacity held is noted hour by hour, since the catalog keeps only today's throughput.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet, Sum

from tenants.isolation import MODELS
from tenants.models import Move, Placement, Pool, Resource, Stage, Tenant
from tenants.operations.cost.prices import PriceSheet, Shape
from tenants.operations.history import sums
from tenants.operations.metering import span_start
from tenants.operations.models import Charge, Footprint, Reservation, Statement, Usage

HOUR = timedelta(hours=1)
UPKEEP = "upkeep"
COLUMNS = [
    *("workspace", "tenant_id", "tier", "resource", "share"),
    *("requests", "request_units", "transactions", "capacity", "operations", "storage", "total"),
]
_USED = ["requests", "request_units", "transactions", "blob_operations", "entities"]
_UNUSED = {f"all_{name}": 0 for name in _USED}


def note_reservations(now: datetime) -> None:
    """Record this hour's capacity, and any missed hours as idle ones. Safe to repeat."""
    hour, month = span_start(now.timestamp(), 3600), month_of(now)
    known = {(row.resource, row.item): row for row in Reservation.objects.filter(month=month)}
    last_hours = {row.resource: row.hour for row in sorted(known.values(), key=lambda r: r.hour)}
    peaks, rows = _peaks(hour), []
    for resource in _paid_for():
        shape = Shape.of(resource)
        first = max(span_start(resource.created.timestamp(), 3600), midnight(month))
        missed = max(0, (hour - last_hours.get(resource.pk, first - HOUR)) // HOUR - 1)
        for item, level in shape.capacity_an_hour(peaks[resource.pk]).items():
            old = known.get((resource.pk, item))
            so_far = old.level if old and old.hour == hour else 0
            quantity = (old.quantity if old else 0) + missed * shape.capacity_an_hour()[item]
            row = Reservation(month=month, resource=resource.pk, item=item, hour=hour)
            row.level = max(level, so_far)
            row.quantity = quantity + row.level - so_far
            rows.append(row)
    Reservation.objects.bulk_create(
        rows,
        batch_size=500,
        update_conflicts=True,
        unique_fields=["month", "resource", "item"],
        update_fields=["quantity", "hour", "level"],
    )


def resource_of(placement: Placement) -> str:
    """Return the name of the pool whose bill it shares, or else its own id."""
    shares = placement.pool_id and placement.model.throughput_of != "placement"
    return str(placement.pool_id) if shares else placement.id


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
    moments = Usage.objects.filter(span=Usage.Span.MOMENT, start__gte=hour, request_units__gt=0)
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


def update_statements(now: datetime) -> None:
    """Bring this month's charges up to date, and close any earlier month that is still open."""
    note_reservations(now)
    this_month = month_of(now)
    earlier = Statement.objects.filter(month__lt=this_month)
    unclosed = [row.month for row in earlier if row.calculated < _end_of(row.month)]
    for month in [*unclosed, this_month]:
        charges = charges_for(month, now)
        with transaction.atomic():
            # This locks the row, so two calculations cannot both add their charges.
            Statement.objects.update_or_create(month=month, defaults={"calculated": now})
            Charge.objects.filter(statement=month).delete()
            Charge.objects.bulk_create(charges, batch_size=500)


def charges_for(month: date, now: datetime) -> list[Charge]:
    sheet, bills = PriceSheet(), defaultdict[str, Decimal](Decimal)
    for held in Reservation.objects.filter(month=month):
        bills[held.resource] += sheet.cost({held.item: held.quantity})
    # A deleted tenant's usage goes with it, so its charges stand on what was last seen.
    deleted = Charge.objects.filter(statement=month, tenant_id__isnull=False).exclude(
        tenant_id__in=_living().values("pk")
    )
    sharing = defaultdict[str, list[Charge]](list)
    for charge in [*deleted, *_direct_charges(month, now, sheet)]:
        sharing[charge.resource].append(charge)
    for resource in bills.keys() - sharing.keys():
        sharing[resource].append(Charge(statement_id=month, resource=resource))

    for resource, charges in sharing.items():
        weights = [charge.weight for charge in charges]
        weights = weights if any(weights) else [1] * len(weights)
        whole, parts = sum(weights), split(bills[resource], weights)
        for charge, weight, part in zip(charges, weights, parts, strict=True):
            charge.share, charge.capacity = round(weight / whole, 6), part
            charge.total = charge.capacity + charge.operations + charge.storage
    return [charge for charges in sharing.values() for charge in charges]


def split(amount: Decimal, weights: Sequence[float]) -> list[Decimal]:
    """Divide an amount in proportion, into millionths that add up to it exactly."""
    exact = list(map(Fraction, weights))
    millionths, whole = int(amount.scaleb(6)), sum(exact)
    parts, reached, given = [], Fraction(0), 0
    # Rounding the running total, and not each part, leaves nothing over.
    for weight in exact:
        reached += weight
        part = round(millionths * reached / whole) - given
        given += part
        parts.append(Decimal(part).scaleb(-6))
    return parts


def write_csv(statement: Statement, file: Any) -> None:
    """No cell holds free text, and none can start with a character that begins a formula."""
    writer = csv.writer(file)
    writer.writerow(["month", *COLUMNS])
    rows = statement.charge_set.order_by("workspace", "resource").values_list(*COLUMNS)
    for row in rows.iterator():
        cells = [f"{cell:f}" if isinstance(cell, Decimal | float) else cell for cell in row]
        writer.writerow([f"{statement.month:%Y-%m}", *cells])


def _direct_charges(month: date, now: datetime, sheet: PriceSheet) -> Iterator[Charge]:
    """Yield what each placement, and each tenant's upkeep, ran up alone."""
    start, end = midnight(month), _end_of(month)
    days = Usage.objects.filter(span=Usage.Span.DAY, start__gte=start, start__lt=end)
    totals = days.values("tenant", "placement").annotate(**sums(*_USED))
    used = {(row["tenant"], row["placement"]): row for row in totals}
    stored = {
        pk: sizes for pk, *sizes in Footprint.objects.values_list("pk", "bytes", "file_bytes")
    }
    moves = Move.objects.exclude(source=F("target"))
    done = moves.filter(phase=Move.Phase.DONE)
    left, arrived = (dict(done.values_list(side, "ended")) for side in ("source", "target"))
    abandoned = set(moves.exclude(phase=Move.Phase.DONE).values_list("target", flat=True))

    def charge(placement: Placement, slug: str, row: Any, resource: str, shape: Shape) -> Charge:
        billed = row["all_request_units"], row["all_transactions"], row["all_blob_operations"]
        return Charge(
            statement_id=month,
            tenant_id=placement.tenant_id,
            workspace=slug,
            tier=placement.tier,
            resource=resource,
            weight=row["all_request_units" if shape.engine == "cosmos" else "all_entities"],
            requests=row["all_requests"],
            request_units=row["all_request_units"],
            transactions=row["all_transactions"],
            operations=sheet.cost(shape.operations(*billed)),
        )

    held = set(Reservation.objects.filter(month=month).values_list("resource", flat=True))
    placements = Placement.objects.filter(created__lt=end, tenant__in=_living()).annotate(
        slug=F("tenant__slug")
    )
    for placement in placements.order_by("-created").iterator():
        shape, slug = Shape.of(placement), placement.slug
        if upkeep := used.pop((placement.tenant_id, ""), None):
            yield charge(placement, slug, upkeep, UPKEEP, shape)
        since = max(start, arrived.get(placement.pk) or placement.created)
        until = min(end, now, left.get(placement.pk) or now)
        months = 0 if placement.pk in abandoned else max(0, (until - since) / (end - start))
        row = used.get((placement.tenant_id, placement.pk), _UNUSED)
        if months or row is not _UNUSED or placement.pk in held:
            own = charge(placement, slug, row, resource_of(placement), shape)
            record_bytes, file_bytes = stored.get(placement.tenant_id, (0, 0))
            own.storage = sheet.cost(shape.storage(record_bytes, file_bytes, months))
            yield own


def _living() -> QuerySet[Tenant]:
    return Tenant.objects.exclude(state=Tenant.State.DELETING)


def _end_of(month: date) -> datetime:
    return midnight((month + timedelta(days=31)).replace(day=1))
