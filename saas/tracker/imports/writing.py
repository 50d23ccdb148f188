"""An import's later steps: write issues, as many to a commit as fit.

Each commit also moves the checkpoint, so a crash neither loses nor repeats a row.
"""

import time
from bisect import bisect_right
from functools import partial

from saas.tracker.documents import Comment, Issue
from saas.tracker.imports.checking import read_part
from saas.tracker.imports.documents import Import, ImportedRow, ImportSource, ImportState
from saas.tracker.imports.planned import PlannedIssue, earlier_proofs
from saas.tracker.projects import get_project, room_for_issues
from storage_backends import TooLarge, commit_share, gather, transact
from tenants import STEP, Refused

# About as many rows as one commit can hold.
ROWS_AHEAD = 14
# For the checkpoint.
RESERVE = 0.02


def write_some(run: Import, source: ImportSource) -> None:
    """Carry on from the checkpoint for a few seconds. Raises Refused if it cannot go on."""
    part = bisect_right(source.starts, run.position) - 1
    step = _Step(run, list(read_part(source.parts[part], run.position - source.starts[part])))
    deadline = time.monotonic() + STEP
    try:
        while step.commit() and time.monotonic() < deadline:
            pass
    except TooLarge as error:
        raise Refused(
            f"Row {step.row} has more text than one issue can store. Shorten its description or "
            "its longest comment."
        ) from error


class _Step:
    def __init__(self, run: Import, planned: list[PlannedIssue]) -> None:
        self.project, self.id = run.project, run.id
        self.first, self.planned = run.position, planned
        # Where the checkpoint should be, so that it and the rows' proofs are one round trip.
        self.position = run.position
        self.row = self.added = 0
        self.room = 0.0
        self.empty = True

    def commit(self) -> bool:
        with room_for_issues(ROWS_AHEAD) as self.check_room:
            return transact(self.project, self.fill)

    def fill(self) -> bool:
        """Put the next rows in this commit, and return whether the step has more to do."""
        offset = self.position - self.first
        ahead = self.planned[offset : offset + ROWS_AHEAD]
        _, run, proofs = gather(
            partial(get_project, self.project),
            partial(Import.objects.get, project=self.project, id=self.id),
            partial(earlier_proofs, self.project, ahead),
        )
        if run.state != ImportState.IMPORTING or not 0 <= run.position - self.first < len(
            self.planned
        ):
            return False
        if run.position != self.position:  # The last attempt did not commit.
            self.position = run.position
            return self.fill()
        self.row, self.empty, self.added = ahead[0].row, True, 0
        self.room = 1 - RESERVE
        for planned, proof in zip(ahead, proofs, strict=True):
            if not self.write(run, planned, proof):
                break
            run.position += 1
        run.save()
        self.position = run.position
        return bool(self.position < self.first + len(self.planned))

    def write(self, run: Import, planned: PlannedIssue, proof: ImportedRow | None) -> bool:
        """Add what is missing of one row, and return whether all of it fitted."""
        if proof is None:
            issue = Issue(project=self.project, **planned.issue)
            if not self.take(commit_share(issue, planned.proof(issue, 0))):
                return False
            self.added += 1
            self.check_room(self.added)
            issue.save()
            proof = planned.proof(issue, 0)
            run.imported += 1
        elif proof.comments >= len(planned.comments):
            return True
        elif not self.empty:
            return False  # An issue that gains comments begins a commit, so they are sure of room.
        elif stored := Issue.objects.find(project=self.project, number=proof.number):
            issue = stored
            self.room -= commit_share(issue, proof)
        else:
            return True

        for fields in planned.comments[proof.comments :]:
            comment = Comment(project=self.project, **fields)
            if not self.take(commit_share(comment)):
                break
            issue.append(comment)
            proof.comments += 1
        if planned.comments:
            issue.save()
        proof.save()
        return proof.comments == len(planned.comments)

    def take(self, share: float) -> bool:
        # A commit always takes its first document, so that one too large raises an error.
        if share > self.room and not self.empty:
            return False
        self.room -= share
        self.empty = False
        return True
