from collections.abc import Mapping
from functools import partial

from django.core.exceptions import PermissionDenied
from django.utils import timezone

from saas.tracker.actions.following import tell_followers, tell_named
from saas.tracker.actions.idempotency import create_once
from saas.tracker.actions.recording import record
from saas.tracker.actions.references import adopt_files
from saas.tracker.documents import Comment, FieldChange, Issue
from saas.tracker.history import without_conflicts
from saas.tracker.inputs import CommentChanges, NewComment
from saas.tracker.reading import get_issue
from saas.tracker.values import Person
from storage_backends import gather, transact
from tenants import Member, Role


def add_comment(
    key: str, number: int, new: NewComment, by: Member, idempotency_key: str = ""
) -> Comment:
    def work() -> Comment:
        issue = Issue.objects.get(project=key, number=number)
        comment = Comment(project=key, author=Person.of(by), body=adopt_files(issue, new.body))
        issue.updated = comment.created
        issue.append(comment)
        issue.save()
        tell_followers(issue, by, told=tell_named(issue, by, comment))
        return comment

    return create_once(key, by, idempotency_key, work, number, new)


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
        comment.delete()
        issue.comments -= 1
        record(issue, by, FieldChange(field="comment"))

    transact(key, work)


def _load(key: str, number: int, serial: int) -> tuple[Issue, Comment]:
    read = partial(Comment.objects.get, project=key, number=number, serial=serial)
    return gather(partial(get_issue, key, number), read)
