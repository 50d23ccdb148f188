from typing import Any

from django.core.management.commands import dumpdata

from tenants.orm import unscoped


class Command(dumpdata.Command):
    """Django's command, over the TenantModel rows of every tenant."""

    def handle(self, *args: Any, **options: Any) -> None:
        with unscoped():
            super().handle(*args, **options)
