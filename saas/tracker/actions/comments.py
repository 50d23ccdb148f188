from collections.abc import Mapping
from functools import partial

from django.core.exceptions import PermissionDenied
from django.core.files.base import ContentFile
from django.utils import timezone

from saas.tracker import cleanup, tasks
from saas.tracker.actions.following import tell_followers, tell_named
from saas.tracker.actions.idempotency import create_once
from saas.tracker.actions.recording import TEXTS_SHARE, record
from saas.tracker.actions.references import adopt_files
from saas.tracker.documents import Comment, FieldChange, FormerComment, Issue
from saas.tracker.history import mark, without_conflicts
from saas.tracker.inputs import CommentChanges, NewComment
from saas.tracker.reading import get_issue
from saas.tracker.values import Person
from storage_backends import commit_share, gather, save_file, transact
from tenants import Member, Role

# A comment of fewer characters fits one commit with any issue.
SHORT = 2000


def add_comment(
    key: str, number: int, new: NewComment, by: Member, idempotency_key: str = ""
) -> Comment:
    def work() -> Comment:
        issue = Issue.objects.get(project=key, number=number)
        comment = Comment(project=key, author=Person.of(by), body=adopt_files(issue, new.body))
        issue.updated = comment.created
        stored = append_comment(issue, comment)
        issue.save()
        tell_followers(issue, by, told=tell_named(issue, by, comment))
        return stored

    comment = create_once(key, by, idempotency_key, work, number, new)
    return (comment.file and cleanup.fill_comment(key, number, comment.serial)) or comment


def append_comment(issue: Issue, comment: Comment) -> Comment:
    """Add a comment in the commit that saves its issue, and return it as it is stored.

    Two long texts do not fit one commit, so then the comment's follows by way of a file.
    """
    if len(comment.body) < SHORT or commit_share(issue, comment) <= TEXTS_SHARE:
        issue.append(comment)
        return comment
    file = save_file(ContentFile(comment.body.encode()))
    issue.append(stored := comment.model_copy(update={"body": "", "file": file}))
    comment.number, comment.serial = stored.number, stored.serial
    tasks.fill_comment.delay(issue.project, issue.number, stored.serial)
    return stored


def edit_comment(
    key: str,
    number: int,
    serial: int,
    changes: CommentChanges,
    by: Member,
    seen: Mapping[str, str] | None = None,
) -> Comment:
    """Only its author may. Conflicts are found as in edit_issue()."""

    def work() -> Comment:
        issue, comment = _load(key, number, serial)
        if not comment.is_by(by):
            raise PermissionDenied("Only its author can edit a comment.")
        if changes.revision is not None:
            comment.expect(changes.revision)
        old = comment.body
        if without_conflicts(comment, {"body": changes.body}, seen or {}) and old != changes.body:
            _remember(issue, comment)
            comment.file = None
            comment.body, comment.edited = adopt_files(issue, changes.body, old), timezone.now()
            comment.save()
            tell_named(issue, by, comment, old)
        return comment

    return transact(key, work)


def delete_comment(key: str, number: int, serial: int, by: Member) -> None:
    """Its author or an admin may."""

    def work() -> None:
        issue, comment = _load(key, number, serial)
        if not comment.is_by(by):
            by.require(Role.ADMIN)
        _remember(issue, comment)
        comment.delete()
        issue.comments -= 1
        record(issue, by, FieldChange(field="comment"))

    transact(key, work)


def _remember(issue: Issue, comment: Comment) -> None:
    if not (issue.origin or issue.alias):
        return
    place = {"project": issue.project, "number": issue.number, "serial": comment.serial}
    if not FormerComment.objects.find(**place):
        first = {"mark": mark(comment.whole_text()), "created": comment.created}
        FormerComment.model_validate(place | first).save()


def _load(key: str, number: int, serial: int) -> tuple[Issue, Comment]:
    read = partial(Comment.objects.get, project=key, number=number, serial=serial)
    return gather(partial(get_issue, key, number), read)
