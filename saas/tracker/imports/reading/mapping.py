"""What each column and value of a file means, as guessed and as the user corrects it."""

from typing import Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError, field_validator

from saas.tracker.imports.reading.dates import DateOrder
from saas.tracker.imports.reading.decoding import ENCODINGS
from saas.tracker.imports.reading.layout import TableLayout
from saas.tracker.imports.reading.problems import UnreadableFile
from saas.tracker.imports.reading.vocabulary import fields_named
from saas.tracker.values import Priority, Status

# In the order in which they claim columns.
FIELDS = {
    "title": "Title",
    "key": "Key",
    "body": "Description",
    "status": "Status",
    "priority": "Priority",
    "assignee": "Assignee",
    "reporter": "Reporter",
    "labels": "Labels",
    "created": "Created",
    "updated": "Updated",
    "due": "Due date",
    "comments": "Comments",
    "original_key": "Earlier key",
    "status_category": "Status category",
    "resolution": "Resolution",
    "completed": "Completed (date or tick)",
}
DATE_FIELDS = ("created", "updated", "due")


class Mapping(BaseModel):
    """The user's choices. Whatever is left out is worked out from the file."""

    model_config = ConfigDict(extra="forbid")

    encoding: str | None = None
    header_row: NonNegativeInt | None = None
    date_order: DateOrder | None = None
    # A column's name, or its number counted from 1, to a field. "" leaves the column out.
    columns: dict[str, str] = {}
    statuses: dict[str, Status] = {}
    priorities: dict[str, Priority] = {}
    # A name in the file to a member's email address. "" keeps it as a name only.
    people: dict[str, str] = {}

    @classmethod
    def read(cls, json: str) -> Self:
        """Raises UnreadableFile."""
        try:
            return cls.model_validate_json(json or "{}")
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, ["mapping", *first["loc"]]))
            raise UnreadableFile(f"{place}: {first['msg']}.") from error

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        if encoding and encoding not in ENCODINGS:
            raise ValueError(f"choose one of {', '.join(ENCODINGS)}")
        return encoding

    @field_validator("columns")
    @classmethod
    def _known_fields(cls, columns: dict[str, str]) -> dict[str, str]:
        if set(columns.values()) - {"", *FIELDS}:
            raise ValueError(f"choose among {', '.join(FIELDS)}")
        return columns


def map_columns(layout: TableLayout, chosen: dict[str, str]) -> list[str]:
    """Return the field of each column, or "" for one that is left out."""
    fields = {
        column: field
        for column, heading in enumerate(layout.headings)
        if (field := chosen.get(str(column + 1), chosen.get(heading))) is not None
    }
    names = [fields_named(heading) for heading in layout.headings]
    for field in FIELDS:
        taken = fields.values()
        if field in taken and field not in ("labels", "comments"):
            continue
        if field == "completed" and "status" in taken:
            continue
        ranks = {
            column: named[field]
            for column, named in enumerate(names)
            if field in named and column not in fields
        }
        if field == "comments":  # GitHub's column of this name only counts them.
            ranks = {column: 0 for column in ranks if not _numbers(layout.examples(column))}
        best = min(ranks.values(), default=0)
        fields |= {column: field for column in ranks if field == "labels" or ranks[column] == best}
    return [fields.get(column, "") for column in range(len(layout.headings))]


def _numbers(values: list[str]) -> bool:
    return bool(values) and all(value.strip().isdigit() for value in values)
