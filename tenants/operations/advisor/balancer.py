"""Act on pools' load: measure it, relieve pools that one tenant dominates, and retire idle ones.

A tenant only ever moves within its tier and region.
"""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from storage_backends import Unavailable
from tenants.errors import Refused
from tenants.models import Job, Move, Placement, Pool, RoomLock, Stage, subject_of
from tenants.moves.actions import start_move
from tenants.operations import drains
from tenants.operations.advisor import rules
from tenants.operations.conf import Operations
from tenants.operations.cost.capacity import resource_of
from tenants.operations.cost.prices import HOURS_A_MONTH, PriceSheet, Shape, tier_of
from tenants.operations.models import Decision, Drain, Finding, Usage
from tenants.provisioning import remove_pool
from tenants.provisioning.pools import as_set_on, new_pool, pools_with_room
from tenants.tiers import Tier, get_tier

Outcome = Decision.Outcome
# What is left of a pool's peak after a minute: half of it after about twelve hours.
DECAY = 0.999
# A pool is idle if no hour averaged this part of what it can take.
IDLE_LOAD = 0.02


def measure_pools() -> None:
    """Record each pool's recent peak of load, by which new tenants are placed."""
    used = _use_by_pool(rules.recent_loads())
    pools = list(Pool.objects.filter(Q(pk__in=used) | Q(load__gt=0)))
    for pool in pools:
        now = used[pool.pk] / rules.RECENT.total_seconds() / rules.most_load(pool)
        pool.load = max(now, pool.load * DECAY if pool.load > 0.01 else 0)
    Pool.objects.bulk_update(pools, ["load"], batch_size=500)


def relieve_pools() -> None:
    """Move each dominant tenant to where it disturbs under half as much of others' use."""
    if Operations.get().balance == "off":
        return
    flagged = Finding.objects.filter(kind=Finding.Kind.DOMINANT, ended=None).values("placement")
    recent = rules.recent_loads()
    used, own = _use_by_pool(recent), {load.placement.pk: load.amount for load in recent}
    moved = Move.objects.filter(Q(ended=None) | Q(ended__gt=_cool_down_start()))
    for home in rules.homes().filter(pk__in=flagged).exclude(tenant__in=moved.values("tenant")):
        assert home.pool
        others = used[home.pool.pk] - own.get(home.pk, 0)
        if others <= 0 or home.pool.pk in (resting := _resting()):
            continue
        tier = as_set_on(home, get_tier(home.tier))
        siblings = _siblings(home.pool, tier).exclude(pk__in=resting)
        quieter = next((pool for pool in siblings if used[pool.pk] < others / 2), None)
        decision = Decision(tenant=home.tenant, pool=home.pool.pk, target=str(quieter or ""))
        decision.summary = f"Move it to {quieter or 'a new pool'}, since it dominates {home.pool}."
        if not quieter:
            # At its full throughput, so that no load can take the bill past the cap.
            shape = Shape.on(tier, home.region)
            decision.monthly = _monthly(shape, shape.throughput)
        _carry_out(decision, partial(_move, decision, home, tier))


def retire_pools() -> None:
    """Remove the pools that are empty and spare, and drain an idle one that others can absorb."""
    if Operations.get().balance == "off":
        return
    old = Q(created__lt=timezone.now() - rules.IDLE_FOR)
    pools = Pool.objects.filter(old | Q(is_open=False), stage__gte=Stage.BUILT)
    # One at a time, so that no two count on the same room.
    may_drain = not Drain.objects.exists()
    for pool in pools.order_by("used", "-created"):
        tier = tier_of(pool)
        # A pool of another workload is one that the operator keeps by hand.
        if not tier or tier.workload != pool.workload or pool.pk in _resting():
            continue
        siblings = _siblings(pool, tier)
        saving = 0 if pool.model.throughput_of == "placement" else _monthly(Shape.of(pool))
        decision = Decision(pool=pool.pk, monthly=-saving)
        if not pool.used:
            removing = Job.objects.filter(subject=subject_of(pool), failed=None).exists()
            # The last open pool stays, or the next sign-up would wait for Azure.
            if not removing and (siblings or not pool.is_open):
                decision.summary = f"Remove {pool}, which is empty."
                _carry_out(decision, partial(remove_pool, pool))
        elif may_drain and pool.is_open and saving and _is_idle(pool):
            room = sum(each.capacity - each.used for each in siblings)
            if room >= pool.used and all(each.load < rules.NEARLY for each in siblings):
                decision.summary = f"Drain {pool}, which has been idle for 7 days."
                decision.monthly, may_drain = 0, False
                _carry_out(decision, partial(drains.start_drain, pool, automatic=True))


def committed() -> float:
    """Return the most that a month can cost of the pools that the balancer opened."""
    names = Decision.objects.filter(outcome=Outcome.DONE, monthly__gt=0).values("target")
    opened = Pool.objects.filter(pk__in=names)
    return sum(_monthly(Shape.of(pool), pool.throughput) for pool in opened)


def _carry_out(decision: Decision, act: Callable[[], object]) -> None:
    """Act, unless this is a dry run or the cap forbids it, and record the outcome."""
    try:
        if Operations.get().balance == "dry_run":
            _check_cap(decision)
            decision.outcome = Outcome.DRY_RUN
        else:
            decision.outcome = Outcome.DONE
            act()
    except (Refused, Unavailable) as error:
        decision.outcome, decision.target = Outcome.REFUSED, ""
        decision.summary += f" {error}"
    decision.save()


@transaction.atomic
def _move(decision: Decision, home: Placement, tier: Tier) -> None:
    # Under the lock, so that two workers cannot both spend what is left of the cap.
    RoomLock.take()
    _check_cap(decision)
    decision.target = decision.target or new_pool(tier, home.region).pk
    start_move(home.tenant, home.tier, pool=decision.target)
    decision.save()


def _check_cap(decision: Decision) -> None:
    cap = Operations.get().balance_monthly_cap
    if decision.monthly > 0 and (total := committed() + decision.monthly) > cap:
        raise Refused(f"That could cost {total:,.2f} a month in all, and the cap is {cap:,.2f}.")


def _cool_down_start() -> datetime:
    return timezone.now() - timedelta(seconds=Operations.get().balance_cool_down)


def _resting() -> set[str]:
    """Return the pools that a recent decision concerned. A dry run holds up only dry runs."""
    recent = Decision.objects.filter(made__gt=_cool_down_start())
    if Operations.get().balance == "on":
        recent = recent.exclude(outcome=Outcome.DRY_RUN)
    return {name for pair in recent.values_list("pool", "target") for name in pair}


def _siblings(pool: Pool, tier: Tier) -> QuerySet[Pool]:
    shared = pool.throughput if pool.model.throughput_of == "pool" else 0
    return pools_with_room(tier, pool.region, shared).exclude(pk=pool.pk)


def _use_by_pool(loads: list[rules.Load]) -> defaultdict[str, float]:
    used = defaultdict[str, float](float)
    for load in loads:
        used[resource_of(load.placement)] += load.amount
    return used


def _is_idle(pool: Pool) -> bool:
    hours = Usage.objects.filter(
        span=Usage.Span.HOUR,
        start__gte=timezone.now() - rules.IDLE_FOR,
        placement__in=pool.placements.values("pk"),
    )
    used = Sum("request_units" if pool.engine == "cosmos" else "entities")
    most = IDLE_LOAD * rules.most_load(pool) * 3600
    return not hours.values("start").annotate(used=used).filter(used__gte=most).exists()


def _monthly(shape: Shape, peak: float = 0) -> float:
    return float(PriceSheet().cost(shape.capacity(HOURS_A_MONTH, peak)))
