from collections.abc import Iterable
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from tenants import conformance
from tenants.errors import Refused
from tenants.provisioning.doctor import CheckResult, examine, outcome


class Command(BaseCommand):
    help = "Check this deployment's settings, credentials, roles and stores, and name each remedy."
    # It reports mistakes in the settings itself.
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--patience",
            type=float,
            default=120,
            metavar="SECONDS",
            help="how long to wait for each answer from the provisioning worker (default: 120)",
        )
        modes = parser.add_mutually_exclusive_group()
        modes.add_argument(
            "--conformance",
            nargs="*",
            metavar="TIER",
            help="prove these tiers, or all, on the deployment's own accounts. This costs money",
        )
        modes.add_argument(
            "--clean-up", action="store_true", help="remove what a killed conformance run left"
        )
        parser.add_argument(
            "--no-input", "--noinput", action="store_true", help="do not ask before spending"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["clean_up"]:
            faults = self._clean_up()
        elif options["conformance"] is not None:
            faults = self._prove(options["conformance"], options["patience"], options["no_input"])
        else:
            faults = self._report(examine(options["patience"]))
        if faults:
            raise CommandError(f"Found {faults} fault{'s' * (faults > 1)}.")
        self.stdout.write("No faults found.")

    def _prove(self, tiers: list[str], timeout: float, agreed: bool) -> int:
        try:
            plan = conformance.RunPlan.of(tiers)
        except Refused as error:
            raise CommandError(error) from error
        if left := conformance.leftovers():
            raise CommandError(
                f"Another run is under way, or was killed and left {', '.join(left)}. If it was, "
                "run `manage.py doctor --clean-up`."
            )
        self.stdout.write("\n".join(plan.describe()))
        if not (agreed or _agrees()):
            raise CommandError("Nothing was created. With --no-input it goes ahead unasked.")
        try:
            faults = self._report(conformance.Run(plan, timeout).results())
        finally:
            unclean = self._clean_up()
        return faults + unclean

    def _clean_up(self) -> int:
        return self._report([outcome("Remove what the run made", conformance.clean_up)])

    def _report(self, results: Iterable[CheckResult | str]) -> int:
        """Print each result as it comes, and return how many are faults."""
        faults = 0
        for result in results:
            if isinstance(result, str):
                self.stdout.write(f"note   {result}")
            elif result.fault:
                faults += 1
                self.stdout.write(f"{self.style.ERROR('FAULT')}  {result.subject}")
                self.stdout.write(f"       {result.fault}")
            else:
                self.stdout.write(f"{self.style.SUCCESS('ok')}     {result.subject}")
            self.stdout.flush()
        return faults


def _agrees() -> bool:
    try:
        return input("Type 'yes' to go ahead: ").strip().lower() == "yes"
    except EOFError:
        return False
