"""The catalog's record of a tenant's indexes: a column of its route.

It lists marks, separated by spaces. One that is still being built is followed by "=" and the term
in which that began.

Code that lacks an index strikes it from the list before it saves. The document outlasts any Django
transaction around the save, so the strike has to as well.
"""

import os
from collections.abc import Mapping, Set
from functools import lru_cache, partial
from pathlib import Path
from uuid import UUID, uuid4

from django.db import connection
from django.utils.module_loading import autodiscover_modules

from storage_backends.documents.document import registry
from storage_backends.routes import IndexStates
from tenants.catalog import async_safe, in_transaction, on_own_connection
from tenants.conf import Core
from tenants.models import Route

COMPLETE = 0
# The folder, under DATA, for notes of strikes that a SQLite catalog may roll back.
NOTES = "strikes"


class CatalogIndexes(IndexStates):
    def __init__(self, tenant_id: UUID, column: str) -> None:
        self._tenant_id = tenant_id
        self._column = column

    def is_complete(self, mark: str) -> bool:
        return parse(self._column).get(mark) == COMPLETE and mark not in noted(self._tenant_id)

    def keep_only(self, document: str, marks: Set[str]) -> None:
        if not (foreign := _marks_of(document, self._column) - marks):
            return
        # Only what this route listed is struck: a build that began since also took a new term,
        # so the commit will be refused, and tried again on the newer route.
        _strike_durably(self._tenant_id, foreign)
        self._column = _without(self._column, foreign)


def declared_indexes() -> str:
    """Return the column for a tenant whose every record was written by this release."""
    return spell(dict.fromkeys(declared_marks(), COMPLETE))


def declared_marks() -> set[str]:
    autodiscover_modules("documents")
    return {mark for document in registry.values() for mark in document.__schema__.marks}


@lru_cache(maxsize=256)
def parse(column: str) -> Mapping[str, int]:
    pairs = (word.partition("=") for word in column.split())
    return {mark: int(term or COMPLETE) for mark, _, term in pairs}


def spell(terms: Mapping[str, int]) -> str:
    return " ".join(f"{mark}={term}" if term else mark for mark, term in sorted(terms.items()))


def noted(tenant_id: UUID) -> set[str]:
    """Return the marks that were struck inside a transaction, and that the route may still list."""
    return {mark for note in _notes(tenant_id.hex) for mark in _marks_in(note)}


def replay_strikes() -> None:
    """Repeat the strikes that a rollback has undone, and delete the notes of the others."""
    for note in _notes():
        # After a strike the note stays until the next call, for readers on an older route.
        if not _strike(UUID(note.name[:32]), _marks_in(note)):
            note.unlink(missing_ok=True)


@async_safe
def _strike_durably(tenant_id: UUID, marks: Set[str]) -> None:
    if in_transaction():
        if connection.vendor == "sqlite":
            # A second connection would wait for this one's lock. Whoever reads a SQLite catalog
            # is on this machine, so a file can tell them.
            _write_note(tenant_id, marks)
        else:
            on_own_connection(partial(_strike, tenant_id, marks))
    # Also strike here, since only this connection sees a route that its transaction made.
    _strike(tenant_id, marks)


def _strike(tenant_id: UUID, marks: Set[str]) -> bool:
    """Remove marks from a tenant's route, and say whether it listed any."""
    route = Route.objects.filter(pk=tenant_id)
    while (column := route.values_list("indexes", flat=True).first()) and marks & {*parse(column)}:
        if route.filter(indexes=column).update(indexes=_without(column, marks)):
            return True
    return False


def _without(column: str, marks: Set[str]) -> str:
    return spell({mark: term for mark, term in parse(column).items() if mark not in marks})


def _write_note(tenant_id: UUID, marks: Set[str]) -> None:
    draft = Core.get().data / NOTES / f"{tenant_id.hex}-{uuid4().hex}"
    draft.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("w", encoding="utf-8") as file:
        print(*marks, file=file, flush=True)
        os.fsync(file.fileno())
    draft.rename(draft.with_suffix(".marks"))


def _notes(prefix: str = "") -> list[Path]:
    # Every query and save asks, and building a Path costs more than looking for the folder.
    folder = f"{Core.get().data}/{NOTES}"
    return list(Path(folder).glob(f"{prefix}*.marks")) if os.access(folder, os.F_OK) else []


def _marks_in(note: Path) -> set[str]:
    try:
        return set(note.read_text("utf-8").split())
    except FileNotFoundError:
        return set()


@lru_cache(maxsize=1024)
def _marks_of(document: str, column: str) -> frozenset[str]:
    return frozenset(mark for mark in parse(column) if mark.startswith(f"{document}."))
