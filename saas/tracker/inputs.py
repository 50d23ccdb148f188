"""What people may ask for. Forms and the API parse into these, and actions take them."""

from collections.abc import Mapping, Sequence
from datetime import date
from hashlib import sha256
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from saas.tracker.values import (
    NAME_LENGTH,
    TEXT_LENGTH,
    Key,
    Labels,
    Priority,
    ProjectName,
    Status,
    Text,
    Title,
)
from tenants import Refused

M = TypeVar("M", bound=BaseModel)

BULK_ISSUES = 100

Number = Annotated[int, Field(ge=1, lt=10**12)]
Assignee = Annotated[
    Annotated[str, StringConstraints(max_length=NAME_LENGTH)] | None,
    Field(description="A member's email, `me`, or null for nobody."),
]


class Invalid(Refused):
    status = 422


class Input(BaseModel):
    # The length constraint makes pydantic refuse lone surrogates.
    model_config = ConfigDict(str_min_length=0)


class ProjectChanges(Input):
    name: ProjectName


class NewProject(ProjectChanges):
    key: Key


class NewIssue(Input):
    title: Title
    body: Text = ""
    status: Status = Status.TODO
    priority: Priority = Priority.NONE
    assignee: Assignee = None
    labels: Labels = Field(default_factory=list)
    due: date | None = None


class PropertyChanges(Input):
    """Only the fields that are given change."""

    # These defaults are never read. A factory keeps them out of the API's schema.
    status: Status = Field(default_factory=lambda: Status.TODO)
    priority: Priority = Field(default_factory=lambda: Priority.NONE)
    assignee: Assignee = None
    due: date | None = None
    labels: Labels = Field(default_factory=list)
    add_labels: Labels = Field(default_factory=list)
    remove_labels: Labels = Field(default_factory=list)


class IssueChanges(PropertyChanges):
    """Only the fields that are given change."""

    title: Title = Field(default_factory=str)
    body: Text = Field(default_factory=str)
    revision: str | None = Field(None, description="Refuse with 409 unless this is current.")


class BulkChanges(PropertyChanges):
    """Only the fields that are given change."""

    numbers: list[Number] = Field(min_length=1, max_length=BULK_ISSUES)


class Tick(Input):
    item: int = Field(ge=0)
    done: bool


class NewComment(Input):
    body: Annotated[str, StringConstraints(max_length=TEXT_LENGTH, pattern=r"\S")]


class CommentChanges(NewComment):
    revision: str | None = Field(None, description="Refuse with 409 unless this is current.")


def validate(model: type[M], values: Mapping[str, Any]) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise Invalid(explain(error.errors())) from None


def digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]


def explain(errors: Sequence[Mapping[str, Any]]) -> str:
    """Put pydantic's errors as sentences that name their fields."""
    return " ".join(dict.fromkeys(map(_sentence, errors)))


def _sentence(error: Mapping[str, Any]) -> str:
    field = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "request")
    context = error.get("ctx", {})
    match error["type"]:
        case "string_pattern_mismatch" if field == "key":
            problem = "Use up to 10 letters and digits, starting with a letter, such as WEB"
        case "missing" | "string_too_short" | "too_short" | "string_pattern_mismatch":
            problem = "This cannot be empty"
        case "string_too_long":
            problem = f"Use at most {context['max_length']:,} characters"
        case "too_long":
            problem = f"Give at most {context['max_length']:,}"
        case _:
            problem = error["msg"]
    return f"{field.replace('_', ' ').capitalize()}: {problem}."
