from collections.abc import Mapping
from functools import partial

from django.core.exceptions import PermissionDenied
from django.utils import timezone

from saas.tracker.actions.idempotency import IdempotentRequest
from saas.tracker.actions.issues import record
from saas.tracker.actions.references import follow_references
from saas.tracker.batch import Batch, commit
from saas.tracker.documents import Comment, FieldChange, Issue
from saas.tracker.history import without_conflicts
from saas.tracker.inputs import CommentChanges, NewComment
from saas.tracker.values import Person
from tenants import Member, Role


def add_comment(
    key: str, number: int, new: NewComment, by: Member, idempotency_key: str = ""
) -> Comment:
    request = IdempotentRequest(key, by, idempotency_key, number, new)

    def work(batch: Batch) -> Comment:
        read = partial(Issue.objects.get, project=key, number=number)
        issue, earlier = batch.load(read, request.earlier)
        if earlier:
            return Comment.objects.get(project=key, number=number, serial=earlier.serial)
        comment = Comment(project=key, author=Person.of(by), body=new.body)
        issue.updated = comment.created
        batch.append(issue, comment)
        request.remember(number, comment.serial)
        follow_references(batch, issue, by, comment.body)
        return comment

    return commit(key, work)


def edit_comment(
    key: str,
    number: int,
    serial: int,
    changes: CommentChanges,
    by: Member,
    seen: Mapping[str, str] | None = None,
) -> Comment:
    """Only its author may. Conflicts are found as in edit_issue()."""

    def work(batch: Batch) -> Comment:
        issue, comment = _load(batch, number, serial)
        if not comment.is_by(by):
            raise PermissionDenied("Only its author can edit a comment.")
        if changes.revision is not None:
            comment.expect(changes.revision)
        old = comment.body
        if without_conflicts(comment, {"body": changes.body}, seen or {}) and old != changes.body:
            comment.body, comment.edited = changes.body, timezone.now()
            comment.save()
            follow_references(batch, issue, by, comment.body, old)
        return comment

    return commit(key, work)


def delete_comment(key: str, number: int, serial: int, by: Member) -> None:
    """Its author or an admin may."""

    def work(batch: Batch) -> None:
        issue, comment = _load(batch, number, serial)
        if not comment.is_by(by):
            by.require(Role.ADMIN)
        comment.delete()
        issue.comments -= 1
        record(batch, issue, by, FieldChange(field="comment"))

    commit(key, work)


def _load(batch: Batch, number: int, serial: int) -> tuple[Issue, Comment]:
    issue, comment = batch.load(
        partial(Issue.objects.get, project=batch.key, number=number),
        partial(Comment.objects.get, project=batch.key, number=number, serial=serial),
    )
    return issue, comment
