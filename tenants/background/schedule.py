"""Work on a schedule: periodic tasks, and sweeps, which visit every tenant from one job."""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from celery import shared_task
from celery.schedules import BaseSchedule
from celery.signals import beat_init
from django.db.models import Q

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


def for_each_tenant(seconds: float, *, where: Callable[[], Q] = Q) -> Callable[[Work], Work]:
    """Run a function inside every open tenant that `where()` selects, every so many seconds.

    It is metered as upkeep. Where it raises, if only Again, it goes on as a job for that tenant.
    """

    def register(work: Work) -> Work:
        sweep = Sweep(work, seconds, where)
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
    def __init__(self, work: Work, seconds: float, where: Callable[[], Q]) -> None:
        @upkeep_task
        @wraps(work)
        def task(tenant: Tenant, /) -> None:
            if tenant.state == Tenant.State.ACTIVE:
                with enter(tenant):
                    work()

        self.work, self.task, self.seconds, self.where = work, task, seconds, where

    def step(self, checkpoint: dict[str, Any]) -> float:
        """Visit a page of tenants if the sweep is due. Return the seconds until the next step."""
        if "after" not in checkpoint:
            if (sleep := checkpoint.get("began", 0) + self.seconds - time.time()) > 0:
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
