"""A move in words, the same on a page and in a terminal."""

from tenants.models import Move
from tenants.moves.estimates import in_words
from tenants.stores.sqlite import disk_problem

NO_WORKER = "No worker has taken this move up. Start one: the move then goes on by itself."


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
    # On a full disk a worker cannot even record why it is stuck.
    if move.stalled and (problem := disk_problem()):
        return f"On this server {problem}. Free some space: the move then goes on by itself."
    return NO_WORKER if move.stalled else move.problem


def duration(move: Move) -> str:
    seconds = move.duration.total_seconds()
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
