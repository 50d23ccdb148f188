"""A row that is ready to be written, and how it differs from the issue that it already is."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from functools import cache
from tempfile import TemporaryFile
from typing import Any, Literal

from django.utils import timezone
from pydantic import BaseModel
from pydantic_core import to_json

from saas.tracker.documents import Issue
from saas.tracker.history import mark
from saas.tracker.imports.matching import Identity, Matcher, batches, identify, source_of
from saas.tracker.imports.people import People
from saas.tracker.imports.reading import IssueRow, Problem, Sheet
from saas.tracker.imports.reading.mapping import LABEL_FIELDS
from saas.tracker.values import LinkKind

# What a later file can update, each with the fields of a mapping that give it.
UPDATED_FROM = {
    **{name: (name,) for name in ("title", "body", "priority", "assignee", "due")},
    "status": ("status", "completed", "closed"),
    "labels": LABEL_FIELDS,
}
# What one document holds. Within the limits in characters, only control characters pass it.
TEXT_BYTES = 415_000


class PlannedRelation(BaseModel):
    kind: LinkKind | Literal["parent"]
    key: str
    # The other issue, or the fingerprint of the row that is about to become it.
    number: int | None = None
    fingerprint: str = ""


class PlannedIssue(BaseModel):
    row: int
    # Whoever stores these first adds the issue.
    fingerprint: str = ""
    more_fingerprints: list[str] = []
    key: str = ""
    day: date | None = None
    source: str = ""
    # Only in parts that release 0.1.0 wrote: the number and creation of the issue it may be.
    origin: tuple[int, datetime] | None = None
    # The issue that the row already is, and what the row would change in it.
    number: int | None = None
    changed: list[str] = []
    # The fields of an Issue, and of each Comment.
    issue: dict[str, Any]
    comments: list[dict[str, Any]]
    # The places in `comments` of those that the file gives no date.
    undated: set[int] = set()
    fields: dict[str, str] = {}
    relations: list[PlannedRelation] = []
    marks: dict[str, str] = {}

    @property
    def fingerprints(self) -> list[str]:
        return [self.fingerprint, *self.more_fingerprints]

    def changes_to(self, issue: Issue) -> list[str]:
        """Return the fields that differ both from the issue and from its last imported row."""
        earlier = issue.origin.marks if issue.origin else {}
        return [
            name
            for name, now in self.marks.items()
            if now != earlier.get(name) and self._differs(name, issue)
        ]

    def _differs(self, name: str, issue: Issue) -> bool:
        if name == "fields":
            return not self.fields.items() <= issue.imported_fields.items()
        converted = name == "body" and issue.body == self.issue["body"]
        return not converted and self.marks[name] != mark(getattr(issue, name))


def plan_issues(
    project: str, sheet: Sheet, items: Iterable[IssueRow | Problem]
) -> Iterator[PlannedIssue | Problem]:
    """Yield the problems, and then each row matched with the project's issues."""
    planner = _Planner(project, sheet)
    # No row can be matched before all are known, and a file may not fit in memory.
    with TemporaryFile() as spool:
        for item in items:
            if isinstance(item, Problem):
                yield item
                continue
            planned = planner.plan(item)
            if len(line := to_json(planned)) > TEXT_BYTES and _too_large(item):
                cause = "its text is too large to store. Remove its control characters."
                yield Problem(row=item.number, message=f"Not imported: {cause}", skipped=True)
            else:
                planner.keep(item, planned)
                spool.write(line + b"\n")
        spool.seek(0)
        yield from planner.match(map(PlannedIssue.model_validate_json, spool))


class _Planner:
    def __init__(self, project: str, sheet: Sheet) -> None:
        self.project, self.sheet, self.now = project, sheet, timezone.now()
        self.person = cache(People(sheet.mapping.people).person)
        self.mapped = [
            name
            for name, fields in UPDATED_FROM.items()
            if any(sheet.columns[field] for field in fields)
        ]
        self.source = source_of(sheet)
        self.matcher = Matcher(project)
        self.imported_earlier = cache(self.matcher.number_of)
        self.identities: list[Identity] = []
        self.keys: Counter[str] = Counter()
        self.by_key: dict[str, Identity] = {}

    def plan(self, row: IssueRow) -> PlannedIssue:
        created = (row.created or row.updated or self.now).astimezone(UTC)
        issue = {
            **{
                n: getattr(row, n) for n in ("title", "body", "status", "priority", "labels", "due")
            },
            "alias": row.original_key or row.key,
            "assignee": self.person(row.assignee),
            "reporter": self.person(row.reporter),
            "created": created,
            "updated": (row.updated or created).astimezone(UTC),
        }
        comments = [
            {
                "body": comment.text,
                "author": self.person(comment.author),
                "created": (comment.created or created).astimezone(UTC),
            }
            for comment in row.comments
        ]
        parents = [PlannedRelation(kind="parent", key=row.parent)] if row.parent else []
        # Of the texts as written, so that a preview need convert no markup.
        marks = {name: mark((issue | {"body": row.written_body})[name]) for name in self.mapped}
        if row.fields:
            marks["fields"] = mark(sorted(map(str, row.written_fields)))
        return PlannedIssue(
            source=self.source,
            row=row.number,
            issue=issue,
            comments=comments,
            undated={at for at, comment in enumerate(row.comments) if not comment.created},
            fields=row.fields,
            relations=parents + [PlannedRelation(kind=e.kind, key=e.key) for e in row.links],
            marks=marks,
        )

    def keep(self, row: IssueRow, planned: PlannedIssue) -> None:
        identity = identify(self.project, row, self.source, planned.marks)
        self.identities.append(identity)
        self.keys[row.key] += 1
        self.by_key[row.key] = identity

    def match(self, rows: Iterable[PlannedIssue]) -> Iterator[PlannedIssue]:
        self.matcher.match(self.identities)
        for identity in self.identities:
            identity.fingerprints = identity.fingerprints or [secrets.token_hex(16)]
        for some in batches(zip(rows, self.identities, strict=True)):
            numbers = [identity.number for _, identity in some if identity.number]
            known = Issue.objects.filter(project=self.project, number__in=numbers).with_details()
            issues = {issue.number: issue for issue in known}
            for row, identity in some:
                row.fingerprint, *row.more_fingerprints = identity.fingerprints
                row.key, row.day, row.number = identity.key, identity.day, identity.number
                if identity.exported and identity.exported[0] == identity.number:
                    # These came from the issue itself.
                    row.comments, row.relations, row.fields = [], [], {}
                for relation in row.relations:
                    self.resolve(relation)
                if row.number in issues:
                    row.changed = row.changes_to(issues[row.number])
                yield row

    def resolve(self, relation: PlannedRelation) -> None:
        if self.keys[relation.key] == 1:
            other = self.by_key[relation.key]
            relation.number, relation.fingerprint = other.number, other.fingerprints[0]
        elif not self.keys[relation.key]:
            relation.number = self.imported_earlier(relation.key)


def _too_large(row: IssueRow) -> bool:
    texts = [row.body, row.fields, *(comment.text for comment in row.comments)]
    return any(len(to_json(text)) > TEXT_BYTES for text in texts)
