"""Usage over time, read from the catalog and made into charts."""

import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet, Sum
from django.utils import timezone

from tenants.models import Move, Tenant
from tenants.operations.charts import Chart, Mark, Series
from tenants.operations.metering import span_start
from tenants.operations.models import COUNTERS, Usage
from tenants.tiers import Tier

Row = Mapping[str, Any]


class Period(NamedTuple):
    name: str
    label: str
    span: int
    columns: int
    time_format: str
    each: str

    def starts(self) -> list[datetime]:
        last = span_start(time.time(), self.span)
        return [last - timedelta(seconds=self.span * n) for n in reversed(range(self.columns))]

    def usage(self) -> QuerySet[Usage]:
        return Usage.objects.filter(span=self.span, start__gte=self.starts()[0])

    def times(self, starts: Iterable[datetime]) -> list[str]:
        # Days are cut at midnight in UTC, wherever the reader is.
        zone = UTC if self.span == Usage.Span.DAY else timezone.get_current_timezone()
        return [f"{start.astimezone(zone):{self.time_format}}" for start in starts]


PERIODS = [
    Period("now", "Last 10 minutes", Usage.Span.MOMENT, 60, "%H:%M:%S", "per 10 seconds"),
    Period("days", "Last 2 days", Usage.Span.HOUR, 48, "%a %H:%M", "per hour"),
    Period("month", "Last 30 days", Usage.Span.DAY, 30, "%d %b", "per day"),
]


def period_named(name: str | None) -> Period:
    return next((period for period in PERIODS if period.name == name), PERIODS[0])


def sums(*counters: str) -> dict[str, Sum]:
    """For annotate(), which refuses a field's own name: `requests` comes as `all_requests`."""
    return {f"all_{name}": Sum(name, default=0) for name in counters or COUNTERS}


class History:
    """One tenant's usage in a period."""

    def __init__(self, tenant: Tenant, period: Period) -> None:
        self.period = period
        self._starts = period.starts()
        self._times = period.times(self._starts)
        self._rows = list(period.usage().filter(tenant=tenant))
        # A move explains a step in the charts, and changes the budget.
        moves = tenant.moves.filter(phase=Move.Phase.DONE, ended__gte=self._starts[0])[:1]
        self._moved = [(m.requested + m.duration, f"Moved to {m.to_tier.title()}") for m in moves]

    def values(self, counter: str, *, upkeep: bool = False) -> list[float]:
        totals = dict.fromkeys(self._starts, 0.0)
        for row in self._rows:
            if row.start in totals and upkeep != bool(row.placement):
                totals[row.start] += getattr(row, counter)
        return list(totals.values())

    def total(self, counter: str) -> float:
        return sum(self.values(counter))

    def charts(self, tier: Tier | None, events: Iterable[tuple[datetime, str]] = ()) -> list[Chart]:
        """Return the charts of requests, latency and storage. `tier` draws its budget on them."""
        return [self._requests(tier, [*events, *self._moved]), self._latency(), self._store_load()]

    def store_replies(self) -> Chart:
        series = [
            Series(f"{status} from storage", self.values(f"store_{status}"), colour)
            for status, colour in ((429, "refused"), (500, "failed"), (503, "c3"))
        ]
        return Chart("Throttling and errors in storage", self._times, series)

    def _requests(self, tier: Tier | None, events: Iterable[tuple[datetime, str]]) -> Chart:
        span = self.period.span
        failed = [a + b for a, b in zip(*map(self.values, ["errors", "unavailable"]), strict=True)]
        served = [a - b for a, b in zip(self.values("requests"), failed, strict=True)]
        # A budget is a rate, and an hour's average would hide the moments that passed it.
        live = span == Usage.Span.MOMENT
        series = [
            Series(label, [value / span if live else value for value in values], colour)
            for label, values, colour in (
                ("Served", served, "c1"),
                ("Failed (500, 503)", failed, "failed"),
                ("Over budget (429)", self.values("rejected"), "refused"),
            )
        ]
        length = timedelta(seconds=span * len(self._starts))
        marks = [Mark(round((at - self._starts[0]) / length * 100, 2), what) for at, what in events]
        return Chart(
            "Requests a second" if live else f"Requests, {self.period.each}",
            self._times,
            series,
            tier.request_rate if tier and live else None,
            [mark for mark in marks if 0 <= mark.at <= 100],
        )

    def _latency(self) -> Chart:
        pairs = zip(self.values("request_seconds"), self.values("requests"), strict=True)
        means = [1000 * seconds / count if count else 0 for seconds, count in pairs]
        return Chart("Time to answer, in ms", self._times, [Series("Mean", means, "c2")])

    def _store_load(self) -> Chart:
        on_cosmos = any(row.request_units for row in self._rows)
        counter = "request_units" if on_cosmos else "entities"
        series = [
            Series("Own use", self.values(counter), "c1"),
            Series("Moves and other upkeep", self.values(counter, upkeep=True), "rest"),
        ]
        title = "Request units" if on_cosmos else "Records read and written"
        return Chart(f"{title}, {self.period.each}", self._times, series)


def top_consumers(period: Period, counter: str, label: str) -> tuple[Chart, list[Row]]:
    """Return a chart of the five heaviest tenants and the rest, and the totals of the top ten."""
    usage, starts, total = period.usage().exclude(placement=""), period.starts(), f"all_{counter}"
    ranked = usage.values("tenant").annotate(**sums()).filter(**{f"{total}__gt": 0})
    top = list(ranked.order_by(f"-{total}")[:10])
    tenants = Tenant.objects.select_related("route__source").in_bulk(row["tenant"] for row in top)
    rows: list[Row] = [
        {**row, "tenant": tenants[row["tenant"]]} for row in top if row["tenant"] in tenants
    ]

    def over_time(chosen: QuerySet[Usage]) -> list[float]:
        amounts = dict(chosen.values_list("start").annotate(Sum(counter)))
        return [amounts.get(start, 0) for start in starts]

    five = [row["tenant"] for row in rows[:5]]
    series = [
        Series(tenant.slug, over_time(usage.filter(tenant=tenant)), f"c{number}")
        for number, tenant in enumerate(five, 1)
    ]
    if len(top) > len(five):
        series.append(Series("All others", over_time(usage.exclude(tenant__in=five)), "rest"))
    return Chart(f"{label}, {period.each}", period.times(starts), series), rows
