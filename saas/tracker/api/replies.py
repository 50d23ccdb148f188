"""The shapes of the API's replies."""

from datetime import date, datetime
from typing import Annotated, Generic, TypeVar

from pydantic import AliasChoices, BaseModel, Field, PlainSerializer

from saas.tracker.directory import today
from saas.tracker.documents import FieldChange
from saas.tracker.values import LinkKind, Person, Priority, Status

T = TypeVar("T")
Someone = Annotated[Person, PlainSerializer(today, Person)]


class Reply(BaseModel, from_attributes=True):
    """ninja reads each field from the document or Page that an operation returns."""


class ErrorOut(Reply):
    detail: str


class Items(Reply, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The `cursor` of the following page, or null at the end.")


class ProjectOut(Reply):
    key: str
    name: str
    created: datetime
    counts: dict[Status, int]


class IssueSummary(Reply):
    project: str
    number: int
    key: str
    title: str
    status: Status
    priority: Priority
    assignee: Someone | None
    labels: list[str]
    due: date | None
    parent: int | None = Field(validation_alias=AliasChoices("parent_id", "parent"))
    reporter: Someone | None
    created: datetime
    updated: datetime
    alias: str
    comments: int
    revision: str


class IssueOut(IssueSummary):
    body: str
    imported_fields: dict[str, str]


class DeletedIssueOut(IssueSummary):
    deleted: datetime
    deleted_by: Someone


class SubIssuesOut(Items[IssueSummary]):
    done: int
    total: int = Field(description="Cancelled sub-issues do not count.")


class LinkOut(Reply):
    kind: LinkKind
    issue: IssueSummary


class FollowingOut(Reply):
    following: bool


class TextOut(Reply):
    body: str


class BulkOut(Reply):
    changed: list[int]
    unchanged: list[int] = Field(description="Those that already had these values.")
    skipped: dict[str, str] = Field(description="The reason for each number that was left alone.")


class EntryOut(Reply):
    serial: int
    author: Someone | None
    created: datetime


class CommentOut(EntryOut):
    body: str
    edited: datetime | None
    revision: str


class EventOut(EntryOut):
    changes: list[FieldChange]


class AttachmentOut(Reply):
    id: str
    name: str
    size: int
    author: Someone
    created: datetime
