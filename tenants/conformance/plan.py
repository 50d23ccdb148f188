"""What a conformance run will create and spend."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tenants.provisioning import regions_of
from tenants.signals import cost_asked
from tenants.stores.conf import Azure
from tenants.tiers import Throughput, Tier, all_tiers, get_tier

# What the checks spend on one Cosmos DB tier, by the stand-in's charges.
UNITS_A_TIER = 10_000
# Azure starts a container with this throughput on two physical partitions.
TWO_PARTITIONS = Throughput(mode="autoscale", units=12_000)


class RunPlan(NamedTuple):
    # One tier of each isolation model.
    tiers: list[Tier]

    @classmethod
    def of(cls, names: Sequence[str]) -> "RunPlan":
        """Plan for the tiers named, or with none for all. Raises Refused for an unknown name."""
        by_model: dict[tuple[str, str], Tier] = {}
        for tier in map(get_tier, names) if names else all_tiers():
            by_model.setdefault((tier.engine, tier.isolation), tier)
        return cls(list(by_model.values()))

    @property
    def ring(self) -> list[Tier]:
        """Return the workspace's homes in order. It ends on the tier that it began on."""
        first = self.tiers[0]
        return [*self.tiers, first] if self.tiers[1:] or first.model.pool_size else [first]

    @property
    def large(self) -> Tier | None:
        """Return a tier whose container is large enough to try redistribution on, if any can be."""
        for tier in self.tiers if Azure.get().subscription else ():
            if tier.has_buckets and tier.model.pool_size:
                return tier.model_copy(update={"throughput": TWO_PARTITIONS})
        return None

    @property
    def request_units(self) -> int:
        return UNITS_A_TIER * sum(tier.engine == "cosmos" for tier in self.tiers)

    def describe(self) -> Iterator[str]:
        homes = [*self.ring, *filter(None, [self.large])]
        yield "This makes a workspace with no members, and for it, apart from any other workspace:"
        yield from (f"  - {_describe(tier)}" for tier in homes)
        yield (
            "Each pool is new, in an account with room. If none has room, one is made and stays, "
            "empty. The rest is deleted at the end, even after a failure."
        )
        if self.request_units:
            yield (
                f"Its checks spend about {self.request_units:,} request units. Azure bills "
                "throughput for every hour of the clock in which it exists."
            )
        for _, cost in cost_asked.send(None, tiers=homes, request_units=self.request_units):
            yield f"By the price sheet, an hour at full throughput costs {cost:.2f}."


def _describe(tier: Tier) -> str:
    facts = [tier.model.description, *regions_of(tier)[:1], tier.throughput]
    return f"{tier.label}: {', '.join(str(fact) for fact in facts if fact)}"
