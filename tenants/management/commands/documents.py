from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandError, CommandParser

from storage_backends.shapes.compare import UnsafeChange
from tenants.schemas import snapshots
from tenants.schemas.checks import declaration_mistakes
from tenants.schemas.review import Review, explain


class Command(BaseCommand):
    help = "Write each app's documents.json, unless a document class has changed unsafely."
    # The checks would refuse the changes that --accept is for.
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        mode = parser.add_mutually_exclusive_group()
        mode.add_argument(
            "--check", action="store_true", help="write nothing, and fail if a snapshot is outdated"
        )
        mode.add_argument(
            "--accept",
            action="extend",
            nargs="+",
            default=[],
            metavar="NAME",
            help="record the unsafe changes to a class or field, such as book or book.title",
        )

    def handle(self, *args: Any, check: bool, accept: list[str], **options: Any) -> None:
        try:
            if problems := declaration_mistakes():
                raise CommandError("\n".join(problems))
            review = Review()
        except ImproperlyConfigured as error:
            raise CommandError(error) from error
        _refuse_unsafe(review.unsafe_changes(), accept)
        outdated = []
        for app, shapes in review.next_snapshots().items():
            old = snapshots.read(app)
            if names := [name for name in old | shapes if old.get(name) != shapes.get(name)]:
                outdated.append(f"{snapshots.path_of(app)} ({', '.join(sorted(names))})")
                if not check:
                    snapshots.write(app, shapes)
        if check and outdated:
            raise CommandError(
                f"Changes are not recorded in {'; '.join(outdated)}. Run `manage.py documents`, "
                "and commit what it writes."
            )
        self.stdout.write("\n".join(f"Wrote {each}." for each in outdated) or "No changes.")


def _refuse_unsafe(changes: list[UnsafeChange], accepted: list[str]) -> None:
    def covers(name: str, change: UnsafeChange) -> bool:
        return f"{change.path}.".startswith(f"{name}.")

    if refused := [each for each in changes if not any(covers(name, each) for name in accepted)]:
        raise CommandError("\n\n".join("\n".join(explain(each)) for each in refused))
    if idle := [name for name in accepted if not any(covers(name, each) for each in changes)]:
        raise CommandError(f"There is no unsafe change to {', '.join(idle)}. Leave out --accept.")
