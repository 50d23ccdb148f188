"""The embedded models: rows in a shared SQLite file, an own file, an own directory."""

import shutil
from collections.abc import Iterator

from storage_backends import Unavailable
from storage_backends.sqlite import create_database, drop_database
from storage_backends.sqlite.database import select
from tenants.models import Placement, Pool
from tenants.stores.sqlite import database_path, files_path, pool_database_path


def build_pool(pool: Pool) -> None:
    create_database(pool_database_path(pool.name))


def contents(pool: Pool) -> Iterator[tuple[str, str]]:
    path, last = str(pool_database_path(pool.name)), 0
    query = "SELECT id, key, value FROM records WHERE id > ? ORDER BY id LIMIT 1000"
    while rows := select(path, query, [last]):
        yield from (row[1:] for row in rows)
        last = rows[-1][0]


def drop_pool(pool: Pool) -> None:
    drop_database(pool_database_path(pool.name))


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
