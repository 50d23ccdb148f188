"""What people may ask for. Forms and the API parse into these, and actions take them."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from hashlib import sha256
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from saas.tracker.values import (
    KEY_PATTERN,
    NAME_LENGTH,
    TEXT_LENGTH,
    Key,
    Labels,
    LinkKind,
    Priority,
    ProjectName,
    Status,
    Text,
    Title,
)
from tenants import Refused

M = TypeVar("M", bound=BaseModel)

BULK_ISSUES = 100
ISSUE_READ_ONLY = {
    "project",
    "number",
    "key",
    "reporter",
    "created",
    "updated",
    "alias",
    "imported_fields",
    "comments",
    "revision",
}


def _with_whole_year(day: date) -> date:
    # A browser sends a year that was typed as 27 as 0027.
    if day.year < 1000:
        raise ValueError("Give the year with all four digits")
    return day


def _example(**body: Any) -> ConfigDict:
    """Give the API's page a body that works as it stands."""
    return ConfigDict(json_schema_extra={"examples": [body]})


Number = Annotated[int, Field(ge=1, lt=10**12)]
Due = Annotated[date, AfterValidator(_with_whole_year)] | None
Parent = Annotated[Number | None, Field(description="The number of an issue in the same project.")]
Assignee = Annotated[
    Annotated[str, StringConstraints(max_length=NAME_LENGTH)] | None,
    Field(description="A member's email, `me`, or null for nobody."),
]


class Invalid(Refused):
    status = 422


class Input(BaseModel):
    # The length constraint makes pydantic refuse lone surrogates.
    model_config = ConfigDict(str_min_length=0, extra="forbid")
    # The fields of a reply that cannot be set. A client may send them back.
    read_only: ClassVar[set[str]] = set()

    @model_validator(mode="before")
    @classmethod
    def _accept_a_reply(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        ignored = cls.read_only - cls.model_fields.keys()
        values = {name: value for name, value in values.items() if name not in ignored}
        match values.get("assignee"):
            case {"email": ""}:
                # An imported person, who can be kept but not chosen.
                del values["assignee"]
            case {"email": str(email)}:
                values["assignee"] = email
        return values


class ProjectChanges(Input):
    model_config = _example(name="Handbook")
    read_only = {"key", "created", "counts"}

    name: ProjectName


class NewProject(ProjectChanges):
    model_config = _example(key="BOOK", name="Handbook")

    key: Key


class NewIssue(Input):
    model_config = _example(title="The logo is blurred", assignee="me", labels=["design"])
    read_only = ISSUE_READ_ONLY

    title: Title
    body: Text = ""
    status: Status = Status.TODO
    priority: Priority = Priority.NONE
    assignee: Assignee = None
    labels: Labels = Field(default_factory=list)
    due: Due = None
    # Stored idempotency keys hold a digest of this model's repr, so that stays as it is.
    parent: Parent = Field(None, repr=False)


class PropertyChanges(Input):
    """Only the fields that are given change."""

    # These defaults are never read. A factory keeps them out of the API's schema.
    status: Status = Field(default_factory=lambda: Status.TODO)
    priority: Priority = Field(default_factory=lambda: Priority.NONE)
    assignee: Assignee = None
    due: Due = None
    parent: Parent = None
    labels: Labels = Field(default_factory=list)
    add_labels: Labels = Field(default_factory=list)
    remove_labels: Labels = Field(default_factory=list)


class IssueChanges(PropertyChanges):
    """Only the fields that are given change."""

    model_config = _example(status="in_progress", add_labels=["design"])
    read_only = ISSUE_READ_ONLY

    title: Title = Field(default_factory=str)
    body: Text = Field(default_factory=str)
    revision: str | None = Field(None, description="Refuse with 409 unless this is current.")


class BulkChanges(PropertyChanges):
    """Only the fields that are given change."""

    model_config = _example(numbers=[1], priority="high")

    numbers: list[Number] = Field(min_length=1, max_length=BULK_ISSUES)


class Tick(Input):
    item: int = Field(ge=0)
    done: bool
    # The mark of the item's text, which finds the item if others have moved it.
    seen_item: str = ""


class NewLink(Input):
    model_config = _example(kind="relates_to", issue="2")

    kind: LinkKind
    issue: str = Field(description="The other issue's key, or in the same project its number.")


class Relation(Input):
    """A link, or what the other issue is to this one."""

    kind: LinkKind | Literal["parent", "sub_issue"]
    issue: str


class NewComment(Input):
    model_config = _example(body="I can reproduce this.")
    read_only = {"serial", "author", "created", "edited", "revision"}

    body: Annotated[str, StringConstraints(max_length=TEXT_LENGTH, pattern=r"\S")]


class CommentChanges(NewComment):
    revision: str | None = Field(None, description="Refuse with 409 unless this is current.")


def validate(model: type[M], values: Mapping[str, Any]) -> M:
    """Take a model's fields from a form or a query string, which hold others too."""
    try:
        return model.model_validate({n: values[n] for n in model.model_fields if n in values})
    except ValidationError as error:
        raise Invalid(explain(error.errors())) from None


def address(text: str, project: str) -> tuple[str, int]:
    """Return the project and number of a typed key, or of a number in `project`."""
    match = re.fullmatch(f"(?:({KEY_PATTERN})-|#)?([0-9]{{1,12}})", text.strip().upper())
    if not match:
        raise Invalid(f"Issue: Give an issue's key, such as {project}-1.")
    return match[1] or project, int(match[2])


def digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]


def explain(errors: Sequence[Mapping[str, Any]]) -> str:
    """Put pydantic's errors as sentences that name their fields."""
    return " ".join(dict.fromkeys(map(_sentence, errors)))


def _sentence(error: Mapping[str, Any]) -> str:
    field = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "request")
    context = error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            name = ascii(field[:50])[1:-1]
            return (
                f'There is no field "{name}". Use those that openapi.json lists for this request.'
            )
        case "value_error":
            problem = str(context.get("error", error["msg"]))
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
