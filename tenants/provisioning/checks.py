"""Mistakes in the tiers and stores, found at start-up rather than at a customer's sign-up."""

from collections.abc import Iterator
from typing import Any

from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from tenants.provisioning.accounts import services_of
from tenants.stores.conf import Azure, Stores
from tenants.tiers import all_tiers

# A tier's options that take effect on a whole pool or its accounts.
_OF_POOLS = {"operations", "burst_capacity", "priorities", "replicas", "backup_days", "redundancy"}


@checks.register()
def check_tiers(**options: Any) -> list[checks.CheckMessage]:
    try:
        return [checks.Error(mistake, id="tenants.E100") for mistake in _mistakes()]
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="tenants.E111")]


def _mistakes() -> Iterator[str]:
    stores, azure, tiers = Stores.get(), Azure.get(), all_tiers()
    if azure.subscription and "regions" not in stores.model_fields_set:
        yield "Set FREEHOLD['REGIONS'] to the Azure regions to use, the home region first."
    pools: dict[tuple[str, ...], object] = {}
    for tier in tiers:
        for service in services_of(tier.engine):
            if not azure.subscription and not stores.listed(service):
                yield (
                    f"{tier.label} needs a {service.label} account. Set "
                    f"FREEHOLD['AZURE_SUBSCRIPTION'] or FREEHOLD['{service.upper()}_ACCOUNTS']."
                )
        if unknown := {*tier.regions, *tier.replicas} - set(stores.regions):
            yield f"{tier.label} names regions that FREEHOLD['REGIONS'] lacks: {sorted(unknown)}."
        if any(len({home, *others}) <= len(others) for home, others in tier.replicas.items()):
            yield f"{tier.label} has a replica in its own region, or two in one."
        if (tier.request_rate or 0) > tier.highest_rate:
            yield (
                f"{tier.label} allows {tier.request_rate:,g} requests a second, and its storage "
                f"carries {int(tier.highest_rate):,} for each tenant. Lower its request_rate or "
                "pool_size, or give it more throughput."
            )
        of_pools = _OF_POOLS | ({"throughput"} if tier.model.throughput_of == "pool" else set())
        terms = tier.model_dump(include=of_pools)
        kind = (tier.engine, tier.isolation, tier.workload)
        if tier.model.pool_size and pools.setdefault(kind, terms) != terms:
            yield (
                f"{tier.label} would share pools with a tier that asks other things of them. "
                "Give it a workload of its own."
            )
