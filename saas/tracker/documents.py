"""What the tracker stores. A project is a group, so all of this can change in one commit."""

import secrets
from datetime import date, datetime
from typing import ClassVar

from django.utils import timezone
from pydantic import BaseModel, Field

from saas.tracker.values import (
    OPEN,
    Alias,
    Labels,
    Person,
    Priority,
    ProjectName,
    Status,
    Text,
    Title,
)
from storage_backends import Detail, Document, FileName, FindsParent, Index
from tenants import Member

URGENCY = {priority: rank for rank, priority in enumerate(Priority)}


def random_id() -> str:
    return secrets.token_hex(12)


def assignee_key(email_or_name: str) -> str:
    """Shorten an assignee to fit an index key, in any script."""
    return email_or_name[:70]


class Project(Document):
    """A project and its running totals, which change in the same commit as its issues."""

    key: str
    name: ProjectName
    created: datetime = Field(default_factory=timezone.now)
    last_number: int = 0
    counts: dict[Status, int] = Field(default_factory=lambda: dict.fromkeys(Status, 0))
    # How many issues carry each label, for the labels that forms offer.
    labels: Detail[dict[str, int]] = Field(default_factory=dict)
    # Set while a task removes its content.
    deleted: bool = False
    idempotency_key: Detail[str] = ""

    class Meta:
        group = "key"

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def open(self) -> int:
        return sum(self.counts[status] for status in OPEN)

    @property
    def closed(self) -> int:
        return self.total - self.open


class InProject(Document):
    """The base of everything that goes when its project is deleted."""

    project: str


class IssueFields(InProject):
    # Given by Batch.add().
    number: int = 0
    title: Title
    body: Detail[Text] = ""
    status: Status = Status.TODO
    priority: Priority = Priority.NONE
    assignee: Person | None = None
    labels: Labels = Field(default_factory=list)
    due: date | None = None
    reporter: Person | None = None
    created: datetime = Field(default_factory=timezone.now)
    updated: datetime = Field(default_factory=timezone.now)
    # Its key in the tracker that it was imported from.
    alias: Alias = ""
    comments: int = 0
    # Comments and events share one sequence, which orders the issue's timeline.
    last_serial: Detail[int] = 0

    @property
    def key(self) -> str:
        return f"{self.project}-{self.number}"


class Issue(IssueFields):
    class Meta:
        group = "project"
        key = ["number"]
        indexes = [
            Index("status", "number"),
            Index("status", "-number"),
            Index("status", "-updated"),
            Index("status", "urgency", "-number"),
            Index("status", "due", sparse=True),
            Index("assigned_to", "status", "-number", sparse=True),
        ]
        search = ["title", "body", "alias"]

    @property
    def urgency(self) -> int:
        return URGENCY[self.priority]

    @property
    def assigned_to(self) -> str | None:
        return assignee_key(self.assignee.email or self.assignee.name) if self.assignee else None

    @property
    def unassigned(self) -> bool:
        return self.assignee is None


class DeletedIssue(IssueFields):
    """An issue that can still be restored. As a type of its own, no list has to skip it."""

    deleted: datetime = Field(default_factory=timezone.now)
    deleted_by: Person
    # Set once its comments and files have begun to go.
    expired: bool = False

    class Meta:
        group = "project"
        key = ["number"]
        indexes = [Index("-deleted")]


class LabelLink(InProject):
    """Lists a label's issues, newest first. An index cannot, since an issue has many labels."""

    label: str
    status: Status
    # The issue's number, negated so that the key itself gives that order.
    place: int

    class Meta:
        group = "project"
        key = ["label", "status", "place"]


class TimelineEntry(InProject):
    """Something on an issue's timeline."""

    # Both are given by Batch.append().
    number: int = 0
    serial: int = 0
    author: Person | None = None
    created: datetime = Field(default_factory=timezone.now)

    is_comment: ClassVar[bool] = False

    def is_by(self, member: Member) -> bool:
        return self.author is not None and self.author.email == member.email


class Comment(TimelineEntry):
    body: Detail[Text] = ""
    edited: datetime | None = None

    is_comment: ClassVar[bool] = True

    class Meta:
        group = "project"
        key = ["number", "serial"]
        search = FindsParent(Issue, ["body"], key=["number"])


class FieldChange(BaseModel, frozen=True):
    """One field's old and new values as text, or an action such as "deleted", which has none."""

    field: str
    old: str = ""
    new: str = ""


class Event(TimelineEntry):
    changes: Detail[list[FieldChange]] = Field(default_factory=list)

    class Meta:
        group = "project"
        key = ["number", "serial"]


class Attachment(InProject):
    id: str = Field(default_factory=random_id)
    # None for a file pasted into text that has not been saved yet.
    number: int | None = None
    file: FileName
    name: str
    size: int
    # Set only for the image formats that a browser may be allowed to show.
    image_type: str = ""
    author: Person
    created: datetime = Field(default_factory=timezone.now)

    class Meta:
        group = "project"
        key = ["id"]
        indexes = [Index("number", "created")]


class Notice(InProject):
    """An email that has yet to be sent. It is committed with its cause."""

    id: str = Field(default_factory=random_id)
    number: int
    author: Person
    assignee: str = ""
    mentions: list[str] = Field(default_factory=list)
    excerpt: str = ""

    class Meta:
        group = "project"
        key = ["id"]


class IdempotencyRecord(InProject):
    """What a request with an idempotency key created, so that a retry creates nothing."""

    digest: str
    request: str
    number: int = 0
    serial: int = 0
    created: datetime = Field(default_factory=timezone.now)

    class Meta:
        name = "repeat"
        group = "project"
        key = ["digest"]


class TextEdit(InProject):
    """Left by the search of release 0.1.0, until cleanup.drop_old_search() removes it."""

    serial: int
    number: int

    class Meta:
        group = "project"
        key = ["serial"]
        rebuildable = True


class SearchIndex(InProject):
    """As TextEdit. Its files go with it."""

    segments: list[FileName] = Field(default_factory=list)

    class Meta:
        group = "project"
        rebuildable = True
