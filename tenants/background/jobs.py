"""Declare a tenant's tasks and ask for them. Each runs at least once, so make it safe to repeat."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import timedelta
from functools import update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec

from django.db.models import Q, QuerySet
from django.utils import timezone

from tenants.background import arguments, outbox, queue
from tenants.context import current_tenant, enter, upkeep
from tenants.models import Job, Tenant

P = ParamSpec("P")

# Seconds that a long task should work before it raises Again.
STEP = 2.0
# How long periodic work leaves a tenant alone after its task has failed.
RETRY_AFTER = timedelta(hours=1)

# By queue and task name.
handlers: dict[tuple[str, str], "Handler"] = {}


class Again(Exception):
    """Raise this to give up the worker, and be called with the same arguments at the next turn."""

    def __init__(self, after: float = 0, *, cause: str = "") -> None:
        self.after, self.cause = after, cause


class Failed(Exception):
    """Ends a job for good. The message is kept as the cause, so it holds no tenant's content."""


class Handler(ABC):
    """Runs the jobs that name it. What it writes in `job.checkpoint` is there at the next run."""

    def __init__(self, name: str, queue: str = "") -> None:
        self.name = name
        handlers[queue, name] = self

    @abstractmethod
    def run(self, job: Job) -> None: ...

    def give_up(self, job: Job) -> None:  # noqa: B027  # optional
        """Clean up after a job that has failed for good."""


def tenant_task(work: Callable[P, None]) -> "TenantTask[P]":
    """Make a task of a function that runs inside a tenant, as that tenant's own use."""
    return TenantTask(work, is_upkeep=False)


def upkeep_task(work: Callable[Concatenate[Tenant, P], None]) -> "TenantTask[P]":
    """Make a task of work done to a tenant, which it is given and does not enter.

    It is metered apart from the tenant's own use, and never waits for the tenant's own tasks.
    """
    return TenantTask(work, is_upkeep=True)


class TenantTask(Handler, Generic[P]):
    def __init__(self, work: Callable[..., None], *, is_upkeep: bool) -> None:
        super().__init__(f"{work.__module__}.{work.__name__}")
        self.is_upkeep = is_upkeep
        self.work = work
        self._on_failure: Callable[..., None] | None = None
        update_wrapper(self, work)

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        self.work(*args, **kwargs)

    def delay(self, *args: P.args, **kwargs: P.kwargs) -> None:
        """Run this on a worker, for the tenant that is active now. Pass ids, never content."""
        self.schedule(current_tenant(), 0, *args, **kwargs)

    def schedule(self, tenant: Tenant, after: float, /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Run this for a tenant in so many seconds, unless the same call will start by then.

        Inside the repositories' atomic(), it runs if that commits and otherwise never.
        """
        outbox.send(self._call(tenant, after, args, kwargs))

    def enqueue(self, tenant: Tenant, /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Run this for a tenant if the catalog's transaction commits, whatever documents do."""
        queue.enqueue(self._call(tenant, 0, args, kwargs))

    def hold(self, tenant: Tenant, /, *args: P.args, **kwargs: P.kwargs) -> Job:
        """Run this if the caller dies. Keep the job alive with heartbeat(), and then delete it."""
        return queue.hold(self._call(tenant, 0, args, kwargs))

    def busy_tenants(self) -> QuerySet[Job, Any]:
        """Return the ids of the tenants for which this task waits, runs or has just failed."""
        recent = Q(failed=None) | Q(failed__gt=timezone.now() - RETRY_AFTER)
        return Job.objects.filter(recent, task=self.name).values_list("tenant", flat=True)

    def on_failure(self, give_up: Callable[..., None]) -> Callable[..., None]:
        """Decorate a function to be called as the task is, once the task has failed for good."""
        self._on_failure = give_up
        return give_up

    def run(self, job: Job) -> None:
        self._apply(self.work, job)

    def give_up(self, job: Job) -> None:
        if self._on_failure:
            self._apply(self._on_failure, job)

    def _apply(self, function: Callable[..., None], job: Job) -> None:
        assert job.tenant
        args, kwargs = arguments.unpack(job.arguments)
        if self.is_upkeep:
            with upkeep(job.tenant.pk):
                function(job.tenant, *args, **kwargs)
        else:
            # The route is read now, however long the job waited.
            with enter(job.tenant):
                function(*args, **kwargs)

    def _call(self, tenant: Tenant, after: float, args: Any, kwargs: Any) -> queue.TaskCall:
        packed = arguments.pack(args, kwargs)
        return queue.TaskCall(tenant.pk.hex, self.name, packed, self.is_upkeep, float(after))
