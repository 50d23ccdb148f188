"""tenant move, cancel-move and moves."""

import time
from typing import Any

from django.core.management.base import OutputWrapper

from tenants.errors import Refused
from tenants.management.actions import Options, add_action, tenant_of
from tenants.models import Move
from tenants.moves import actions, wording
from tenants.moves.estimates import estimate_move, in_words

POLL = 0.05


def add_actions(parsers: Any) -> None:
    parser = add_action(parsers, "move", move)
    parser.add_argument("--tier", required=True)
    parser.add_argument("--region", default="", help="default: where it is, if the tier is there")
    parser.add_argument("--pool", default="", help="default: one with room")
    parser.add_argument("--key-uri", default="", help="a customer's key in Key Vault")
    parser.add_argument("--wait", action="store_true", help="show progress; fail if the move does")
    add_action(parsers, "cancel-move", cancel_move)
    add_action(parsers, "moves", history)


def move(out: OutputWrapper, options: Options) -> None:
    """Move a workspace to another tier, pool or region while it stays in use."""
    tenant = tenant_of(options)
    choices = {name: options[name] for name in ("region", "pool", "key_uri")}
    move = actions.start_move(tenant, options["tier"], **choices)
    out.write(f"Moving {tenant.slug} from {wording.journey(move)}.")
    if options["wait"]:
        out.write(f"That should take {in_words(estimate_move(tenant, move.to_tier))}.")
        _follow(out, move)


def cancel_move(out: OutputWrapper, options: Options) -> None:
    """Cancel a workspace's move, unless it is already switching over."""
    move = tenant_of(options).moves.filter(ended=None).first()
    if move is None:
        raise Refused(f"{options['slug']} is not moving.")
    actions.cancel_move(move)
    out.write(f"Cancelled. {options['slug']} stays on {move.from_tier.capitalize()}.")


def history(out: OutputWrapper, options: Options) -> None:
    """List a workspace's moves, newest first, each with its longest write pause."""
    row = "{:<17} {:<24} {:<18} {:>11} {:>9} {:>11}  {}".format
    moves = tenant_of(options).moves.select_related("source", "target")
    out.write(row("Requested (UTC)", "Move", "Outcome", "Records", "Took", "Pause", "").rstrip())
    for move in moves:
        cells = (
            f"{move.requested:%Y-%m-%d %H:%M}",
            wording.journey(move),
            move.get_phase_display(),
            f"{move.copied:,}",
            wording.duration(move),
            f"{move.longest_pause_ms:,.1f} ms" if move.pauses else "none",
            wording.obstacle(move),
        )
        out.write(row(*cells).rstrip())


def _follow(out: OutputWrapper, move: Move) -> None:
    shown = ""
    while move.ended is None:
        line = f"{move.get_phase_display()}. {wording.obstacle(move) or wording.status(move) + '.'}"
        if line != shown:
            out.write(shown := line)
            out.flush()
        time.sleep(POLL)
        try:
            move.refresh_from_db()
        except Move.DoesNotExist:
            raise Refused("The workspace was deleted.") from None
    if move.phase != Move.Phase.DONE:
        raise Refused(f"{move.get_phase_display()}. {move.problem}".strip())
    out.write(
        f"Moved {move.copied:,} records in {wording.duration(move)}. "
        f"The longest write pause was {move.longest_pause_ms:.1f} ms."
    )
