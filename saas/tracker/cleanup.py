"""Remove what is no longer wanted. Each function can be stopped anywhere and run again."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from django.utils import timezone

from saas.tracker.documents import (
    Attachment,
    Comment,
    DeletedIssue,
    EarlierText,
    Event,
    Follow,
    FormerComment,
    ImportedFields,
    InProject,
    Issue,
    IssueFields,
    Link,
    Project,
)
from saas.tracker.values import RESTORABLE_DAYS
from storage_backends import Conflict, bulk_delete, transact

PURGED_A_STEP = 2000


def purge_step(key: str) -> bool:
    """Remove some of a deleted project, and say whether there is more."""
    project = Project.objects.find(key=key)
    if project is None or not project.deleted:
        return False
    # Issues come first. What an edit under way still adds is then found, or its commit fails.
    content = (each for kind in _kinds(InProject) for each in kind.objects.filter(project=key))
    if doomed := list(islice(content, PURGED_A_STEP)):
        # A running import may have changed one of them. The next step reads it again.
        with suppress(Conflict):
            # A project that takes over this key must not inherit other projects' links to it.
            for each in doomed:
                if isinstance(each, IssueFields):
                    _remove_links_to(each)
            bulk_delete(doomed)
        return True
    # Another worker may be ahead.
    with suppress(Conflict):
        project.delete()
        return False
    return True


def expire(key: str) -> None:
    """Remove a project's long-deleted issues and unused uploads."""
    month_ago = timezone.now() - timedelta(days=RESTORABLE_DAYS)
    for issue in DeletedIssue.objects.filter(project=key, deleted__lt=month_ago):
        # From here on it cannot be restored, so nobody gets back an issue without its comments.
        issue.expired = True
        issue.save()
        for kind in (
            Comment,
            Event,
            EarlierText,
            Attachment,
            Link,
            Follow,
            ImportedFields,
            FormerComment,
        ):
            bulk_delete(kind.objects.filter(project=key, number=issue.number))
        _remove_links_to(issue)
        if issue.has_sub_issues:
            Issue.objects.filter(project=key, parent=issue.number).update(parent=None)
        issue.delete()
    bulk_delete(Attachment.objects.filter(project=key, number=None, created__lt=month_ago))


def fill_comment(key: str, number: int, serial: int) -> Comment | None:
    """Move a comment's text out of the file that it arrived in."""

    def work() -> Comment | None:
        comment = Comment.objects.find(project=key, number=number, serial=serial)
        if comment and comment.file:
            comment.body, comment.file = comment.whole_text(), None
            comment.save()
        return comment

    return transact(key, work)


def _remove_links_to(issue: IssueFields) -> None:
    if issue.has_links:
        bulk_delete(Link.objects.filter(other_project=issue.project, other=issue.number))


def _kinds(base: type[InProject]) -> Iterator[type[InProject]]:
    for kind in base.__subclasses__():
        if "Meta" in vars(kind):
            yield kind
        yield from _kinds(kind)
