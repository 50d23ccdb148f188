"""Compare the declared document classes with the snapshots, or failing those with the catalog."""

import json
import sys
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from django.apps import apps
from django.db import connection
from django.utils.module_loading import autodiscover_modules

from storage_backends.documents.document import Document, registry
from storage_backends.shapes.compare import UnsafeChange, compare, resembles
from storage_backends.shapes.describe import Shape, describe
from tenants.models import DocumentShape
from tenants.schemas import snapshots


class AppShape(NamedTuple):
    app: str
    shape: Shape


class Review:
    """Everything goes by stored names. The catalog is read only for a class with no snapshot."""

    def __init__(self, *, needs_catalog: bool = False) -> None:
        autodiscover_modules("documents")
        self._needs_catalog = needs_catalog
        self.declared = {
            name: AppShape(app, describe(document))
            for name, document in list(registry.items())
            if (app := app_of(document))
        }
        self.snapshot = {
            name: AppShape(app.label, shape)
            for app in apps.get_app_configs()
            for name, shape in snapshots.read(app.label).items()
        }

    def unsafe_changes(self) -> list[UnsafeChange]:
        changes = [change for name in self.declared for change in self.changes_to(name)]
        for name, (_, shape) in self._missing(self.snapshot).items():
            if all(change.path != name for change in changes):
                problem = f"the class {shape['class']} is gone, so its documents are out of reach"
                remedy = f'Restore it; if it was renamed, set Meta.name = "{name}"'
                changes.append(UnsafeChange(name, problem, remedy))
        return changes

    def changes_to(self, name: str) -> list[UnsafeChange]:
        if name not in self.snapshot and self._own_row(name):
            # A release that ran before may run again, beside a later one or in its place.
            return []
        if old := self._recorded(name):
            return compare(name, old, deepcopy(self.declared[name].shape))
        return list(self._renames(name))

    def next_snapshots(self) -> dict[str, dict[str, Shape]]:
        """Return each app's shapes as they now are. A class that is gone stays, marked so."""
        by_app: dict[str, dict[str, Shape]] = {app: {} for app, _ in self.snapshot.values()}
        is_complete = self.declared.keys() <= self.snapshot.keys()
        recorded = self.snapshot if is_complete else self._in_catalog | self.snapshot
        for name, (app, shape) in recorded.items():
            if name not in self.declared and app in apps.app_configs:
                by_app.setdefault(app, {})[name] = shape | {"removed": True}
        for name, (app, _) in self.declared.items():
            by_app.setdefault(app, {})[name] = self._with_history(name)
        return by_app

    def record(self, name: str) -> None:
        """Note in the catalog that this shape of a class has been used, unless a snapshot has it.

        The release's other classes are noted too, or a rollback could look like a change to them.
        """
        if name in self.snapshot or not self._has_table:
            return
        DocumentShape.objects.bulk_create(
            (
                DocumentShape(
                    app=self.declared[each].app,
                    name=each,
                    digest=self._digest(each),
                    shape=json.dumps(self._with_history(each)),
                    used=each == name,
                )
                for each in sorted(self.declared.keys() - self.snapshot.keys())
                if not (self._own_row(each) or self.changes_to(each))
            ),
            ignore_conflicts=True,
        )
        if (row := self._own_row(name)) and not row.used:
            shape = json.dumps(self._with_history(name))
            DocumentShape.objects.filter(pk=row.pk).update(shape=shape, used=True)

    def _renames(self, name: str) -> Iterator[UnsafeChange]:
        new = self.declared[name].shape
        for former, (_, old) in self._missing(self._in_catalog | self.snapshot).items():
            if resembles(old, new):
                yield UnsafeChange(
                    former,
                    f"{old['class']} seems to be {new['class']} now, stored as {name!r}, so its "
                    "documents would not be found",
                    f'Set Meta.name = "{former}" on {new["class"]}',
                )

    def _missing(self, recorded: dict[str, AppShape]) -> dict[str, AppShape]:
        return {n: e for n, e in recorded.items() if n not in registry and "removed" not in e.shape}

    def _recorded(self, name: str) -> Shape | None:
        entry = self.snapshot.get(name) or self._in_catalog.get(name)
        return entry.shape if entry else None

    def _with_history(self, name: str) -> Shape:
        shape = deepcopy(self.declared[name].shape)
        if old := self._recorded(name):
            compare(name, old, shape)
        return shape

    def _own_row(self, name: str) -> DocumentShape | None:
        own = (name, self._digest(name))
        return next((row for row in self._rows if (row.name, row.digest) == own), None)

    def _digest(self, name: str) -> str:
        return sha256(json.dumps(self.declared[name].shape, sort_keys=True).encode()).hexdigest()

    @cached_property
    def _in_catalog(self) -> dict[str, AppShape]:
        """The newest shape that each class has been used in."""
        return {
            row.name: AppShape(row.app, json.loads(row.shape)) for row in self._rows if row.used
        }

    @cached_property
    def _rows(self) -> list[DocumentShape]:
        return list(DocumentShape.objects.order_by("pk")) if self._has_table else []

    @cached_property
    def _has_table(self) -> bool:
        try:
            return DocumentShape._meta.db_table in connection.introspection.table_names()
        except Exception:
            # Checks also run in builds, and under test runners that refuse with their own errors.
            if self._needs_catalog:
                raise
            return False


def app_of(document: type[Document]) -> str | None:
    """Return the label of the app that defines a class, or whose `documents` module imports it."""
    if app := apps.get_containing_app_config(document.__module__):
        return app.label
    for app in apps.get_app_configs():
        if getattr(sys.modules.get(f"{app.name}.documents"), document.__name__, None) is document:
            return app.label
    return None


def explain(change: UnsafeChange) -> tuple[str, str]:
    """Return a change's problem and its remedy, as sentences."""
    return (
        f"Unsafe change to {change.path}: {change.problem}.",
        f"{change.remedy}. If no stored document can be harmed, or you mean to give the data up, "
        f"run `manage.py documents --accept {change.path}`.",
    )
