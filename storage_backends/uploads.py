"""Save and open the active tenant's files."""

from contextlib import suppress
from typing import Any

from django.core.files import File

from storage_backends import signals
from storage_backends.contract import BasePlacement
from storage_backends.disk import DiskFull
from storage_backends.errors import DoesNotExist, InvalidCommit, Unavailable
from storage_backends.files.names import copy_file, is_name, name_for
from storage_backends.store import Store, current_store


def save_file(content: "File[Any]") -> str:
    """Store seekable binary content, and return the name to put in a document's FileName field.

    Save that document in the same request or task, at the end of which an unnamed file is deleted.
    """
    store = current_store()
    store.refresh_if_old()
    route, name = store.route, name_for(content)
    size = content.size
    signals.file_saving.send(None, name=name, size=size)
    try:
        route.source.files.save(name, content)
    except DiskFull:
        signals.file_deleted.send(None, name=name, size=size)
        raise
    store.uploads[name] = [route.source]
    if route.target and route.target.id != route.source.id:
        # Only a head start, so that no handover waits for the bytes. Whoever commits the record
        # to the target checks again.
        with suppress(Unavailable):
            route.target.files.save(name, content)
            store.uploads[name].append(route.target)
    return name


def open_file(name: str) -> "File[bytes]":
    """Open one of the active tenant's files for reading. Raises DoesNotExist."""
    store = current_store()

    def find() -> "File[bytes]":
        if is_name(name):
            for placement in _holders(store, name):
                with suppress(FileNotFoundError):
                    return placement.files.open(name)
        raise DoesNotExist("This workspace has no such file.")

    return store.read(find)


def take_upload(store: Store, name: str) -> list[BasePlacement]:
    """Claim a file for the one record that will name it, and return where it is."""
    # Dropping a file from its record deletes it, so no second record may ever name it.
    if holders := store.uploads.pop(name, None):
        return holders
    raise InvalidCommit(
        f"The file {name} is not this document's. Call save_file() in the request or task "
        "that saves the document, once for each document."
    )


def bring_file(name: str, holders: list[BasePlacement], placement: BasePlacement) -> None:
    """Put a file in a placement, before a record that names it is committed there."""
    if all(holder.id != placement.id for holder in holders):
        copy_file(name, holders[0].files, placement.files)
        holders.append(placement)


def _holders(store: Store, name: str) -> list[BasePlacement]:
    route = store.route
    target = [route.target] if route.target and route.handing_over else []
    return [route.source, *target, *store.uploads.get(name, ())]
