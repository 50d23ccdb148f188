"""From cells to issues. Whatever is left out or changed on the way is reported as a Problem."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel

from saas.tracker.imports.reading.cells import split_comments, split_labels
from saas.tracker.imports.reading.dates import read_date
from saas.tracker.imports.reading.mapping import FIELDS
from saas.tracker.imports.reading.problems import Problem, quoted
from saas.tracker.imports.reading.sheet import Sheet
from saas.tracker.imports.reading.survey import Survey
from saas.tracker.imports.reading.vocabulary import means_total, priority_named, status_named
from saas.tracker.values import (
    ALIAS_LENGTH,
    LABEL_LENGTH,
    LABELS_AN_ISSUE,
    NAME_LENGTH,
    TEXT_LENGTH,
    TITLE_LENGTH,
    Priority,
    Status,
)


class RowComment(BaseModel):
    author: str
    created: datetime | None
    # The file gives the day alone, which `created` holds as midnight UTC.
    day_only: bool = False
    text: str


class RowLink(BaseModel, frozen=True):
    kind: Literal["blocks", "blocked_by", "duplicates", "duplicated_by", "relates_to"]
    key: str


class IssueRow(BaseModel):
    number: int
    key: str
    # The key is whole, is on no other row of the file, and does more than count the rows.
    key_trusted: bool = False
    original_key: str
    title: str
    body: str
    status: Status
    priority: Priority
    assignee: str
    reporter: str
    labels: list[str]
    created: datetime | None
    updated: datetime | None
    due: date | None
    comments: list[RowComment]
    # Which of "created" and "updated" the file gives as a day alone, held as midnight UTC.
    days_only: list[str] = []
    # Other issues, by the keys that they have in the file.
    parent: str = ""
    links: list[RowLink] = []
    # The values that have no other place, by the name of their column.
    fields: dict[str, str] = {}
    # The row's values and its description as written, whatever the mapping and the markup.
    cells: list[str] = []
    written_body: str = ""


def read_rows(sheet: Sheet, found: Survey) -> Iterator[IssueRow | Problem]:
    """Yield, for each row of the file, its problems and then the row, unless it is skipped."""
    reader = _Reader(sheet, found)
    for number, cells in sheet.records():
        try:
            row = reader.read(number, cells)
        except _Skip as cause:
            yield Problem(row=number, message=f"Not imported: {cause}", skipped=True)
        else:
            yield from (Problem(row=number, message=message) for message in reader.notes)
            yield row


def status_of(sheet: Sheet, word: str, category: str) -> str | None:
    chosen = sheet.mapping.statuses.get(word)
    return chosen or status_named(word, sheet.tool) or status_named(category, sheet.tool)


def priority_of(sheet: Sheet, word: str) -> str | None:
    return sheet.mapping.priorities.get(word) or priority_named(word)


class _Skip(Exception):
    pass


class _Reader:
    def __init__(self, sheet: Sheet, found: Survey) -> None:
        self.sheet = sheet
        self.found = found
        self.widest = max(len(sheet.headings), sheet.layout.usual_width)
        self.last_mapped = max((i for i, name in enumerate(sheet.fields) if name), default=0)
        self.cells: list[str] = []
        self.notes: list[str] = []

    def read(self, number: int, cells: list[str]) -> IssueRow:
        self.cells, self.notes = cells, []
        self.check_shape()
        title, body = self.title_and_body()
        due = self.date(self.one("due"), "due date")
        return IssueRow(
            number=number,
            key=self.key("key"),
            original_key=self.key("original_key"),
            title=title,
            body=body,
            status=self.status(),
            priority=self.priority(),
            assignee=self.cut(self.one("assignee"), "assignee", NAME_LENGTH),
            reporter=self.cut(self.one("reporter"), "reporter", NAME_LENGTH),
            labels=self.labels(),
            created=self.date(self.one("created"), "creation date"),
            updated=self.date(self.one("updated"), "update date"),
            due=due and due.date(),
            comments=self.comments(),
        )

    def check_shape(self) -> None:
        cells, headings = self.cells, self.sheet.headings
        shape = f"{len(cells)} cells where the header has {len(headings)}"
        hint = "A cell that contains the separator needs quotes around it."
        if any(map(str.strip, cells[len(headings) :])):
            raise _Skip(f"it has {shape}, so its values are out of place. {hint}")
        if cells[0].strip() == headings[0] and list(map(str.strip, cells)) == headings:
            raise _Skip("it repeats the header.")
        if len(cells) > self.widest:
            self.notes.append(f"It has {shape}, so its values may be out of place. {hint}")
        elif len(cells) <= self.last_mapped:
            self.notes.append(f"It has only {shape}. The rest are taken as empty.")
        if "\ufffd" in "".join(cells) and not self.sheet.tool.verbatim:
            self.notes.append("Some characters are damaged or in another encoding, and show as �.")

    def one(self, field: str) -> str:
        if not (values := self.sheet.values(self.cells, field)):
            return ""
        for other in values[1:]:
            if other != values[0]:
                name = FIELDS[field].lower()
                self.notes.append(f"It has a second {name}, {quoted(other)}, which is left out.")
        return values[0]

    def title_and_body(self) -> tuple[str, str]:
        title = re.sub(r"[\t\r\n]+", " ", self.one("title"))
        body = "\n\n".join(self.sheet.values(self.cells, "body"))
        # A code fence comes along with a table that was copied from a chat.
        if not title.strip() or self.cells == ["```"]:
            raise _Skip("it has no title.")
        if means_total(title) and not (body or self.sheet.value(self.cells, "status")):
            raise _Skip("it looks like a row of totals. If it is an issue, give it a status.")
        if len(title) > TITLE_LENGTH:
            self.notes.append(
                f"The title is cut to the limit of {TITLE_LENGTH} characters. The description "
                "begins with all of it."
            )
            title, body = title[: TITLE_LENGTH - 1] + "…", f"{title}\n\n{body}".rstrip()
        _check_length("its description", body)
        return title, body

    def key(self, field: str) -> str:
        key = self.one(field)
        if re.fullmatch(r"\d[.,]\d+E\+\d+", key):
            self.notes.append(
                f"A spreadsheet has rounded the key to {quoted(key)}. It is left out."
            )
            return ""
        key = re.sub(r"^(\d+)\.0$", r"\1", key)  # As pandas writes a column with gaps.
        return self.cut(key, "key", ALIAS_LENGTH)

    def cut(self, text: str, name: str, most: int) -> str:
        if len(text) > most:
            self.notes.append(f"The {name} {quoted(text)} is cut to {most} characters.")
        return text[:most]

    def status(self) -> Status:
        sheet, word = self.sheet, self.one("status")
        status = status_of(sheet, word, self.one("status_category"))
        if not word and (mark := self.one("completed")):
            word = mark
            dated = read_date(mark, "DMY") or read_date(mark, "MDY")
            status = "done" if dated else status_of(sheet, mark, "")
        if word and not status:
            self.notes.append(f"The status {quoted(word)} is unknown, so it is taken as to do.")
        if status == "done" and status_named(self.one("resolution"), sheet.tool) == "cancelled":
            return Status.CANCELLED
        return Status(status or Status.TODO)

    def priority(self) -> Priority:
        word = self.one("priority")
        priority = priority_of(self.sheet, word)
        if word and not priority:
            self.notes.append(f"The priority {quoted(word)} is unknown, and is left out.")
        return Priority(priority or Priority.NONE)

    def labels(self) -> list[str]:
        cells = self.sheet.values(self.cells, "labels")
        labels = list(dict.fromkeys(label for cell in cells for label in split_labels(cell)))
        if extra := labels[LABELS_AN_ISSUE:]:
            self.notes.append(
                f"An issue takes {LABELS_AN_ISSUE} labels, so {len(extra)} are left out: "
                f"{quoted(', '.join(extra))}."
            )
        return [self.cut(label, "label", LABEL_LENGTH) for label in labels[:LABELS_AN_ISSUE]]

    def date(self, text: str, name: str) -> datetime | None:
        if not text:
            return None
        if (moment := read_date(text, self.found.date_order)) is None:
            remedy = (
                "If a spreadsheet turned it into a number, format the column as dates."
                if re.fullmatch(r"\d{5}([.,]\d+)?", text)
                else "It needs a day, a month and a year, in the same order as the other dates."
            )
            self.notes.append(f"The {name} {quoted(text)} is unreadable, and is left out. {remedy}")
        return moment

    def comments(self) -> list[RowComment]:
        comments = []
        for cell in self.sheet.values(self.cells, "comments"):
            for written in split_comments(cell):
                _check_length("a comment", written["text"])
                author = self.found.accounts.get(written["author"], written["author"])
                author = self.cut(author, "comment's author", NAME_LENGTH)
                created = self.date(written["created"], "comment's date")
                comments.append(RowComment(author=author, created=created, text=written["text"]))
        return comments


def _check_length(name: str, text: str) -> None:
    if len(text) > TEXT_LENGTH:
        raise _Skip(f"{name} has {len(text):,} characters and the limit is {TEXT_LENGTH:,}.")
