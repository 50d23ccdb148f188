"""Note, hour by hour, the capacity that is held. The catalog keeps only today's throughput."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta

from django.db.models import Q, Sum

from tenants.isolation import MODELS
from tenants.models import Placement, Pool, Resource, Stage
from tenants.operations.cost.prices import Shape
from tenants.operations.metering import span_start
from tenants.operations.models import Reservation, Usage

HOUR = timedelta(hours=1)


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
