"""The migration operation with which an optional app makes its tables."""

from typing import Any

from django.db import migrations


class CreateModelUnlessPresent(migrations.CreateModel):
    """In a catalog made by 0.1.0, the core's first migration has made this table already."""

    def database_forwards(
        self, app_label: str, schema_editor: Any, *states: Any, **kwargs: Any
    ) -> None:
        if self.options["db_table"] not in schema_editor.connection.introspection.table_names():
            super().database_forwards(app_label, schema_editor, *states, **kwargs)
