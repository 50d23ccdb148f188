"""How long a move will take and how it is going, in the same words on a page and in a terminal."""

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
NO_WORKER = "No worker has taken this move up. Start one: the move then goes on by itself."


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


def journey(move: Move) -> str:
    """Return, say, "Free to Gold", or for a move within a tier whatever else it changes."""
    old, new = move.from_tier.capitalize(), move.to_tier.capitalize()
    if move.source.region != move.target.region and move.source.region and move.target.region:
        return f"{old} in {move.source.region} to {new} in {move.target.region}"
    return f"{old} to {new}" if old != new else f"{old} to other {new} storage"


def status(move: Move) -> str:
    """Say how far a move under way has come, and how long it has to go."""
    left = "" if move.remaining is None else f", {in_words(move.remaining)} left"
    match move.phase:
        case Move.Phase.COPYING if move.copied:
            return f"{move.copied:,} of {move.total:,} records copied{left}"
        case Move.Phase.COPYING:
            return "Counting records"
        case Move.Phase.VERIFYING:
            return f"{move.verified:,} of {move.copied:,} records checked{left}"
        case Move.Phase.HANDING_OVER:
            return "Each write may wait for a moment"
    return "This takes seconds, or some minutes for a new account"


def obstacle(move: Move) -> str:
    """Tell an operator what holds a move up, if anything does."""
    return NO_WORKER if move.stalled else move.problem


def duration(move: Move) -> str:
    seconds = move.duration.total_seconds()
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
