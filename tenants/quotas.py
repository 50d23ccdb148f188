"""How much of something a tenant may have. The application counts; the tier sets the limit."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from importlib import import_module
from typing import NamedTuple

from django.db import Error as CatalogError
from django.db import IntegrityError, transaction
from django.utils import timezone

from storage_backends.concurrency import fair_lock
from storage_backends.retry import Backoff
from tenants.catalog import async_safe
from tenants.conf import Core
from tenants.context import current_tenant, current_tier
from tenants.errors import QuotaExceeded
from tenants.exclusion import Busy
from tenants.models import QuotaLease, Tenant
from tenants.signals import quota_filling
from tenants.tiers import Tier

# The part of a limit at which owners are warned.
NEARLY_FULL = 0.8
# Longer than a count and a commit can take, with all their retries.
LEASE = timedelta(seconds=45)

registry: dict[str, "Quota"] = {}


class Quota:
    """Declare one at import time. `name` is its key in Tier.limits and a plural noun on screen.

    `limits` has its limit on each built-in tier, by name, unless the settings give that limits.
    """

    def __init__(
        self, name: str, count: Callable[[], int], limits: dict[str, int] | None = None
    ) -> None:
        self.name = name
        self.count = count
        self.limits = limits or {}
        registry[name] = self

    def limit_on(self, tier: Tier) -> int | None:
        return self.limits.get(tier.name) if tier.limits is None else tier.limits.get(self.name)

    def limit(self) -> int | None:
        return None if current_tenant().unlimited else self.limit_on(current_tier())

    def note(self) -> str:
        """Return a few words to show beside the count, where it could surprise."""
        return ""

    def check(self, adding: int = 1, *, used: int | None = None) -> None:
        """Raise QuotaExceeded if there is no room. Pass `used` if it is already known."""
        limit = self.limit()
        if limit is None:
            return
        used = self.count() if used is None else used
        if used + adding > limit:
            raise self.exceeded(used, adding)
        self.announce(used, used + adding)

    @contextmanager
    def reserve(self, adding: int = 1) -> Iterator[None]:
        """As check(), and keep others from taking the room until this block has added to it."""
        with nullcontext() if self.limit() is None else exclusively(self.name):
            self.check(adding)
            yield

    def exceeded(self, used: int, adding: int) -> QuotaExceeded:
        return QuotaExceeded(
            f"The {current_tier().label} plan allows {self.limit():,} {self.name} and this "
            f"workspace has {used:,}, so {adding:,} more cannot be added. Remove some, or ask an "
            "owner to change the plan."
        )

    def announce(self, before: int, after: int) -> None:
        """Send quota_filling if this change makes the quota nearly full, or full."""
        limit = self.limit() if after > before else None
        if limit and mark_reached(after, limit) > mark_reached(max(before, 0), limit):
            quota_filling.send(None)


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    """Run this block in one thread of one process at a time, for the active tenant and this name.

    It is a lease, so that no catalog transaction stays open while a store is called.
    """
    tenant, backoff = current_tenant(), Backoff()
    with fair_lock((tenant.pk, name), backoff.deadline):
        while not (lease := _take_lease(tenant, name)):
            backoff.wait(Busy("Others are adding to this workspace."))
        try:
            yield
        finally:
            # It lapses by itself, and what the block did must not be reported as a failure.
            with suppress(CatalogError):
                async_safe(QuotaLease.objects.filter(pk=lease).delete)()


@async_safe
def _take_lease(tenant: Tenant, name: str) -> int | None:
    now = timezone.now()
    QuotaLease.objects.filter(tenant=tenant, name=name, expires__lt=now).delete()
    with suppress(IntegrityError), transaction.atomic():
        return QuotaLease.objects.create(tenant=tenant, name=name, expires=now + LEASE).pk
    return None


class Allowance(NamedTuple):
    name: str
    used: int
    limit: int | None
    note: str = ""

    @property
    def nearly_full(self) -> bool:
        return self.limit is not None and self.used >= NEARLY_FULL * self.limit

    @property
    def exceeded(self) -> bool:
        return self.limit is not None and self.used > self.limit


def allowances(tier: Tier) -> list[Allowance]:
    """Return what the active tenant uses of each quota, against what a tier would allow it."""
    unlimited = current_tenant().unlimited
    return [
        Allowance(name, quota.count(), None if unlimited else quota.limit_on(tier), quota.note())
        for name, quota in sorted(registry.items())
    ]


def declared() -> dict[str, Quota]:
    """Return every quota, even in a process that has yet to import the application's views."""
    import_module(Core.get().workspace_urlconf)
    return registry


def mark_reached(used: int, limit: int) -> int:
    """Return the highest amount worth a warning that has been reached, or 0."""
    return max(mark for mark in (0, math.ceil(NEARLY_FULL * limit), limit) if used >= mark)
