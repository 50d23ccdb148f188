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


def key(model: str, on_delete: Any, related_name: str, **options: Any) -> AnyField:
    return models.ForeignKey(f"tenants.{model}", on_delete, related_name=related_name, **options)


def unique(name: str, *fields: str, where: models.Q | None = None) -> models.UniqueConstraint:
    return models.UniqueConstraint(fields=fields, condition=where, name=name)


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


def create(name: str, /, **body: Any) -> migrations.CreateModel:
    """Create a model. A keyword that is not a field is an option of its Meta."""
    fields = [(key, value) for key, value in body.items() if isinstance(value, models.Field)]
    options = {key: value for key, value in body.items() if not isinstance(value, models.Field)}
    return migrations.CreateModel(name, fields, options)


def create_or_adopt(name: str, /, **body: Any) -> migrations.CreateModel:
    """Create an optional app's model. Its table is named as the core's tables are."""
    model = create(name, db_table=f"tenants_{name.lower()}", **body)
    return CreateModelUnlessPresent(name, model.fields, model.options)
