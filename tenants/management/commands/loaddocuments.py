from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.template.defaultfilters import pluralize

from storage_backends import StorageError
from storage_backends.contrib.fixtures import load_fixtures
from tenants.context import enter
from tenants.events import announce
from tenants.models import Tenant


class Command(BaseCommand):
    help = "Save the documents of JSON fixtures in a workspace, over any with the same keys."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("fixtures", nargs="+", metavar="FIXTURE")

    def handle(self, *args: Any, slug: str, fixtures: list[str], **options: Any) -> None:
        try:
            with enter(Tenant.objects.get(slug=slug)) as tenant:
                announce(tenant, "operator.loaded", "An operator ran loaddocuments")
                count = load_fixtures(*fixtures)
        except Tenant.DoesNotExist:
            raise CommandError(f"There is no workspace {slug}.") from None
        except StorageError as error:
            raise CommandError(error) from error
        self.stdout.write(f"Loaded {count} document{pluralize(count)}.")
