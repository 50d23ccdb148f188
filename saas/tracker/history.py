"""Compare two states of an issue: to tell what changed, and to find edits that collide."""

from collections.abc import Mapping
from typing import Any
from zlib import crc32

from saas.tracker.documents import FieldChange, Issue
from saas.tracker.values import Person
from storage_backends import Document
from tenants import Refused

EXCERPT_LENGTH = 80


class EditConflict(Refused):
    """Someone else changed these fields after the form was drawn. `current` has their values."""

    def __init__(self, current: Document, fields: list[str]) -> None:
        names = " and ".join("text" if name == "body" else name for name in fields)
        super().__init__(f"Someone else changed the {names} in the meantime, so nothing was saved.")
        self.current = current
        self.fields = fields


def describe(field: str, old: Issue, new: Issue) -> FieldChange:
    if field == "body":
        # Only the beginning: the whole is an EarlierText.
        return FieldChange(field=field, old=old.body[:EXCERPT_LENGTH])
    if field == "parent_id":
        names = [f"{e.project}-{e.parent_id}" if e.parent_id else "" for e in (old, new)]
        return FieldChange(field="parent", old=names[0], new=names[1])
    before, after = getattr(old, field), getattr(new, field)
    if field == "labels":
        before, after = [x for x in before if x not in after], [x for x in after if x not in before]
    return FieldChange(field=field, old=_text(before), new=_text(after))


def mark(value: object) -> str:
    """Return a checksum of a value. A form sends it back, to say which value it showed."""
    return f"{crc32(_text(value).encode()):x}"


def without_conflicts(
    document: Document, values: Mapping[str, Any], seen: Mapping[str, str]
) -> dict[str, Any]:
    """Return the values that a form's user changed. Raises EditConflict if another did too."""
    wanted, collided = {}, []
    for name, value in values.items():
        if name in seen:
            mine, theirs = mark(value), mark(getattr(document, name))
            if mine == seen[name] and name in ("title", "body"):
                continue
            if theirs not in (seen[name], mine):
                collided.append(name)
        wanted[name] = value
    if collided:
        raise EditConflict(document, collided)
    return wanted


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case Person():
            return value.name
        case list():
            return ", ".join(value)
    # As it comes back from a form, where a browser has respelt its line ends.
    return str(value).replace("\r\n", "\n")
