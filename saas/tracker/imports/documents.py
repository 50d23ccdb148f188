"""What an import stores. It is all in the project's group, so it commits with the issues."""

import secrets
import time
from datetime import datetime

from django.db.models import TextChoices
from django.utils import timezone
from pydantic import Field

from saas.tracker.documents import InProject
from saas.tracker.imports.reading import Mapping, Problem
from saas.tracker.values import Person
from storage_backends import Detail, FileName


class ImportState(TextChoices):
    PREVIEW = "preview", "Not started"
    CHECKING = "checking"
    IMPORTING = "importing"
    DONE = "done"
    FAILED = "failed", "Stopped"


def _newest_first_id() -> str:
    """Sort by key alone, since an index would cost a row in each of an import's commits."""
    return f"{2**48 - time.time_ns() // 10**6:012x}{secrets.token_hex(4)}"


class Import(InProject):
    """An import's state and checkpoint. Every batch of issues rewrites it, so it is small."""

    id: str = Field(default_factory=_newest_first_id)
    filename: str
    author: Person
    created: datetime = Field(default_factory=timezone.now)
    state: ImportState = ImportState.PREVIEW
    error: str = ""
    # Rows of the file, and how many of them cannot become issues.
    rows: int = 0
    skipped: int = 0
    # The checkpoint: how many of the other rows are dealt with, and how many of those were new.
    position: int = 0
    imported: int = 0

    class Meta:
        group = "project"
        key = ["id"]

    @property
    def running(self) -> bool:
        return self.state in (ImportState.CHECKING, ImportState.IMPORTING)

    @property
    def importable(self) -> int:
        return self.rows - self.skipped

    @property
    def existing(self) -> int:
        # An issue whose comments are still coming is imported, though not yet dealt with.
        return max(self.position - self.imported, 0)


class ImportSource(InProject):
    """The file behind an import, the user's choices, and what reading it found."""

    id: str
    upload: FileName | None
    mapping: Detail[Mapping] = Field(default_factory=Mapping)
    # Files of PlannedIssue, one JSON object a line, and the position at which each begins.
    # Meta.version covers their format too.
    parts: list[FileName] = Field(default_factory=list)
    starts: list[int] = Field(default_factory=list)
    notices: Detail[list[str]] = Field(default_factory=list)
    # The first problems. The report, a CSV file, has them all.
    problems: Detail[list[Problem]] = Field(default_factory=list)
    problem_count: int = 0
    report: FileName | None = None

    class Meta:
        group = "project"
        key = ["id"]


class ImportedRow(InProject):
    """Proof that a row has become an issue. No later or simultaneous import can add it again."""

    fingerprint: str
    number: int
    # How many of the row's comments the issue has. A long thread takes several commits.
    comments: int = 0

    class Meta:
        group = "project"
        key = ["fingerprint"]
