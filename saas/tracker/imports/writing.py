"""An import's later steps: write issues, as many to a commit as fit.

Each commit also moves the checkpoint, so a crash neither loses nor repeats a row. A row that needs
several commits holds the checkpoint back, and each of them adds what its issue still lacks.
"""

import time
from collections import deque
from collections.abc import Hashable
from functools import partial

from django.utils import timezone
from pydantic import ValidationError

from saas.tracker.actions.comments import append_comment
from saas.tracker.actions.recording import keep_text
from saas.tracker.documents import Comment, Event, ImportedFields, Issue, Origin
from saas.tracker.history import describe
from saas.tracker.imports.checking import read_part, report_late
from saas.tracker.imports.documents import (
    Amendment,
    Import,
    ImportedRow,
    ImportSource,
    ImportState,
)
from saas.tracker.imports.matching import telling_marks
from saas.tracker.imports.planned import PlannedIssue
from saas.tracker.imports.reading import Problem
from saas.tracker.imports.threads import missing_comments
from saas.tracker.projects import get_project, room_for_issues
from storage_backends import Document, TooLarge, commit_share, gather, transact
from tenants import STEP

# About as many rows as one commit can hold.
ROWS_AHEAD = 13
# For the checkpoint, and for the project's numbers and totals.
RESERVE = 0.021
# With less text than this, documents of one shape take the same share of a commit.
SHORT = 1500


def write_some(run: Import, source: ImportSource) -> None:
    """Carry on from the checkpoint for a few seconds. Raises Refused if it cannot go on."""
    step = _Step(run, list(read_part(source, run.position)))
    deadline = time.monotonic() + STEP
    while step.commit() and time.monotonic() < deadline:
        pass


class _Step:
    def __init__(self, run: Import, planned: list[PlannedIssue]) -> None:
        self.project, self.id = run.project, run.id
        self.first, self.planned = run.position, planned
        # Where the checkpoint should be, so that it and the rows' proofs are one round trip.
        self.position = run.position
        # Where the commit that is being filled begins.
        self.start = run.position
        self.added = 0
        self.room = 0.0
        self.empty = True
        self.shares: dict[Hashable, float] = {}
        # A long thread's remaining comments, by its issue's number and last serial.
        self.rest: dict[tuple[int, int], list[Comment]] = {}

    def commit(self) -> bool:
        """Write the next rows, and return whether the step has more to do."""
        with room_for_issues(ROWS_AHEAD) as self.check_room:
            for most in (ROWS_AHEAD, 1):
                try:
                    return transact(self.project, partial(self.fill, most))
                except (TooLarge, ValidationError):
                    self.rest = {}
            transact(self.project, partial(self.leave_out, self.start))
            return False

    def fill(self, most: int) -> bool:
        offset = self.position - self.first
        ahead = self.planned[offset : offset + most]
        names = [name for row in ahead if not row.number for name in row.fingerprints]
        stored = ImportedRow.objects.filter(project=self.project, fingerprint__in=names)
        _, run, proved = gather(
            partial(get_project, self.project),
            partial(Import.objects.get, project=self.project, id=self.id),
            lambda: {proof.fingerprint: proof.number for proof in stored},
        )
        if run.state != ImportState.IMPORTING or not 0 <= run.position - self.first < len(
            self.planned
        ):
            return False
        if run.position != self.position:  # The last attempt did not commit.
            self.position = run.position
            return self.fill(most)
        self.start, self.empty, self.added, self.room = run.position, True, 0, 1 - RESERVE
        known = self.known(ahead, proved)
        for planned in ahead:
            if planned.row not in known:
                whole = self.add(run, planned)
            else:
                issue = known[planned.row]
                whole = issue is None or self.amend(run, planned, issue)
            if not whole:
                break
            run.position += 1
        run.save()
        self.position = run.position
        return bool(self.position < self.first + len(self.planned))

    def known(self, rows: list[PlannedIssue], proved: dict[str, int]) -> dict[int, Issue | None]:
        """Return the issues that rows already are, with None for those that have been deleted."""
        numbers = {
            row.row: number
            for row in rows
            if (number := row.number or next(filter(None, map(proved.get, row.fingerprints)), 0))
        }
        wanted = {*numbers.values(), *(row.origin[0] for row in rows if row.origin)}
        if not wanted:
            return {}
        found = Issue.objects.filter(project=self.project, number__in=wanted).with_details()
        issues = {issue.number: issue for issue in found}
        known = {row: issues.get(number) for row, number in numbers.items()}
        for row in rows:
            if row.origin and (own := issues.get(row.origin[0])) and own.created == row.origin[1]:
                known[row.row] = None
        return known

    def add(self, run: Import, planned: PlannedIssue) -> bool:
        """Add a row's issue, and return whether all of it fitted."""
        issue = Issue(project=self.project, has_fields=bool(planned.fields), **planned.issue)
        issue.origin = Origin(
            added_by=run.id,
            run=run.id,
            updated=issue.updated,
            marks=planned.marks,
            fingerprints=planned.fingerprints,
        )
        title = planned.marks.get("title", "")
        proofs = [
            ImportedRow(
                project=self.project,
                fingerprint=name,
                number=0,
                key=planned.key,
                day=planned.day,
                title=title,
                source=planned.source,
                marks=telling_marks(planned.marks, issue.body),
            )
            for name in planned.fingerprints
        ]
        shape = len(issue.labels), issue.due is None, len(proofs)
        if not self.take([issue, *proofs], len(issue.body) + 10 * len(issue.title), shape):
            return False
        self.added += 1
        self.check_room(self.added)
        issue.save()
        for proof in proofs:
            proof.number = issue.number
            proof.save()
        run.imported += 1
        if planned.fields and not self.store_fields(issue, planned.fields, None):
            return False
        comments = [Comment(project=self.project, **fields) for fields in planned.comments]
        return not comments or self.append(issue, comments)

    def amend(self, run: Import, planned: PlannedIssue, issue: Issue) -> bool:
        """Add what an issue lacks of its row, and return whether that was all."""
        changed = planned.changes_to(issue) if run.update else []
        comments = self.rest.pop((issue.number, issue.last_serial), None)
        comments = comments or missing_comments(planned, issue)
        stored, values = None, {}
        if planned.fields and (issue.has_fields or "fields" in changed):
            stored = ImportedFields.objects.find(project=self.project, number=issue.number)
            if stored is None or "fields" in changed:
                values = (stored.content if stored else {}) | planned.fields
                values = {} if stored and values == stored.content else values
        if not (changed or comments or values):
            return True
        if not self.empty:
            return False  # It begins a commit, so that it is sure of room.

        mine = issue.origin is not None and issue.origin.run == run.id
        place = {"project": self.project, "id": run.id, "number": issue.number}
        if not (mine or Amendment.objects.find(**place)):
            amendment = Amendment.of(run, issue, changed, stored)
            self.take([amendment])
            amendment.save()
        if values and not self.store_fields(issue, values, stored):
            return False
        if not self.take([issue]):
            return False
        origin = issue.origin or Origin(run=run.id, updated=issue.updated)
        if not mine:
            issue.origin = origin.model_copy(update={"run": run.id, "updated": issue.updated})
        if not changed:
            return self.append(issue, comments, alone=True)
        self.update(run, planned, issue, changed)
        self.room = 0
        return not comments

    def update(self, run: Import, planned: PlannedIssue, issue: Issue, changed: list[str]) -> None:
        assert issue.origin
        old, new = issue.model_copy(), Issue(project=self.project, **planned.issue)
        issue.has_fields |= "fields" in changed
        if names := [name for name in changed if name != "fields"]:
            for name in names:
                setattr(issue, name, getattr(new, name))
            issue.updated = timezone.now()
            changes = [describe(name, old, issue) for name in names]
            issue.append(Event(project=self.project, author=run.author, changes=changes))
            if old.body and "body" in names:
                keep_text(issue, old.body)
        marks = issue.origin.marks | planned.marks
        issue.origin = issue.origin.model_copy(update={"marks": marks, "updated": issue.updated})
        issue.save()
        run.updated += 1

    def store_fields(
        self, issue: Issue, values: dict[str, str], stored: ImportedFields | None
    ) -> bool:
        fields = stored or ImportedFields(project=self.project, number=issue.number)
        fields.content = values
        length = sum(map(len, [*values, *values.values()]))
        if fits := self.take([fields], length, None if stored else "fields"):
            fields.save()
        return fits

    def append(self, issue: Issue, comments: list[Comment], *, alone: bool = False) -> bool:
        """Add the comments that fit. An issue that is alone in its commit takes at least one."""
        rest = deque(comments)
        while rest:
            if self.take([rest[0]], len(rest[0].body), "comment"):
                issue.append(rest.popleft().model_copy())
            elif alone and len(rest) == len(comments):
                append_comment(issue, rest.popleft().model_copy())
                self.room = 0
            else:
                break
        issue.save()
        self.rest = {(issue.number, issue.last_serial): list(rest)} if alone else {}
        return not rest

    def take(self, documents: list[Document], length: int = 0, shape: Hashable = None) -> bool:
        """Make room for documents that hold this much text. A commit takes its first anyway."""
        if shape is None or length > SHORT:
            share = commit_share(*documents)
        elif (share := self.shares.get(shape, 0)) == 0:
            # Without the rows that all issues share.
            share = commit_share(*documents, *documents) - commit_share(*documents)
            self.shares[shape] = share
        if share > self.room and not self.empty:
            return False
        self.room -= share
        self.empty = False
        return True

    def leave_out(self, position: int) -> None:
        """Report the row that cannot be written, so that it stops no other."""
        run = Import.objects.get(project=self.project, id=self.id)
        if run.state == ImportState.IMPORTING and run.position == position:
            message = "It has more text than one issue can store. Shorten it, and import again."
            row = self.planned[position - self.first].row
            report_late(run, Problem(row=row, message=message, skipped=True))
            run.position += 1
            run.failed += 1
            run.save()
