"""What an import stores. It is all in the project's group, so it commits with the issues."""

import secrets
import time
from datetime import date, datetime
from typing import Any, Self

from django.db.models import TextChoices
from django.utils import timezone
from pydantic import Field

from saas.tracker.documents import ImportedFields, InProject, Issue, Origin
from saas.tracker.imports.reading import Mapping, Problem
from saas.tracker.values import Person
from storage_backends import Detail, FileName


class ImportState(TextChoices):
    PREVIEW = "preview", "Not started"
    CHECKING = "checking"
    IMPORTING = "importing"
    DONE = "done"
    FAILED = "failed", "Stopped"
    UNDOING = "undoing"
    UNDONE = "undone"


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
    # Of the rest, how many could not be written, how many differ from their issues, whether to
    # update those, and how many have been.
    failed: int = 0
    changed: int = 0
    update: bool = False
    updated: int = 0
    # How many rows have a parent or links, and the checkpoint of the pass that makes them.
    related: int = 0
    linked: int = 0
    # Release 0.1.0 did not record which issues an import had added.
    undoable: bool = False
    undone_by: Person | None = None
    # Undoing's checkpoint, an issue's number, and what it has done with the issues up to there.
    undone_to: int = 0
    removed: int = 0
    reverted: int = 0
    spared: int = 0

    class Meta:
        group = "project"
        key = ["id"]

    @property
    def running(self) -> bool:
        return self.state in (ImportState.CHECKING, ImportState.IMPORTING)

    @property
    def busy(self) -> bool:
        return self.running or self.state == ImportState.UNDOING

    @property
    def can_undo(self) -> bool:
        return self.undoable and self.state in (ImportState.DONE, ImportState.FAILED)

    @property
    def left_out(self) -> int:
        return self.skipped + self.failed

    @property
    def importable(self) -> int:
        return self.rows - self.skipped

    @property
    def existing(self) -> int:
        # An issue whose comments are still coming is imported, though not yet dealt with.
        return max(self.position - self.imported - self.failed, 0)


class ImportSource(InProject):
    """The file behind an import, the user's choices, and what reading it found."""

    id: str
    upload: FileName | None
    mapping: Detail[Mapping] = Field(default_factory=Mapping)
    # A digest of the column names. The next file that has the same starts from this mapping.
    layout: str = ""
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
    # What tells this row from another with the same fingerprint: its key, if that can be trusted,
    # its day of creation, and the mark of its title.
    key: str = ""
    day: date | None = None
    title: str = ""
    # And from another source's row that has only its title in common.
    source: str = ""
    marks: dict[str, str] = Field(default_factory=dict)

    class Meta:
        group = "project"
        key = ["fingerprint"]


class LateProblem(InProject):
    """A problem that was met after the import's report had been written."""

    id: str
    row: int
    problem: Detail[Problem | None] = None

    class Meta:
        group = "project"
        key = ["id", "row"]


class Amendment(InProject):
    """What an issue was before an import updated it or added comments, so that it can be undone."""

    id: str
    number: int
    last_serial: int
    origin: Detail[Origin | None] = None
    before: Detail[dict[str, Any]] = Field(default_factory=dict)
    fields: Detail[dict[str, str] | None] = None

    class Meta:
        group = "project"
        key = ["id", "number"]

    @classmethod
    def of(
        cls, run: Import, issue: Issue, changed: list[str], fields: ImportedFields | None
    ) -> Self:
        return cls(
            project=run.project,
            id=run.id,
            number=issue.number,
            last_serial=issue.last_serial,
            origin=issue.origin,
            before=issue.model_dump(mode="json", include={*changed, "updated"}),
            fields=(dict(fields.content) if fields else {}) if "fields" in changed else None,
        )
