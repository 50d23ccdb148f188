"""Let a field change its name in code and keep the one that it is stored under."""

from dataclasses import dataclass

from pydantic.fields import FieldInfo


@dataclass(frozen=True)
class StoredAs:
    """A field's name in storage, like Django's db_column: `Annotated[str, StoredAs("name")]`."""

    name: str


def stored_name(name: str, field: FieldInfo) -> str:
    """Return the name that a field of a document or of a nested model is stored under."""
    return next((m.name for m in reversed(field.metadata) if isinstance(m, StoredAs)), name)
