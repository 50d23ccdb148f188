"""The tracker's vocabulary and limits. Documents, forms and the API all validate with these."""

from datetime import UTC, datetime, time
from typing import Annotated, Self

from django.db.models import TextChoices
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints

from tenants import Member

TITLE_LENGTH = 500
TEXT_LENGTH = 100_000
LABEL_LENGTH = 50
LABELS_AN_ISSUE = 20
NAME_LENGTH = 254
ALIAS_LENGTH = 100
ATTACHMENT_MB = 25
ATTACHMENT_BYTES = ATTACHMENT_MB * 2**20
ATTACHMENTS_AN_ISSUE = 100
SUB_ISSUES = 500
ANCESTORS = 10
LINKS_AN_ISSUE = 100
RESTORABLE_DAYS = 30
KEY_PATTERN = "[A-Z][A-Z0-9]{0,9}"


class Status(TextChoices):
    BACKLOG = "backlog"
    TODO = "todo", "To do"
    IN_PROGRESS = "in_progress", "In progress"
    DONE = "done"
    CANCELLED = "cancelled"


OPEN = (Status.BACKLOG, Status.TODO, Status.IN_PROGRESS)
CLOSED = (Status.DONE, Status.CANCELLED)


class Priority(TextChoices):
    URGENT = "urgent"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    NONE = "none", "No priority"


class LinkKind(TextChoices):
    """What a link says of the issue that it is seen from."""

    BLOCKS = "blocks", "Blocks"
    BLOCKED_BY = "blocked_by", "Is blocked by"
    DUPLICATES = "duplicates", "Duplicates"
    DUPLICATED_BY = "duplicated_by", "Is duplicated by"
    RELATES_TO = "relates_to", "Relates to"

    @property
    def opposite(self) -> "LinkKind":
        """The same link, as the other issue sees it."""
        pairs = {"blocks": "blocked_by", "duplicates": "duplicated_by"}
        pairs |= {passive: active for active, passive in pairs.items()}
        return LinkKind(pairs.get(self, self))


class Person(BaseModel, frozen=True):
    """A member's email and their name at the time. An imported person may have only a name."""

    email: str = ""
    name: Annotated[str, StringConstraints(min_length=1, max_length=NAME_LENGTH)]

    @classmethod
    def of(cls, member: Member) -> Self:
        return cls(email=member.email, name=member.name[:NAME_LENGTH])


def is_day(moment: datetime) -> bool:
    """Whether this stands for a date with no time, which an import stores as midnight UTC."""
    return moment.astimezone(UTC).time() == time.min


def _upper(value: object) -> object:
    return value.strip().upper() if isinstance(value, str) else value


def _distinct(labels: list[str]) -> list[str]:
    return list(dict.fromkeys(labels))


def _line(most: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=most)


Key = Annotated[str, StringConstraints(pattern=f"^{KEY_PATTERN}$"), BeforeValidator(_upper)]
ProjectName = Annotated[str, _line(100)]
Title = Annotated[str, _line(TITLE_LENGTH)]
Text = Annotated[str, StringConstraints(max_length=TEXT_LENGTH)]
Label = Annotated[str, _line(LABEL_LENGTH)]
Labels = Annotated[list[Label], Field(max_length=LABELS_AN_ISSUE), AfterValidator(_distinct)]
Alias = Annotated[str, StringConstraints(max_length=ALIAS_LENGTH)]
