from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from saas.local.simulation import Simulation
from saas.local.traffic import NotLocal
from tenants import Refused
from tenants.lifecycle.creation import user_for

MOST_QUIET, MOST_SECONDS = 20, 120


class Command(BaseCommand):
    help = (
        "Send a running local site the load of some quiet workspaces and a noisy one, which is "
        "throttled, flagged, moved live and recovers. It stops by itself."
    )
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--quiet", type=int, default=4, help="how many quiet workspaces")
        parser.add_argument("--seconds", type=float, default=40, help="the length of each phase")
        parser.add_argument("--owner", default="owner@example.com", help="who owns the workspaces")
        parser.add_argument("--manual", action="store_true", help="leave the move to your click")

    def handle(self, *args: Any, quiet: int, seconds: float, **options: Any) -> None:
        if not (1 <= quiet <= MOST_QUIET and 1 <= seconds <= MOST_SECONDS):
            raise CommandError(f"--quiet is 1 to {MOST_QUIET}, and --seconds 1 to {MOST_SECONDS}.")
        try:
            simulation = Simulation(self._say, user_for(options["owner"]), seconds=seconds)
            simulation.run(quiet=quiet, manual=options["manual"])
        except (Refused, NotLocal) as error:
            raise CommandError(error) from error

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()
