"""What the advisor looks for in each tenant's recent load. Each rule reads the catalog alone."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from django.db.models import Count, F, Max, Q, QuerySet, Sum
from django.utils import timezone

from tenants.isolation import MODELS
from tenants.models import Account, Placement, Pool
from tenants.operations.cost.capacity import resource_of
from tenants.operations.cost.estimates import Estimate
from tenants.operations.cost.limits import GB, PARTITION_BYTES, PARTITION_TARGET
from tenants.operations.models import Footprint, Usage
from tenants.quotas import declared
from tenants.tiers import SERVERLESS_UNITS, Tier, all_tiers

RECENT = timedelta(minutes=5)
NEARLY = 0.8
IDLE_FOR = timedelta(days=7)
# A large share of a quiet pool harms nobody. So a dominant tenant must also be throttled in this
# many spans, or use this part of what the pool can take.
THROTTLED_SPANS, PART_OF_LOAD = 3, 0.25
# The entities a second that a pool outside Cosmos DB is reckoned to take.
ENTITIES = 800
# The most findings of one kind at a time.
MOST = 100
SPLIT = "No higher plan has larger partitions. Split its largest group."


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


def most_load(pool: Pool) -> int:
    """Return the request units, or else entities, that a pool can take in a second."""
    return pool.throughput or (SERVERLESS_UNITS if pool.engine == "cosmos" else ENTITIES)


def homes() -> QuerySet[Placement]:
    return Placement.objects.filter(tenant__route__source=F("pk")).select_related("tenant", "pool")


class Advice(NamedTuple):
    placement: Placement
    evidence: str
    tier: Tier | None
    # What to do if no tier would help.
    remedy: str


def dominant_tenants(recent: list[Load]) -> Iterator[Advice]:
    for resource, loads in grouped(recent, by=resource_of).items():
        pool = loads[0].placement.pool
        if not pool or pool.pk != resource or pool.used < 2:
            continue
        used, sent = sum(load.amount for load in loads), sum(load.sent for load in loads)
        busy = most_load(pool) * PART_OF_LOAD * RECENT.total_seconds()
        for load in loads:
            # A budget caps what a tenant uses, so one that is held back shows in what it sends.
            held_back = load.throttled >= THROTTLED_SPANS and load.sent > sent / 2
            if held_back or (load.amount >= busy and load.amount > used / 2):
                yield Advice(
                    load.placement,
                    f"In the last 5 minutes it sent {load.sent / (sent or 1):.0%} of the requests "
                    f"to {pool}, a pool of {pool.used:,}, and used {load.amount / (used or 1):.0%} "
                    f"of the {used:,.0f} {_unit(load.placement)}. It sent up to {load.demand:,.0f} "
                    f"requests a second, and {load.rejected:,} were over its budget.",
                    _step_up(load.placement, partial(_admits, load.demand)),
                    "No plan's budget is that large. Ask its owners to slow down, or suspend it.",
                )


def hot_partitions(recent: list[Load]) -> Iterator[Advice]:
    for engine, loads in grouped(recent, by=lambda placement: placement.engine).items():
        for placement, *_, hottest in loads if engine in PARTITION_TARGET else ():
            target = _partition_target(engine, placement.throughput)
            if hottest >= NEARLY * target:
                yield Advice(
                    placement,
                    f"Its busiest partition took {hottest:,.0f} {_unit(placement)} a second in the "
                    f"last 5 minutes, and can take {target:,}.",
                    _step_up(placement, partial(_takes_more, target)),
                    SPLIT if target == PARTITION_TARGET[engine] else "Raise its throughput.",
                )


def large_partitions() -> Iterator[Advice]:
    large = homes().filter(
        engine="cosmos", tenant__footprint__largest__gte=NEARLY * PARTITION_BYTES
    )
    for placement in large.annotate(largest=F("tenant__footprint__largest"))[:MOST]:
        yield Advice(
            placement,
            f"Its fullest partition holds {placement.largest / GB:.1f} GB. At 20 GB Cosmos DB "
            "refuses more, whereas Table Storage has no such limit.",
            _step_up(placement, lambda tier: tier.engine == "tables"),
            SPLIT,
        )


def full_accounts(recent: list[Load]) -> Iterator[Advice]:
    taken = defaultdict[tuple[str, str], float](float)
    for pool in Pool.objects.filter(engine="cosmos"):
        resources = pool.model.pool_resources + pool.used * pool.model.placement_resources
        taken[Account.Service.COSMOS, pool.account] += resources
    by_account = grouped(recent, by=lambda placement: f"{placement.engine}/{placement.account}")
    for name, loads in by_account.items():
        if name.startswith("tables/"):
            rate = sum(load.amount for load in loads) / RECENT.total_seconds()
            taken[Account.Service.STORAGE, name.removeprefix("tables/")] = rate
    for (service, name), amount in taken.items():
        account = Account(service=service, name=name)
        if amount < NEARLY * account.limit:
            continue
        engine = "cosmos" if service == Account.Service.COSMOS else "tables"
        loads = by_account.get(f"{engine}/{name}", [])
        # Leaving a shared container frees none of an account's databases and containers.
        inside = homes().filter(engine=engine, account=name).exclude(isolation="partition_key")
        busiest = [load.placement for load in loads if load.placement.isolation != "partition_key"]
        if placement := busiest[0] if busiest else inside.first():
            yield Advice(
                placement,
                f"The {account} is at {amount:,.0f} of its {account.limit:,} {account.unit}, and "
                "no workspace in it is busier than this one.",
                _step_up(placement, lambda tier: tier.model.dedicated),
                "Drain one of the account's pools.",
            )


def idle_capacity() -> Iterator[Advice]:
    since = timezone.now() - IDLE_FOR
    own = Q(pool=None)
    for (engine, isolation), model in MODELS.items():
        if model.throughput_of == "placement":
            own |= Q(engine=engine, isolation=isolation)
    hours = Usage.objects.filter(span=Usage.Span.HOUR, start__gte=since).exclude(placement="")
    # Under one request in ten seconds, and ten request units a second, in every hour.
    busy = hours.filter(Q(requests__gte=360) | Q(request_units__gte=36_000))
    # An owner's own key is a reason to be alone that no usage shows.
    idle = (
        homes().filter(own, created__lt=since, key_uri="").exclude(pk__in=busy.values("placement"))
    )
    for placement in idle.order_by("-throughput", "created")[:MOST]:
        estimate = Estimate(placement)
        lower = [tier for tier in _tiers_around(placement)[0] if _fits(placement, tier)]
        # The nearest plan that saves something takes the least away.
        tier = next((tier for tier in lower[::-1] if estimate.on(tier) < estimate.here()), None)
        if tier or placement.throughput:
            peak = hours.filter(placement=placement.pk).aggregate(most=Max("requests", default=0))
            held = f"{placement.throughput:,} RU/s" if placement.throughput else "storage"
            yield Advice(
                placement,
                f"It has {held} of its own, and its busiest hour in 7 days had "
                f"{peak['most']:,} requests.",
                tier,
                "No cheaper plan would hold it. Lower its throughput.",
            )


def _unit(placement: Placement) -> str:
    return {"cosmos": "request units", "tables": "entities"}.get(placement.engine, "records")


def _tiers_around(placement: Placement) -> tuple[list[Tier], list[Tier]]:
    tiers = all_tiers()
    at = next((n for n, tier in enumerate(tiers) if tier.name == placement.tier), 0)
    return tiers[:at], tiers[at + 1 :]


def _step_up(placement: Placement, helps: Callable[[Tier], bool]) -> Tier | None:
    return next(filter(helps, _tiers_around(placement)[1]), None)


def _admits(demand: float, tier: Tier) -> bool:
    return tier.request_rate is None or demand <= NEARLY * tier.request_rate


def _fits(placement: Placement, tier: Tier) -> bool:
    footprint = Footprint.objects.filter(tenant=placement.tenant_id).first() or Footprint()
    limits = {name: quota.limit_on(tier) for name, quota in declared().items()}
    return all(
        most is None or footprint.quotas.get(name, 0) <= NEARLY * most
        for name, most in limits.items()
    )


def _partition_target(engine: str, throughput: int) -> int:
    return min(PARTITION_TARGET.get(engine, 0), throughput or 10_000)


def _takes_more(target: int, tier: Tier) -> bool:
    return _partition_target(tier.engine, tier.throughput.units if tier.throughput else 0) > target
