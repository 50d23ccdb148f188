"""What each column and value of a file means, as guessed and as the user corrects it."""

import re
from typing import Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError, field_validator

from saas.tracker.imports.reading.dates import DateOrder
from saas.tracker.imports.reading.decoding import ENCODINGS
from saas.tracker.imports.reading.layout import TableLayout
from saas.tracker.imports.reading.problems import UnreadableFile
from saas.tracker.imports.reading.vocabulary import (
    Tool,
    fields_named,
    fold,
    plain_name,
    priority_named,
    status_named,
)
from saas.tracker.values import LinkKind, Priority, Status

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
    "closed": "Open or closed",
    "type": "Type (as a label)",
    "sprint": "Sprint (as a label)",
    "milestone": "Milestone (as a label)",
    "component": "Component (as a label)",
    "id": "Second id, used by sub-issues",
    "parent": "Parent",
    **dict(LinkKind.choices),
    "links": "Links, each with its kind",
    "fields": "Imported fields, as JSON",
    "extra": "Imported field",
}
LABEL_FIELDS = ("labels", "type", "sprint", "milestone", "component")
LINK_FIELDS = (*LinkKind.values, "links")
# These take every column that has one of their names. The others take the best name only.
_GATHERED = {*LABEL_FIELDS, *LINK_FIELDS, "parent"}
_TICKS = {"yes", "no", "true", "false", "x", "oui", "non", "ja", "nein", "si", "sim", "nao"}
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


def map_columns(layout: TableLayout, chosen: dict[str, str], tool: Tool) -> list[str]:
    """Return the field of each column, or "" for one that the user leaves out."""
    fields = {
        column: field
        for column, heading in enumerate(layout.headings)
        if (field := chosen.get(str(column + 1), chosen.get(heading))) is not None
    }
    names = [
        {tool.columns[fold(heading)]: 0} if fold(heading) in tool.columns else fields_named(heading)
        for heading in layout.headings
    ]
    for field in FIELDS:
        taken = fields.values()
        if field in taken and field not in (*_GATHERED, "comments"):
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
        if field == "status":  # "State" may be part of an address, or empty.
            ranks = {
                column: rank
                for column, rank in ranks.items()
                if any(status_named(value, tool) for value in layout.examples(column))
            } or ranks
        best = min(ranks.values(), default=0)
        fields |= {each: field for each in ranks if field in _GATHERED or ranks[each] == best}
    for column in range(len(names)):
        if column not in fields:
            fields[column] = _by_values(layout, column, set(fields.values()), tool)
    return [fields[column] for column in range(len(names))]


def _by_values(layout: TableLayout, column: int, taken: set[str], tool: Tool) -> str:
    """Return the field that a column's values show it to hold, or else "extra"."""
    values = layout.examples(column)
    # A tool's custom fields say nothing of the issue's own status or priority.
    if not values or plain_name(layout.headings[column]) != layout.headings[column]:
        return "extra"
    has_status = taken & {"status", "completed"}
    if has_status and "closed" not in taken and {*map(fold, values)} <= {"open", "closed"}:
        return "closed"
    statuses = [each for each in values if status_named(each, tool) and fold(each) not in _TICKS]
    words = any(map(str.isalpha, "".join(statuses)))
    if not has_status and words and len(statuses) >= 0.8 * len(values):
        return "status"
    # High and low could be a risk or an effort. These are only ever priorities.
    telling = any(re.fullmatch(r"p\d|urgent|blocker|showstopper", fold(each)) for each in values)
    if "priority" not in taken and telling and all(map(priority_named, values)):
        return "priority"
    return "extra"


def _numbers(values: list[str]) -> bool:
    return bool(values) and all(value.strip().isdigit() for value in values)
