"""What the tracker stores. A project is a group, so all of this can change in one commit."""

import secrets
from datetime import date, datetime
from typing import Annotated, Any, ClassVar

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
from storage_backends import (
    AutoNumber,
    Detail,
    Document,
    FileName,
    FindsParent,
    Index,
    StoredAs,
    Total,
)
from tenants import Member

URGENCY = {priority: rank for rank, priority in enumerate(Priority)}


def random_id() -> str:
    return secrets.token_hex(12)


def assignee_key(email_or_name: str) -> str:
    """Shorten an assignee to fit an index key, in any script."""
    return email_or_name[:70]


class Project(Document):
    key: str
    name: ProjectName
    created: datetime = Field(default_factory=timezone.now)
    # Set while a task removes its content.
    deleted: bool = False
    idempotency_key: Detail[str] = ""
    # From release 0.1.0: where its counter stood, and whether records of legacy.py may remain.
    numbers_taken: Annotated[int, StoredAs("last_number")] = 0
    has_leftovers: bool = False

    class Meta:
        group = "key"
        version = 2

    @classmethod
    def upgrade(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        for name in ("counts", "labels", "last_edit"):
            data.pop(name, None)
        return data | {"has_leftovers": True}


class InProject(Document):
    """The base of everything that goes when its project is deleted."""

    project: str


class IssueFields(InProject):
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
    number: AutoNumber = 0

    class Meta:
        group = "project"
        key = ["number"]
        indexes = [
            # The default lists, of the API and of the pages, are one range each.
            Index("is_open", "number"),
            Index("is_open", "-number"),
            Index("status", "-updated"),
            Index("status", "urgency", "-number"),
            Index("is_open", "due", sparse=True),
            Index("assigned_to", "is_open", "-number", sparse=True, across_groups=True),
            Index("labels", "is_open", "-number"),
        ]
        totals = [Total(by=["status"]), Total(by=["labels"])]
        search = ["title", "body", "alias"]

    def first_number(self, field: str) -> int:
        project = Project.objects.find(key=self.project)
        return project.numbers_taken + 1 if project else 1

    def append(self, entry: "TimelineEntry") -> None:
        """Save a comment or an event at the end of the timeline. Save the issue in that commit."""
        self.last_serial += 1
        self.comments += entry.is_comment
        entry.number, entry.serial = self.number, self.last_serial
        entry.save()

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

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


class TimelineEntry(InProject):
    """Something on an issue's timeline."""

    # Both are given by Issue.append().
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
