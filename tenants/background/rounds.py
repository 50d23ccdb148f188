"""Periodic work in every tenant, on one worker at a time however many tenants there are."""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import NamedTuple

from celery import shared_task
from django.db.models import Q
from django.utils import timezone

from tenants.background.jobs import STEP, TenantTask, upkeep_task
from tenants.background.queue import PATIENCE
from tenants.background.schedule import periodic
from tenants.context import WITH_ROUTE, Scope, enter, upkeep
from tenants.models import Tenant
from tenants.models.background import Round

PAGE = 100
OPEN = Q(state=Tenant.State.ACTIVE, suspended=False, delete_after=None)

Work = Callable[[], None]


class _Plan(NamedTuple):
    work: Work
    task: TenantTask[[]]
    every: timedelta
    where: Callable[[], Q]


_plans: dict[str, _Plan] = {}


def for_each_tenant(seconds: float, *, where: Callable[[], Q] = Q) -> Callable[[Work], Work]:
    """Run a function inside every open tenant that `where()` selects, every so many seconds.

    It is metered as upkeep. Where it raises, if only Again, it goes on as a job for that tenant.
    """

    def register(work: Work) -> Work:
        @upkeep_task
        @wraps(work)
        def task(tenant: Tenant, /) -> None:
            if tenant.state == Tenant.State.ACTIVE:
                with enter(tenant):
                    work()

        _plans[task.name] = _Plan(work, task, timedelta(seconds=seconds), where)
        return work

    return register


@periodic(10)
def start_rounds() -> None:
    """Start the rounds that are due, and resume those that stalled."""
    now = timezone.now()
    for name, plan in _plans.items():
        Round.objects.get_or_create(task=name, defaults={"started": now - plan.every})
        row = Round.objects.filter(task=name)
        due = row.filter(heartbeat=None, started__lte=now - plan.every)
        stalled = row.filter(heartbeat__lt=now - PATIENCE)
        if due.update(started=now, cursor=None, heartbeat=now) or stalled.update(heartbeat=now):
            continue_round.delay(name, now.isoformat())


@shared_task
def continue_round(name: str, heartbeat: str) -> None:
    plan, deadline = _plans[name], time.monotonic() + STEP
    # Of two messages for one round, only that which carries the latest heartbeat goes on.
    mine = Round.objects.filter(task=name, heartbeat=heartbeat)
    if (row := mine.first()) is None:
        return
    tenants = Tenant.objects.filter(OPEN, plan.where()).order_by("pk")
    if row.cursor:
        tenants = tenants.filter(pk__gt=row.cursor)
    visited = None
    for tenant in tenants.select_related(*WITH_ROUTE)[:PAGE]:
        _visit(plan, tenant)
        visited = tenant.pk
        if time.monotonic() > deadline:
            break
    now = timezone.now()
    if mine.update(cursor=visited, heartbeat=now if visited else None) and visited:
        continue_round.delay(name, now.isoformat())


def _visit(plan: _Plan, tenant: Tenant) -> None:
    try:
        with upkeep(tenant.pk), Scope(tenant).enter():
            plan.work()
    except Exception:
        # The job retries what may pass, and keeps the cause of what does not.
        plan.task.schedule(tenant, 0)
