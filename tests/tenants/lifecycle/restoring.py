"""Back up the catalog, and put it back while the stores stay as they are."""

from django.apps import apps
from django.core.management import CommandError
from django.db import connection, transaction

from storage_backends import arbiter
from tests.support.commands import tenant_command


def catalog_models():
    return [m for m in apps.get_models() if m._meta.app_config.name.startswith("tenants")]


def back_up():
    return {model: list(model._base_manager.values()) for model in catalog_models()}


def put_back(backup):
    """Restore a backup, or with {} lose the catalog. Every process starts afresh."""
    with transaction.atomic(), connection.cursor() as cursor:
        for model in catalog_models():
            cursor.execute(f"DELETE FROM {model._meta.db_table}")
            for row in backup.get(model, ()):
                model(**row).save_base(raw=True)
    arbiter._confirmed.clear()


def needing_a_person(*options):
    """Run `tenant reconcile`, and return what it leaves to a person."""
    try:
        tenant_command("reconcile", *options)
    except CommandError as error:
        return sorted(str(error).partition("attention: ")[2].removesuffix(".").split(", "))
    return []
