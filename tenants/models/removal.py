"""Delete catalog rows as the `on_delete` of a project's models says, or name what is in the way."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.deletion import Collector, RestrictedError
from django.utils.text import get_text_list

from tenants.errors import Refused

# Each with one of its tables.
OPTIONAL_APPS = {"tenants.workspaces": "tenants_auditevent", "tenants.operations": "tenants_usage"}


class Blocked(Refused):
    """Rows of the project's own models forbid a deletion."""


class Removal(Collector):
    """Django's plan for deleting some rows, which finds every blocker instead of the first.

    Rows of the `spared` models neither block it nor are deleted, but what points at them is.
    """

    def __init__(self, *rows: models.Model, spared: tuple[type[models.Model], ...] = ()) -> None:
        super().__init__(DEFAULT_DB_ALIAS, origin=rows[0])
        self.spared = spared
        self.blockers: set[models.Model] = set()
        for row in rows:
            # RESTRICT yields to a cascade from any of the rows, so it is judged at the end.
            with suppress(RestrictedError):
                self.collect([row])
        for by_field in self.restricted_objects.values():
            self.blockers.update(*by_field.values())
        self.blockers.update(self._left_dangling())

    def check(self, subject: str) -> None:
        """Raise Blocked, with counts and never the rows, which may hold a tenant's content."""
        counts: dict[Any, int] = defaultdict(int)
        for row in self.blockers:
            counts[row._meta] += 1
        if counts:
            kinds = sorted(
                f"{count:,} {meta.verbose_name if count == 1 else meta.verbose_name_plural}"
                for meta, count in counts.items()
            )
            listed = get_text_list([*kinds], "and")
            raise Blocked(f"{subject} is still needed by {listed}. Remove or reassign those first.")

    def run(self, subject: str) -> None:
        self.check(subject)
        for model in self.spared:
            self.data[model].clear()
        self.delete()

    def related_objects(self, related_model: Any, related_fields: Any, objs: Any) -> Any:
        rows = super().related_objects(related_model, related_fields, objs)
        if related_model in self.spared:
            return rows.none()
        if related_fields[0].remote_field.on_delete is not models.PROTECT:
            return rows
        # The catalog's own protection is against deleting a placement that is still in use.
        if related_model._meta.app_label != "tenants":
            self.blockers.update(rows.only("pk"))
        return rows.none()

    def _left_dangling(self) -> Iterator[models.Model]:
        """Yield the DO_NOTHING rows for whose sake the database would refuse the commit."""
        doomed: list[Any] = [
            *self.data.items(),
            *((rows.model, rows) for rows in self.fast_deletes),
        ]
        for model, rows in doomed:
            for field in _constrained_keys_to(model):
                going = {row for kind, some in doomed if kind is field.model for row in some}
                for batch in self.get_del_batches(list(rows), [field]):
                    yield from set(self.related_objects(field.model, [field], batch)) - going


def remove(row: models.Model, subject: str) -> None:
    """Delete a row and what cascades from it. Raises Blocked, in a sentence about `subject`."""
    Removal(row).run(subject)


def _constrained_keys_to(model: type[models.Model]) -> list[Any]:
    return [
        relation.field
        for relation in model._meta.get_fields(include_hidden=True)
        if isinstance(relation, models.ManyToOneRel)
        and relation.on_delete is models.DO_NOTHING
        and getattr(relation.field, "db_constraint", False)
        and relation.field.model._meta.managed
    ]


def uninstalled_apps(database: str = DEFAULT_DB_ALIAS) -> list[str]:
    """Return the optional apps whose tables are in the catalog, though they are not installed."""
    missing = [app for app in OPTIONAL_APPS if not apps.is_installed(app)]
    tables = connections[database].introspection.table_names() if missing else []
    return [app for app in missing if OPTIONAL_APPS[app] in tables]
