"""A row that is ready to be written, and how to tell that it has been written before."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from django.utils import timezone
from pydantic import BaseModel

from saas.tracker.documents import Issue
from saas.tracker.imports.documents import ImportedRow
from saas.tracker.imports.people import People
from saas.tracker.imports.reading import IssueRow


class PlannedIssue(BaseModel):
    row: int
    fingerprint: str
    # Set when the row looks exported from this very project: the issue's number and creation.
    origin: tuple[int, datetime] | None
    # The fields of an Issue, and of each Comment.
    issue: dict[str, Any]
    comments: list[dict[str, Any]]

    def proof(self, issue: Issue, comments: int) -> ImportedRow:
        return ImportedRow(
            project=issue.project,
            fingerprint=self.fingerprint,
            number=issue.number,
            comments=comments,
        )


def earlier_proofs(project: str, rows: Sequence[PlannedIssue]) -> list[ImportedRow | None]:
    """Return, for each row, the proof that the project already has its issue, if it has."""
    stored = ImportedRow.objects.filter(
        project=project, fingerprint__in=[row.fingerprint for row in rows]
    )
    proofs = {proof.fingerprint: proof for proof in stored.with_details()}
    unproved = [row for row in rows if row.origin and row.fingerprint not in proofs]
    if numbers := [row.origin[0] for row in unproved if row.origin]:
        issues = Issue.objects.filter(project=project, number__in=numbers)
        origins = {(issue.number, issue.created): issue for issue in issues}
        for row in unproved:
            if row.origin in origins:
                proofs[row.fingerprint] = row.proof(origins[row.origin], len(row.comments))
    return [proofs.get(row.fingerprint) for row in rows]


def plan_issues(project: str, rows: Iterable[IssueRow], people: People) -> Iterator[PlannedIssue]:
    now = timezone.now()
    seen: Counter[str] = Counter()
    for row in rows:
        identity = _identity(row)
        # Rows that look alike are separate issues, so the second is told from the first.
        seen[identity] += 1
        created = (row.created or row.updated or now).astimezone(UTC)
        own_key = re.fullmatch(rf"{project}-(\d{{1,9}})", row.key)
        yield PlannedIssue(
            row=row.number,
            fingerprint=f"{identity}-{seen[identity]}",
            origin=(int(own_key[1]), created) if own_key else None,
            issue={
                **row.model_dump(include={"title", "body", "status", "priority", "labels", "due"}),
                "alias": row.original_key or row.key,
                "assignee": people.person(row.assignee),
                "reporter": people.person(row.reporter),
                "created": created,
                "updated": (row.updated or created).astimezone(UTC),
            },
            comments=[
                {
                    "body": comment.text,
                    "author": people.person(comment.author),
                    "created": (comment.created or created).astimezone(UTC),
                }
                for comment in row.comments
            ],
        )


def _identity(row: IssueRow) -> str:
    """Digest what stays the same when a file is exported or saved again.

    Stored fingerprints depend on this, so it must not change.
    """
    # The day only, since spreadsheets drop seconds.
    day = row.created.date() if row.created else None
    # A key and a creation day name an issue even after its text is edited. Less does not.
    rest = () if row.key and day else (row.body, row.due)
    parts = [str(part or "") for part in (row.key, row.title, day, *rest)]
    return sha256("\0".join(parts).encode()).hexdigest()[:32]
