"""Fields and operations that the migrations share. Changing one changes applied migrations."""

from typing import Any, TypeAlias

from django.conf import settings
from django.db import migrations, models

AnyField: TypeAlias = "models.Field[Any, Any]"


def auto_id() -> AnyField:
    return models.BigAutoField("ID", auto_created=True, primary_key=True, serialize=False)


def choice(*values: str, **options: Any) -> AnyField:
    choices = [(value, value.title()) for value in values]
    return models.CharField(choices=choices, max_length=20, **options)


def role() -> AnyField:
    choices = [(10, "Read-only"), (20, "Member"), (30, "Admin"), (40, "Owner")]
    return models.PositiveSmallIntegerField(choices=choices)


def tenant_key(related_name: str) -> AnyField:
    return models.ForeignKey("tenants.tenant", models.CASCADE, related_name=related_name)


def optional_user() -> AnyField:
    return models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, related_name="+", blank=True, null=True
    )


class CreateModelUnlessPresent(migrations.CreateModel):
    """In a catalog made by 0.1.0, the core's first migration has made this table already."""

    def database_forwards(
        self, app_label: str, schema_editor: Any, *states: Any, **kwargs: Any
    ) -> None:
        if self.options["db_table"] not in schema_editor.connection.introspection.table_names():
            super().database_forwards(app_label, schema_editor, *states, **kwargs)


def create(name: str, /, meta: Any = None, **fields: AnyField) -> migrations.CreateModel:
    return migrations.CreateModel(name, list(fields.items()), meta)


def create_or_adopt(name: str, /, meta: Any = None, **fields: AnyField) -> migrations.CreateModel:
    """Create an optional app's model. Its table is named as the core's tables are."""
    options = {"db_table": f"tenants_{name.lower()}", **(meta or {})}
    return CreateModelUnlessPresent(name, list(fields.items()), options)
