"""What each tenant has lately asked of the placement that it is served from."""

from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Count, F, Max, Q, QuerySet, Sum
from django.utils import timezone

from tenants.models import Placement
from tenants.operations.models import Usage

RECENT = timedelta(minutes=5)


class Load(NamedTuple):
    placement: Placement
    # Request units on Cosmos DB, and otherwise entities.
    amount: float
    # Requests, and those of them that were over its budget.
    sent: int
    rejected: int
    # The ten-second spans in which some were.
    throttled: int
    # The most requests a second that it sent, and the most load a second on one partition.
    demand: float
    hottest: float


def recent_loads() -> list[Load]:
    """Return the load on each placement that was used lately, heaviest first."""
    span, sent = Usage.Span.MOMENT, F("requests") + F("rejected")
    recent = Usage.objects.filter(span=span, start__gte=timezone.now() - RECENT)
    placements = {row.pk: row for row in homes().filter(pk__in=recent.values("placement"))}
    by_placement = recent.values_list("placement")
    totals = by_placement.annotate(
        units=Sum("request_units"),
        rows=Sum("entities"),
        asked=Sum(sent),
        refused=Sum("rejected"),
        throttled=Count("pk", filter=Q(rejected__gt=0)),
        demand=Max(sent),
        peak=Max("hottest"),
    ).order_by("-units", "-rows")
    return [
        Load(placements[pk], units or rows, asked, refused, throttled, demand / span, peak / span)
        for pk, units, rows, asked, refused, throttled, demand, peak in totals
        if pk in placements
    ]


def grouped(loads: list[Load], by: Callable[[Placement], str]) -> dict[str, list[Load]]:
    groups = defaultdict(list)
    for load in loads:
        groups[by(load.placement)].append(load)
    return groups


def homes() -> QuerySet[Placement]:
    return Placement.objects.filter(tenant__route__source=F("pk")).select_related("tenant", "pool")
