from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from storage_backends import StorageError
from tenants.errors import Refused
from tenants.management.actions import backups, lifecycle, moves, workspaces


class Command(BaseCommand):
    help = "Create, inspect, move, export, back up and delete tenants."
    # The checks import every view, which would double the time that a command takes.
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(required=True, metavar="action")
        for module in (workspaces, moves, lifecycle, backups):
            module.add_actions(actions)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            options["run"](self.stdout, options)
        except (Refused, StorageError) as error:
            raise CommandError(error) from error
