"""Where the embedded models lie: rows in a shared SQLite file, an own file, an own directory."""

from pathlib import Path
from typing import cast

from django.utils.functional import SimpleLazyObject

from storage_backends import disk
from storage_backends.files.local import LocalFiles
from storage_backends.sqlite import SQLitePlacement
from tenants.conf import Core
from tenants.models import Placement

DISK_FULL = "the disk is full"


def connect(placement: Placement) -> SQLitePlacement:
    # Most requests touch no file.
    files = cast(LocalFiles, SimpleLazyObject(lambda: LocalFiles(files_path(placement))))
    path, shared = database_path(placement), placement.model.shared
    return SQLitePlacement(placement.id, files, path=path, shared=shared)


def database_path(placement: Placement) -> Path:
    if placement.model.shared:
        return pool_database_path(placement.home_name)
    suffix = "/records.sqlite3" if placement.isolation == "directory" else ".sqlite3"
    return Core.get().data / f"tenants/{placement.id}{suffix}"


def pool_database_path(name: str) -> Path:
    return Core.get().data / f"pools/{name}.sqlite3"


def files_path(placement: Placement) -> Path:
    if placement.isolation == "directory":
        return Core.get().data / f"tenants/{placement.id}/files"
    return Core.get().data / f"files/{placement.id}"


def disk_problem() -> str:
    """Say what is wrong with the room left for the data directory, if anything is."""
    if not disk.has_room(Core.get().data, 0, disk.FOR_READS):
        return DISK_FULL
    return "" if disk.has_room(Core.get().data, 0, disk.FOR_FILES) else "the disk is nearly full"
