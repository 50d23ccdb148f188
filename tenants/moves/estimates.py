"""How long a move will take, before it starts."""

import time
from datetime import timedelta

from django.db.models import Max

from storage_backends import keys
from storage_backends.contract import LISTING_PAGE, read_pages
from storage_backends.slots import SLOTS
from tenants.models import Move, Tenant
from tenants.provisioning import connect
from tenants.tiers import Tier, get_tier

# Cautious guesses, for as long as no similar move has been timed: records a second by engine,
# and seconds to make an Azure account.
GUESSED_RATES = {"sqlite": 15_000, "tables": 300, "cosmos": 50}
GUESSED_ACCOUNT_WAIT = 300
# Smaller moves are mostly overhead, and say little about the rate.
TELLING_SIZE = 2000
COUNTING_SECONDS = 0.2


def estimate_move(tenant: Tenant, tier_name: str, *, records: int | None = None) -> timedelta:
    """Go by the latest move of the same kind. Without `records`, take a moment to count them."""
    source, tier = tenant.route.source, get_tier(tier_name)
    records = _count_records(tenant) if records is None else records
    like = Move.objects.filter(
        phase=Move.Phase.DONE, from_tier=source.tier, to_tier=tier.name, total__gte=TELLING_SIZE
    ).first()
    if like and like.started and like.ended:
        return like.started - like.requested + (like.ended - like.started) * records / like.total
    rate = min(GUESSED_RATES[source.engine], GUESSED_RATES[tier.engine])
    return timedelta(seconds=_guessed_wait(tier) + records / rate)


def in_words(length: timedelta) -> str:
    seconds = length.total_seconds()
    if seconds < 10:
        return "a few seconds"
    if seconds < 55:
        return f"about {round(seconds, -1):.0f} seconds"
    if seconds < 90:
        return "about a minute"
    if seconds < 2 * 3600:
        return f"about {seconds / 60:.0f} minutes"
    return f"about {seconds / 3600:.0f} hours"


def _guessed_wait(tier: Tier) -> float:
    return GUESSED_ACCOUNT_WAIT if tier.model.dedicated and tier.engine != "sqlite" else 1


def _count_records(tenant: Tenant) -> int:
    """Count what there is time for. A tenant too large for that has probably moved before."""
    placement, deadline = connect(tenant.route.source), time.monotonic() + COUNTING_SECONDS
    counted = 0
    for partition in map(placement.partition, SLOTS):
        pages = read_pages(partition.list_keys, keys.CONTENT, keys.CONTENT_END, LISTING_PAGE)
        for page, more in pages:
            counted += len(page)
            if more and time.monotonic() > deadline:
                return max(counted, tenant.moves.aggregate(most=Max("total"))["most"] or 0)
    return counted
