"""What the tracker stores. A project is a group, so all of this can change in one commit."""

import secrets
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from django.db.models import DO_NOTHING
from django.utils import timezone
from pydantic import BaseModel, Field

from saas.tracker.values import (
    OPEN,
    Alias,
    Labels,
    LinkKind,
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
    Ref,
    Related,
    Sparse,
    StoredAs,
    Total,
    open_file,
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
        cached = True

    @classmethod
    def upgrade(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        for name in ("counts", "labels", "last_edit"):
            data.pop(name, None)
        return data | {"has_leftovers": True}


class InProject(Document):
    """The base of everything that goes when its project is deleted."""

    project: str


class Origin(BaseModel, frozen=True):
    """What imports know of an issue, to find changes in a later file and to be undone."""

    # The import that added the issue, and the fingerprints that it left.
    added_by: str = ""
    fingerprints: list[str] = []
    # The last import to change it, and `updated` as that left it.
    run: str
    updated: datetime
    # The marks of the values that files have given it, by field, and of its parent and links.
    marks: dict[str, str] = {}
    relations: list[str] = []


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
    # Each is set before the first such record exists, and spares other issues the query.
    has_sub_issues: Sparse[bool] = False
    has_links: Sparse[bool] = False
    has_follows: Sparse[bool] = False
    has_fields: Sparse[bool] = False
    origin: Detail[Sparse[Origin | None]] = Field(None, exclude=True)

    @property
    def key(self) -> str:
        return f"{self.project}-{self.number}"


class Issue(IssueFields):
    number: AutoNumber = 0
    # It reads as None while the parent is deleted, and is whole again once that is restored.
    parent: Sparse[Ref["Issue", DO_NOTHING, Related("sub_issues")] | None] = None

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
            Index("assigned_to", "is_open", "-number", across_groups=True),
            Index("labels", "is_open", "-number"),
            Index("parent", sparse=True, across_groups=True),
        ]
        totals = [Total(by=["status"]), Total(by=["labels"])]
        search = ["title", "body", "alias"]
        cached = True

    if TYPE_CHECKING:
        parent_id: int | None = None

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
    def imported_fields(self) -> dict[str, str]:
        """An issue that has none costs no read."""
        place = {"project": self.project, "number": self.number}
        fields = ImportedFields.objects.find(**place) if self.has_fields else None
        return fields.content if fields else {}

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def urgency(self) -> int:
        return URGENCY[self.priority]

    @property
    def assigned_to(self) -> str | None:
        return assignee_key(self.assignee.email or self.assignee.name) if self.assignee else None


class DeletedIssue(IssueFields):
    """An issue that can still be restored. As a type of its own, no list has to skip it."""

    parent_id: Sparse[int | None] = None
    deleted: datetime = Field(default_factory=timezone.now)
    deleted_by: Person
    # Set once its comments and files have begun to go.
    expired: bool = False

    class Meta:
        group = "project"
        key = ["number"]
        indexes = [Index("-deleted")]


class Hierarchy(InProject):
    """Rewritten with each new parent in a project, so that two at once cannot close a cycle."""

    changes: int = 0

    class Meta:
        group = "project"


class ImportedFields(InProject):
    """A row's values that have no other place, by column. They may be as long as a description."""

    number: int
    content: Detail[dict[str, str]] = Field(default_factory=dict)

    class Meta:
        group = "project"
        key = ["number"]
        search = FindsParent(Issue, ["content"], key=["number"])


class Link(InProject):
    """One issue blocks, duplicates or relates to another, which may be in any project."""

    number: int
    kind: LinkKind
    other_project: str
    other: Ref[Issue, DO_NOTHING, Related("incoming_links", group="other_project")]

    if TYPE_CHECKING:
        other_id: int = 0

    class Meta:
        group = "project"
        key = ["number", "kind", "other_project", "other"]
        indexes = [Index("other", "other_project", across_groups=True)]


class Follow(InProject):
    """A member's own choice. With none, reporters, assignees and commenters follow an issue."""

    number: int
    # A digest of the member's email, which may be too long for a key.
    id: str
    email: str
    follows: bool = True

    class Meta:
        group = "project"
        key = ["number", "id"]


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
    # Holds the text for a moment, where it and the issue's description would not fit one commit.
    file: Sparse[FileName | None] = None

    is_comment: ClassVar[bool] = True

    class Meta:
        group = "project"
        key = ["number", "serial"]
        search = FindsParent(Issue, ["body"], key=["number"])
        cached = True

    def whole_text(self) -> str:
        if not self.file:
            return self.body
        with open_file(self.file) as content:
            return content.read().decode()


class FormerComment(InProject):
    """What a comment on an imported issue first said, so that no later file brings it back."""

    number: int
    serial: int
    mark: str
    created: datetime

    class Meta:
        group = "project"
        key = ["number", "serial"]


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
        cached = True


class EarlierText(InProject):
    """The description that an event replaced. It stands apart, so that no timeline reads it."""

    number: int
    serial: int
    body: Detail[Text] = ""
    # In place of `body`, where the old text and the new would not fit one commit.
    file: FileName | None = None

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
        cached = True
