"""From cells to issues. A value with no other place becomes an imported field, or a Problem."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time

from pydantic import BaseModel

from saas.tracker.imports.reading import limits
from saas.tracker.imports.reading.cells import (
    plain_key,
    split_comments,
    split_fields,
    split_labels,
    split_links,
)
from saas.tracker.imports.reading.dates import from_serial, has_time, read_date
from saas.tracker.imports.reading.mapping import FIELDS, LABEL_FIELDS, LINK_FIELDS
from saas.tracker.imports.reading.markup import Markup, TooComplex
from saas.tracker.imports.reading.problems import Problem, quoted
from saas.tracker.imports.reading.sheet import Sheet
from saas.tracker.imports.reading.survey import Survey
from saas.tracker.imports.reading.vocabulary import (
    fields_named,
    fold,
    means_blank,
    means_total,
    plain_name,
    priority_named,
    status_named,
)
from saas.tracker.values import (
    ALIAS_LENGTH,
    CLOSED,
    LABEL_LENGTH,
    LABELS_AN_ISSUE,
    NAME_LENGTH,
    TEXT_LENGTH,
    TITLE_LENGTH,
    LinkKind,
    Priority,
    Status,
)

_KEPT = "which is kept as an imported field"


class RowComment(BaseModel):
    author: str
    created: datetime | None
    # The file gives the day alone, which `created` holds as midnight UTC.
    day_only: bool = False
    text: str


class RowLink(BaseModel, frozen=True):
    kind: LinkKind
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
    # The row's values, description and fields as written, whatever the mapping and the markup.
    cells: list[str] = []
    written_body: str = ""
    written_fields: list[tuple[str, str]] = []


def read_rows(sheet: Sheet, found: Survey, *, convert: bool = True) -> Iterator[IssueRow | Problem]:
    """Yield, for each row of the file, its problems and then the row, unless it is skipped.

    Converting markup can take long, so a web request passes `convert=False`.
    """
    reader = _Reader(sheet, found, convert)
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
    def __init__(self, sheet: Sheet, found: Survey, convert: bool) -> None:
        self.sheet = sheet
        self.found = found
        self.markup = Markup(sheet.tool.markup if convert else "", found.accounts)
        self.widest = max(len(sheet.headings), sheet.layout.usual_width)
        mapped = (i for i, name in enumerate(sheet.fields) if name not in ("", "extra"))
        # Some tools leave out the empty cells at the end of a row, and a workbook always does.
        self.narrowest = 0 if sheet.layout.workbook else max(mapped, default=0) + 1
        # The last key seen under each of Azure DevOps's columns "Title 1", "Title 2" and so on.
        self.outline: dict[int, str] = {}
        self.cells: list[str] = []
        # The cells that hold a value, cleaned, by column.
        self.values: dict[int, str] = {}
        self.notes: list[str] = []
        # The columns whose values this row keeps as imported fields.
        self.kept: set[int] = set()
        self.written_fields: list[tuple[str, str]] = []

    def read(self, number: int, cells: list[str]) -> IssueRow:
        self.cells, self.notes, self.kept = cells, [], set()
        self.check_shape()
        self.values = {i: text for i in range(len(cells)) if (text := self.sheet.cell(cells, i))}
        self.keep("extra", "id", "status_category", "resolution", "completed", "closed")
        title, written_body, body = self.title_and_body()
        key = self.key("key")
        return IssueRow(
            number=number,
            key=key,
            key_trusted=self.found.keys[key] == 1 and not self.found.numbered,
            original_key=self.key("original_key"),
            title=title,
            body=body,
            status=self.status(),
            priority=self.priority(),
            assignee=self.person("assignee"),
            reporter=self.person("reporter"),
            labels=self.labels(),
            created=(created := self.dated("created", "creation date")),
            updated=(updated := self.dated("updated", "update date")),
            due=self.due(),
            comments=self.comments(),
            days_only=[
                field
                for field, moment in (("created", created), ("updated", updated))
                if moment and not has_time(self.date_text(field))
            ],
            parent=self.parent(key),
            links=self.links(),
            fields=self.fields(),
            cells=list(self.values.values()),
            written_body=written_body,
            written_fields=self.written_fields,
        )

    def keep(self, *fields: str) -> None:
        for field in fields:
            self.kept.update(self.sheet.columns[field])

    def filled(self, *fields: str) -> Iterator[tuple[int, str]]:
        """Yield the column and value of each of the fields' cells that has one."""
        for field in fields:
            for column in self.sheet.columns[field]:
                if column in self.values:
                    yield column, self.values[column]

    def first(self, field: str) -> str:
        return next(self.filled(field), (0, ""))[1]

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
        elif len(cells) < self.narrowest:
            self.notes.append(f"It has only {shape}. The rest are taken as empty.")
        if "\ufffd" in "".join(cells) and not self.sheet.tool.verbatim:
            self.notes.append("Some characters are damaged or in another encoding, and show as �.")

    def one(self, field: str) -> str:
        first = ""
        for column, other in self.filled(field):
            if other != (first := first or other):
                self.kept.add(column)
                name = FIELDS[field].lower()
                self.notes.append(f"It has a second {name}, {quoted(other)}, {_KEPT}.")
        return first

    def title_and_body(self) -> tuple[str, str, str]:
        """Return the title, and the description both as written and as Markdown."""
        title = re.sub(r"[\t\r\n]+", " ", self.one("title"))
        written = "\n\n".join(value for _, value in self.filled("body"))
        # A code fence comes along with a table that was copied from a chat.
        if not title.strip() or self.cells == ["```"]:
            raise _Skip("it has no title.")
        if means_total(title) and not (written or self.first("status")):
            raise _Skip("it looks like a row of totals. If it is an issue, give it a status.")
        body = self.markdown("its description", written)
        if len(title) > TITLE_LENGTH:
            self.notes.append(
                f"The title is cut to the limit of {TITLE_LENGTH} characters. The description "
                "begins with all of it."
            )
            written, body = (f"{title}\n\n{text}".rstrip() for text in (written, body))
            title = title[: TITLE_LENGTH - 1] + "…"
            _check_length("its description", body)
        return title, written, body

    def markdown(self, name: str, text: str) -> str:
        _check_length(name, text)
        with suppress(TooComplex):
            if len(converted := self.markup.to_markdown(text)) <= TEXT_LENGTH:
                return converted
        self.notes.append(f"The markup of {name} is too long or complex, and stays as written.")
        return text

    def key(self, field: str) -> str:
        if not (key := self.one(field)):
            return ""
        if re.fullmatch(r"\d[.,]\d+E\+\d+", key):
            self.keep(field)
            self.notes.append(f"A spreadsheet has rounded the key to {quoted(key)}, {_KEPT}.")
            return ""
        if field == "original_key" and not self.sheet.tool.verbatim:
            self.keep("key")  # An issue has one alias.
        return self.cut(plain_key(key), "key", ALIAS_LENGTH, field)

    def cut(self, text: str, name: str, most: int, *fields: str) -> str:
        if len(text) > most:
            self.keep(*fields)
            self.notes.append(f"The {name} {quoted(text)} is cut to {most} characters.")
        return text[:most]

    def status(self) -> Status:
        sheet, word = self.sheet, self.one("status")
        status = status_of(sheet, word, self.one("status_category"))
        if not word and (mark := self.one("completed")):
            word, mark = mark, self.date_text("completed")
            dated = read_date(mark, "DMY") or read_date(mark, "MDY")
            status = "done" if dated else status_of(sheet, mark, "")
        if status not in CLOSED and status_of(sheet, self.one("closed"), "") in CLOSED:
            status = "done"
        if word and not status:
            self.notes.append(f"The status {quoted(word)} is unknown, so it is taken as to do.")
        if status == "done" and status_named(self.one("resolution"), sheet.tool) == "cancelled":
            status = "cancelled"
        result = Status(status or Status.TODO)
        if fold(word) != fold(result.value):
            self.keep("status")
        return result

    def priority(self) -> Priority:
        word = self.one("priority")
        priority = priority_of(self.sheet, word)
        if word and not priority:
            self.notes.append(f"The priority {quoted(word)} is unknown, and is only a field.")
        result = Priority(priority or Priority.NONE)
        if fold(word) not in (result.value, fold(result.label)):
            self.keep("priority")
        return result

    def person(self, role: str) -> str:
        first, *others = self.sheet.people(self.one(role)) or [""]
        if others or not first:
            self.keep(role)
        if others:
            self.notes.append(
                f"An issue has one {role}, so it is {quoted(first)} without "
                f"{quoted(', '.join(others))}, {_KEPT}."
            )
        return self.cut(first, role, NAME_LENGTH, role)

    def labels(self) -> list[str]:
        labels: dict[str, None] = {}
        for column, value in self.filled(*LABEL_FIELDS):
            field = self.sheet.fields[column]
            if field != "labels" and means_blank(value):
                self.kept.add(column)
                continue
            if field != "labels" and value.isdigit():  # "4" would say nothing.
                value = f"{self.sheet.name_of(column)} {value}"
            listed = field in ("labels", "component")
            for label in split_labels(value) if listed else [" ".join(value.split())]:
                labels[self.cut(label, "label", LABEL_LENGTH, field)] = None
                if len(labels) > LABELS_AN_ISSUE:
                    self.kept.add(column)
        if extra := list(labels)[LABELS_AN_ISSUE:]:
            self.notes.append(
                f"An issue takes {LABELS_AN_ISSUE} labels, so it is without "
                f"{quoted(', '.join(extra))}, {_KEPT}."
            )
        return list(labels)[:LABELS_AN_ISSUE]

    def date_text(self, field: str) -> str:
        text, workbook = self.first(field), self.sheet.layout.workbook
        return from_serial(text, workbook.epoch) if workbook else text

    def dated(self, field: str, name: str) -> datetime | None:
        moment = self.moment(self.one(field) and self.date_text(field), name)
        if moment is None:
            self.keep(field)
        return moment

    def due(self) -> date | None:
        moment = self.dated("due", "due date")
        if moment and moment.time() != time.min:
            self.keep("due")  # An issue is due on a day.
        return moment and moment.date()

    def moment(self, text: str, name: str) -> datetime | None:
        if not text or means_blank(text):
            return None
        if (moment := read_date(text, self.found.date_order)) is None:
            remedy = (
                "If a spreadsheet turned it into a number, format the column as dates."
                if re.fullmatch(r"\d{5}([.,]\d+)?", text)
                else "It needs one day, a month and a year, in the same order as the other dates."
            )
            self.notes.append(f"The {name} {quoted(text)} is unreadable as a date. {remedy}")
        return moment

    def comments(self) -> list[RowComment]:
        comments = []
        for _, cell in self.filled("comments"):
            for written in split_comments(cell):
                author = self.found.accounts.get(written["author"], written["author"])
                created = self.moment(written["created"], "comment's date")
                comment = RowComment(
                    author=self.cut(author, "comment's author", NAME_LENGTH),
                    created=created,
                    day_only=bool(created) and not has_time(written["created"]),
                    text=self.markdown("a comment", written["text"]),
                )
                comments.append(comment)
        return comments

    def parent(self, key: str) -> str:
        parent = ""
        # Where Jira gives several, the epic is the furthest removed.
        for column, value in sorted(self.filled("parent"), key=self.names_epic):
            named = self.key_named(plain_key(value))
            parent = parent or named
            if not named or named != parent:
                self.kept.add(column)
        if not parent:
            self.report_keyless("parent", self.first("parent"))
        if len(self.sheet.columns["title"]) > 1 and self.sheet.tool.name == "Azure DevOps":
            depth = next(self.filled("title"))[0]
            above = {column: each for column, each in self.outline.items() if column < depth}
            self.outline = above | {depth: key}
            parent = parent or (above[max(above)] if above else "")
        return parent

    def report_keyless(self, name: str, text: str) -> None:
        if text and not means_blank(text):
            self.notes.append(f"No issue's key matches the {name} {quoted(text)}, {_KEPT}.")

    def names_epic(self, cell: tuple[int, str]) -> bool:
        return "epic" in fold(self.sheet.headings[cell[0]])

    def key_named(self, text: str) -> str:
        """Return the key of the issue that the text names, or "" if it names none."""
        if text in self.found.keys:
            return text[:ALIAS_LENGTH]
        if text in self.found.keys_by_name:
            return self.found.keys_by_name[text][:ALIAS_LENGTH]
        # Redmine writes "Bug #12: Its title". Where rows have second ids, a number is one of them.
        links = split_links(text.partition(": ")[0])
        if len(links) != 1 or (links[0][0] and "#" not in text) or not self.found.keys:
            return ""
        return "" if text.isdigit() and self.sheet.columns["id"] else links[0][1]

    def links(self) -> list[RowLink]:
        links = []
        for column, value in self.filled(*LINK_FIELDS):
            field = self.sheet.fields[column]
            listed = split_links(value) if self.found.keys else []
            # Kinds that the tracker lacks, such as Jira's "Cloners", stay readable as a field.
            if not listed or field == LinkKind.RELATES_TO:
                self.kept.add(column)
            if not listed and field != "links":  # Which as often holds web addresses.
                self.report_keyless("link", value)
            for wording, key in listed:
                kinds = fields_named(wording) if wording else [field]
                kind = next((each for each in kinds if each in LinkKind.values), None)
                if kind is None:
                    self.kept.add(column)
                if kind or key in self.found.keys:
                    links.append(RowLink(kind=LinkKind(kind or "relates_to"), key=key))
        return list(dict.fromkeys(links))

    def fields(self) -> dict[str, str]:
        """Return the imported fields. It comes last, since the other methods add to them."""
        named: list[tuple[str, str]] = []
        for column, value in self.filled("fields"):
            if (exported := split_fields(value)) is None:
                self.kept.add(column)
            named += (exported or {}).items()
        self.written_fields = named.copy()
        for column in sorted(self.kept):
            if value := self.values.get(column, ""):
                self.written_fields.append((plain_name(self.sheet.name_of(column)), value))
                if self.markup.syntax == "html" and len(value) <= TEXT_LENGTH:
                    value = self.markdown("a field", value) or value
                named.append((plain_name(self.sheet.name_of(column)), value))

        values: dict[str, list[str]] = {}
        room, left_out = limits.FIELD_CHARACTERS, []
        for name, value in named:
            name = " ".join(name.split())[: limits.FIELD_NAME_LENGTH] or "Unnamed"
            size = len(value) + (1 if name in values else len(name))
            if size > room or (name not in values and len(values) == limits.FIELDS):
                left_out.append(f"{quoted(name)} ({quoted(value)})")
            else:
                values.setdefault(name, []).append(value)
                room -= size
        if left_out:
            self.notes.append(
                f"An issue takes {limits.FIELDS} imported fields of {limits.FIELD_CHARACTERS:,} "
                f"characters in all, so {len(left_out):,} are left out: {', '.join(left_out[:10])}."
            )
        return {name: "\n".join(each) for name, each in values.items()}


def _check_length(name: str, text: str) -> None:
    if len(text) > TEXT_LENGTH:
        raise _Skip(f"{name} has {len(text):,} characters and the limit is {TEXT_LENGTH:,}.")
