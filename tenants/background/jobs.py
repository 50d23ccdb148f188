"""Declare a tenant's tasks and ask for them. Each runs at least once, so make it safe to repeat."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec

from tenants.background import arguments, outbox, queue
from tenants.context import current_tenant, enter, upkeep
from tenants.models import Tenant

P = ParamSpec("P")

# Seconds that a long task should work before it raises Again.
STEP = 2.0

registry: dict[str, "TenantTask[...]"] = {}


class Again(Exception):
    """Raise this to give up the worker, and be called with the same arguments at the next turn."""

    def __init__(self, after: float = 0) -> None:
        self.after = after


def tenant_task(work: Callable[P, None]) -> "TenantTask[P]":
    """Make a task of a function that runs inside a tenant, as that tenant's own use."""
    return TenantTask(work, is_upkeep=False)


def upkeep_task(work: Callable[Concatenate[Tenant, P], None]) -> "TenantTask[P]":
    """Make a task of work done to a tenant, which it is given and does not enter.

    It is metered apart from the tenant's own use, and never waits for the tenant's own tasks.
    """
    return TenantTask(work, is_upkeep=True)


class TenantTask(Generic[P]):
    def __init__(self, work: Callable[..., None], *, is_upkeep: bool) -> None:
        self.name = f"{work.__module__}.{work.__name__}"
        self.is_upkeep = is_upkeep
        self.work = work
        self.give_up: Callable[..., None] | None = None
        update_wrapper(self, work)
        registry[self.name] = self

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        self.work(*args, **kwargs)

    def delay(self, *args: P.args, **kwargs: P.kwargs) -> None:
        """Run this on a worker, for the tenant that is active now. Pass ids, never content."""
        self.schedule(current_tenant(), 0, *args, **kwargs)

    def schedule(self, tenant: Tenant, after: float, /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Run this for a tenant in so many seconds, unless the same call will start by then.

        Inside the repositories' atomic(), it runs if that commits and otherwise never.
        """
        outbox.send(self._job(tenant, after, args, kwargs))

    def enqueue(self, tenant: Tenant, /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Run this for a tenant if the catalog's transaction commits, whatever documents do."""
        queue.enqueue(self._job(tenant, 0, args, kwargs))

    def on_failure(self, give_up: Callable[..., None]) -> Callable[..., None]:
        """Decorate a function to be called as the task is, once the task has failed for good."""
        self.give_up = give_up
        return give_up

    def run(self, function: Callable[..., None], tenant: Tenant, packed: Any) -> None:
        args, kwargs = arguments.unpack(packed)
        if self.is_upkeep:
            with upkeep(tenant.pk):
                function(tenant, *args, **kwargs)
        else:
            # The route is read now, however long the job waited.
            with enter(tenant):
                function(*args, **kwargs)

    def _job(self, tenant: Tenant, after: float, args: Any, kwargs: Any) -> queue.Job:
        packed = arguments.pack(args, kwargs)
        return queue.Job(tenant.pk.hex, self.name, packed, self.is_upkeep, float(after))
