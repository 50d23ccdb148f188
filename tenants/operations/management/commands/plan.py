import json
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from tenants.errors import Refused
from tenants.operations.planner.fleet import Kind, metered_fleet, read_fleet
from tenants.operations.planner.plans import plan, settings_to_paste


class Command(BaseCommand):
    help = "Forecast a fleet's monthly cost on each isolation model, and find the cheapest mix."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        about = "CSV with a row for each kind of tenant; default: the fleet as metered"
        parser.add_argument("file", nargs="?", type=Path, help=about)
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            kinds = _read(options["file"]) if options["file"] else metered_fleet()
        except (Refused, OSError) as error:
            raise CommandError(error) from error
        if not kinds:
            raise CommandError("There are no workspaces to measure. Describe a fleet in a file.")
        result = plan(kinds)
        self.stdout.write(json.dumps(result, indent=2) if options["json"] else _readable(result))


def _read(path: Path) -> list[Kind]:
    # Its models are large, and no other command needs them.
    import chardet

    data = path.read_bytes()
    if not (encoding := chardet.detect(data)["encoding"]):
        raise Refused(f"{path} is not text. Save it as CSV.")
    return read_fleet(data.decode(encoding, errors="replace"))


def _readable(result: dict[str, Any]) -> str:
    row = "{:<25} {:>13} {:>13} {:>9} {:>14}  {}".format
    lines = [row("MODEL", "A MONTH", "AT CHEAPEST", "ACCOUNTS", "SUBSCRIPTIONS", "FIRST LIMIT")]
    for model in result["models"]:
        costs = (f"{model[name]:,.2f}" for name in ("monthly", "cheapest"))
        counts = (f"{model[name]:,}" for name in ("accounts", "subscriptions"))
        lines.append(row("{engine}/{isolation}".format(**model), *costs, *counts, _limit(model)))
    if not (mix := result["mix"]):
        return "\n".join([*lines, "", "No mix meets every need within Azure's limits."])
    lines += ["", f"The cheapest mix costs {mix['monthly']:,.2f} a month. {_limit(mix)}."]
    for tier in mix["tiers"]:
        line = "  {tenants:,} on {engine}/{isolation} in {region}, {throughput}: {monthly:,.2f}"
        lines.append(f"{line.format(**tier)} ({', '.join(tier['kinds'])})")
    return "\n".join([*lines, "", settings_to_paste(mix["settings"])])


def _limit(figures: dict[str, Any]) -> str:
    used = "" if figures["limit_used"] is None else f"{figures['limit_used']:,.0%} of "
    return f"{'Fits' if figures['feasible'] else 'Does not fit'}: {used}{figures['limit']}"
