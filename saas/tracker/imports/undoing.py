"""Take an import back, issue by issue. One that has been edited since is spared."""

import time
from functools import partial
from itertools import islice

from saas.tracker.actions.issues import set_aside
from saas.tracker.documents import Comment, EarlierText, Event, FormerComment, ImportedFields, Issue
from saas.tracker.imports.documents import Amendment, Import, ImportedRow, ImportState
from storage_backends import transact
from tenants import STEP

# How many entries of a timeline one commit removes, and how many issues a step passes over.
ENTRIES_A_COMMIT = 10
ISSUES_A_STEP = 2000


def undo_some(run: Import) -> None:
    """Raises Conflict if another worker is ahead."""
    deadline = time.monotonic() + STEP
    later = Issue.objects.filter(project=run.project, number__gt=run.undone_to)
    issues = islice(later.order_by("number").with_details(), ISSUES_A_STEP)
    passed = run.undone_to
    for issue in issues:
        if _concerns(run, issue):
            while not transact(run.project, partial(_undo, run.project, run.id, issue.number)):
                pass
        passed = issue.number
        if time.monotonic() > deadline:
            break

    def checkpoint() -> None:
        now = Import.objects.get(project=run.project, id=run.id)
        now.undone_to = max(now.undone_to, passed)
        if passed == run.undone_to:
            now.state = ImportState.UNDONE
        now.save()

    transact(run.project, checkpoint)


def _concerns(run: Import, issue: Issue) -> bool:
    return issue.origin is not None and run.id in (issue.origin.run, issue.origin.added_by)


def _undo(project: str, id: str, number: int) -> bool:
    """Undo as much of one issue as fits a commit, and return whether that was all."""
    run = Import.objects.get(project=project, id=id)
    issue = Issue.objects.find(project=project, number=number)
    if not (issue and issue.origin and run.undone_by) or number <= run.undone_to:
        return True
    amendment = Amendment.objects.find(project=project, id=id, number=number)
    if _edited(run, issue, amendment.last_serial if amendment else 0):
        run.spared += 1
    elif amendment:
        if not _revert(issue, amendment):
            return False
        run.reverted += 1
    else:
        # Without its fingerprints, the row can be imported afresh.
        names = issue.origin.fingerprints
        for proof in ImportedRow.objects.filter(project=project, fingerprint__in=names):
            proof.delete()
        set_aside(issue, run.undone_by)
        run.removed += 1
    run.undone_to = number
    run.save()
    return True


def _edited(run: Import, issue: Issue, since: int) -> bool:
    assert issue.origin
    if (issue.origin.run, issue.origin.updated) != (run.id, issue.updated):
        return True
    # Editing a comment leaves its issue as it is.
    edits = FormerComment.objects.filter(project=run.project, number=issue.number, serial__gt=since)
    return issue.last_serial > since and edits.exists()


def _revert(issue: Issue, amendment: Amendment) -> bool:
    """Put back what an issue was before the import, and return whether that was all."""
    place = {"project": issue.project, "number": issue.number}
    entries = (
        entry
        for kind in (Comment, Event, EarlierText)
        for entry in kind.objects.filter(**place, serial__gt=amendment.last_serial)
    )
    if added := list(islice(entries, ENTRIES_A_COMMIT)):
        for entry in added:
            issue.comments -= isinstance(entry, Comment)
            entry.delete()
        issue.save()
        return False
    fields = ImportedFields.objects.find(**place)
    if fields and amendment.fields not in (None, fields.content):
        fields.content = amendment.fields or {}
        fields.save()
        return False
    before = Issue.model_validate({**place, "title": issue.title, **amendment.before})
    for name in amendment.before:
        setattr(issue, name, getattr(before, name))
    issue.origin = amendment.origin
    issue.save()
    amendment.delete()
    return True
