"""The embedded models: rows in a shared SQLite file, an own file, an own directory."""

import shutil

from storage_backends import Unavailable
from storage_backends.sqlite import create_database, drop_database
from tenants.models import Placement, Pool
from tenants.stores.sqlite import database_path, files_path, pool_database_path


def build_pool(pool: Pool) -> None:
    create_database(pool_database_path(pool.name))


def build(placement: Placement) -> None:
    files_path(placement).mkdir(parents=True, exist_ok=True)
    if not placement.model.shared:
        create_database(database_path(placement))


def drop(placement: Placement) -> None:
    if not placement.model.shared:
        drop_database(database_path(placement))
    directory = files_path(placement)
    if placement.isolation == "directory":
        directory = directory.parent
    if directory.exists():
        shutil.rmtree(directory)


def is_key_revoked(error: Unavailable) -> bool:
    return False
