"""Work on a schedule: periodic tasks, and sweeps, which visit every tenant from one job."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from datetime import time as time_of_day
from functools import wraps
from typing import Any
from uuid import UUID

from celery import shared_task
from celery.schedules import BaseSchedule
from celery.signals import beat_init
from django.db.models import Q
from django.utils import timezone

from tenants.background.arguments import pack
from tenants.background.jobs import STEP, Again, Handler, upkeep_task
from tenants.background.queue import assign
from tenants.context import WITH_ROUTE, Scope, enter, upkeep
from tenants.models import Job, Tenant

PAGE = 100
OPEN = Q(state=Tenant.State.ACTIVE, suspended=False, delete_after=None)
# Seconds. An idle sweep wakes this often, to notice a release that has shortened its interval.
LONGEST_SLEEP = 3600

Work = Callable[[], None]

_schedule: dict[str, dict[str, Any]] = {}
_sweeps: dict[str, "Sweep"] = {}


def periodic(when: float | BaseSchedule) -> Callable[[Work], Work]:
    """Have Celery's scheduler run a function every so many seconds, or on a crontab."""

    def register(work: Work) -> Work:
        name = f"{work.__module__}.{work.__name__}"
        # Runs that pile up while no worker is there are dropped.
        options = {"expires": when} if isinstance(when, int | float) else {}
        _schedule[name] = {"task": name, "schedule": when, "options": options}
        return shared_task(name=name)(work)

    return register


@beat_init.connect
def _install_schedule(sender: Any, **kwargs: Any) -> None:
    sender.scheduler.update_from_dict(_schedule)


def for_each_tenant(
    seconds: float | None = None, *, at: time_of_day | str | None = None, where: Callable[[], Q] = Q
) -> Callable[[Work], Work]:
    """Run a function inside every open tenant that `where()` selects.

    It runs every so many seconds, or daily `at` a time in TIME_ZONE, unless that has a zone. It is
    metered as upkeep. Where it raises, if only Again, it goes on as a job for that tenant.
    """
    when: Any = time_of_day.fromisoformat(at) if isinstance(at, str) else at
    if isinstance(when, time_of_day) == isinstance(seconds, int | float):
        raise TypeError('Write @for_each_tenant(SECONDS) or @for_each_tenant(at="02:30").')

    def register(work: Work) -> Work:
        sweep = Sweep(work, when or seconds, where)
        _sweeps[sweep.task.name] = sweep
        return work

    return register


@periodic(10)
def start_sweeps() -> None:
    """Give each sweep that lacks one its job, which from then on schedules itself."""
    alive = Job.objects.filter(subject__in=_sweeps, failed=None).values_list("subject", flat=True)
    for name in _sweeps.keys() - set(alive):
        assign(name, "sweep", pack((), {}))


class Sweep:
    def __init__(self, work: Work, when: Any, where: Callable[[], Q]) -> None:
        @upkeep_task
        @wraps(work)
        def task(tenant: Tenant, /) -> None:
            if tenant.state == Tenant.State.ACTIVE:
                with enter(tenant):
                    work()

        self.work, self.task, self.when, self.where = work, task, when, where

    def step(self, checkpoint: dict[str, Any]) -> float:
        """Visit a page of tenants if the sweep is due. Return the seconds until the next step."""
        if "after" not in checkpoint:
            if (sleep := self._due(checkpoint) - time.time()) > 0:
                return float(min(sleep, LONGEST_SLEEP))
            checkpoint.update(began=time.time(), after=UUID(int=0).hex)
        tenants = Tenant.objects.filter(OPEN, self.where(), pk__gt=checkpoint["after"])
        deadline = time.monotonic() + STEP
        page = list(tenants.select_related(*WITH_ROUTE).order_by("pk")[:PAGE])
        for tenant in page:
            self._visit(tenant)
            checkpoint["after"] = tenant.pk.hex
            if time.monotonic() > deadline:
                break
        if not page:
            del checkpoint["after"]
        return 0

    def _due(self, checkpoint: dict[str, Any]) -> float:
        if not isinstance(self.when, time_of_day):
            return float(checkpoint.get("began", 0) + self.when)
        # A new daily sweep waits for its time. One that missed its time runs late, once.
        began = checkpoint.setdefault("began", time.time())
        zone = self.when.tzinfo or timezone.get_default_timezone()
        day = datetime.fromtimestamp(began, zone).date()
        times = (datetime.combine(day + timedelta(days), self.when, zone) for days in (0, 1))
        return next(due for each in times if (due := each.timestamp()) > began)

    def _visit(self, tenant: Tenant) -> None:
        try:
            with upkeep(tenant.pk), Scope(tenant).enter():
                self.work()
        except Exception:
            # The tenant's own job retries a transient error, and keeps the cause of any other.
            self.task.schedule(tenant, 0)


class SweepHandler(Handler):
    def run(self, job: Job) -> None:
        # The job of a sweep that is no longer declared ends here.
        if sweep := _sweeps.get(str(job.subject)):
            raise Again(after=sweep.step(job.checkpoint))


SweepHandler("sweep")
