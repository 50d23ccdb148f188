"""How much of something a tenant may have. The application counts; the tier sets the limit."""

import math
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from tenants.conf import Core
from tenants.context import current_tenant, current_tier
from tenants.errors import QuotaExceeded
from tenants.signals import quota_filling
from tenants.tiers import Tier

# The part of a limit at which owners are warned.
NEARLY = 0.8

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

    def check(self, adding: int = 1, *, used: int | None = None) -> None:
        """Raise QuotaExceeded if there is no room. Pass `used` if it is already known."""
        limit = self.limit()
        if limit is None:
            return
        used = self.count() if used is None else used
        if used + adding > limit:
            raise QuotaExceeded(
                f"The {current_tier().label} plan allows {limit:,} {self.name} and this workspace "
                f"has {used:,}, so {adding:,} more cannot be added. Remove some, or ask an owner "
                "to change the plan."
            )
        if mark_reached(used + adding, limit) > mark_reached(used, limit):
            quota_filling.send(None)


class Allowance(NamedTuple):
    name: str
    used: int
    limit: int | None

    @property
    def nearly_full(self) -> bool:
        return self.limit is not None and self.used >= NEARLY * self.limit

    @property
    def exceeded(self) -> bool:
        return self.limit is not None and self.used > self.limit


def allowances(tier: Tier) -> list[Allowance]:
    """Return what the active tenant uses of each quota, against what a tier would allow it."""
    unlimited = current_tenant().unlimited
    return [
        Allowance(name, quota.count(), None if unlimited else quota.limit_on(tier))
        for name, quota in sorted(registry.items())
    ]


def declared() -> dict[str, Quota]:
    """Return every quota, even in a process that has yet to import the application's views."""
    import_module(Core.get().workspace_urlconf)
    return registry


def mark_reached(used: int, limit: int) -> int:
    """Return the highest amount worth a warning that has been reached, or 0."""
    return max(mark for mark in (0, math.ceil(NEARLY * limit), limit) if used >= mark)
