from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from storage_backends import StorageError
from storage_backends.contrib.fixtures import dump_fixture
from tenants.context import enter
from tenants.events import announce
from tenants.models import Tenant


class Command(BaseCommand):
    help = "Print a workspace's documents as a JSON fixture."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("labels", nargs="*", metavar="APP[.CLASS]")

    def handle(self, *args: Any, slug: str, labels: list[str], **options: Any) -> None:
        stream: Any = self.stdout
        stream.ending = ""
        try:
            with enter(Tenant.objects.get(slug=slug)) as tenant:
                announce(tenant, "operator.dumped", "An operator dumped documents")
                dump_fixture(stream, *labels)
        except Tenant.DoesNotExist:
            raise CommandError(f"There is no workspace {slug}.") from None
        except StorageError as error:
            raise CommandError(error) from error
