"""A month's cost, tenant by tenant: its shares of capacity, its operations and its storage."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from django.db import transaction
from django.db.models import F, OuterRef, Subquery, Sum

from tenants.models import Move, Placement
from tenants.operations.cost.capacity import (
    living,
    midnight,
    month_of,
    note_reservations,
    resource_of,
)
from tenants.operations.cost.prices import PriceSheet, Shape
from tenants.operations.history import sums
from tenants.operations.models import Charge, Footprint, Reservation, Share, Statement, Usage

UPKEEP = "upkeep"
COLUMNS = [
    *("workspace", "tenant_id", "tier", "resource", "share"),
    *("requests", "request_units", "transactions", "capacity", "operations", "storage", "total"),
    "workspace_total",
]
_USED = ["requests", "request_units", "transactions", "blob_operations", "entities"]
_UNUSED = {f"all_{name}": 0 for name in _USED}


def update_statements(now: datetime) -> None:
    """Bring this month's charges up to date, and close any earlier month that is still open."""
    this_month = month_of(now)
    earlier = Statement.objects.filter(month__lt=this_month)
    unclosed = [row.month for row in earlier if row.calculated < _end_of(row.month)]
    for month in [*unclosed, this_month]:
        note_reservations(min(now, _end_of(month) - timedelta(seconds=1)))
        charges = charges_for(month, now)
        with transaction.atomic():
            # This locks the row, so two calculations cannot both add their charges.
            statement = Statement.objects.select_for_update().get(month=month)
            if statement.calculated >= _end_of(month):
                continue
            Statement.objects.filter(month=month).update(calculated=now)
            Charge.objects.filter(statement=month).delete()
            Charge.objects.bulk_create(charges, batch_size=500)
    Share.objects.filter(month__lt=this_month - timedelta(days=31)).delete()


def charges_for(month: date, now: datetime) -> list[Charge]:
    sheet = PriceSheet()
    # A deleted tenant's usage goes with it, so its charges stand on what was last seen.
    deleted = Charge.objects.filter(statement=month, tenant_id__isnull=False).exclude(
        tenant_id__in=living().values("pk")
    )
    lines = [*deleted, *_direct_charges(month, now, sheet)]
    line_of = {(line.resource, line.tenant_id): line for line in reversed(lines)}
    for line in lines:
        line.capacity, line.share = Decimal(0), 0
    shares = defaultdict[tuple[str, str], list[Share]](list)
    for share in Share.objects.filter(month=month).order_by("pk").iterator():
        shares[share.resource, share.item].append(share)
    bills = defaultdict[str, Decimal](Decimal)
    for held in Reservation.objects.filter(month=month):
        payers, bill = shares[held.resource, held.item], sheet.cost({held.item: held.quantity})
        bills[held.resource] += bill
        # The hours in which nobody was there. Anything less than that is rounding.
        spare = held.quantity - sum(payer.quantity for payer in payers)
        if spare > 1e-9 * held.quantity:
            payers.append(Share(quantity=spare))
        for payer, part in zip(payers, split(bill, [p.quantity for p in payers]), strict=True):
            if (key := (held.resource, payer.tenant_id)) not in line_of:
                who = {name: getattr(payer, name) for name in ("tenant_id", "workspace", "tier")}
                line_of[key] = Charge(statement_id=month, resource=held.resource, **who)
                lines.append(line_of[key])
            line_of[key].capacity += part
    for line in lines:
        line.share = round(float(line.capacity / (bills[line.resource] or 1)), 6)
        line.total = line.capacity + line.operations + line.storage
    return lines


def workspace_total() -> Subquery:
    """For annotate(): the sum of all the lines that a charge's tenant has in the same month."""
    lines = Charge.objects.filter(statement=OuterRef("statement"), tenant_id=OuterRef("tenant_id"))
    return Subquery(lines.values("tenant_id").annotate(sum=Sum("total")).values("sum"))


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
    lines = statement.charge_set.annotate(workspace_total=workspace_total())
    rows = lines.order_by("workspace", "resource").values_list(*COLUMNS)
    for row in rows.iterator():
        cells = [f"{cell:.6f}" if isinstance(cell, Decimal | float) else cell for cell in row]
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

    placements = Placement.objects.filter(created__lt=end, tenant__in=living()).annotate(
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
        if months or row is not _UNUSED:
            own = charge(placement, slug, row, resource_of(placement), shape)
            record_bytes, file_bytes = stored.get(placement.tenant_id, (0, 0))
            own.storage = sheet.cost(shape.storage(record_bytes, file_bytes, months))
            yield own


def _end_of(month: date) -> datetime:
    return midnight((month + timedelta(days=31)).replace(day=1))
