"""One commit to a project. Every write goes through a Batch, which keeps what is derived right:
numbers, counts and label links.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar

from saas.tracker import tasks
from saas.tracker.documents import (
    Comment,
    Issue,
    LabelLink,
    Notice,
    Project,
    TimelineEntry,
)
from saas.tracker.projects import get_project
from saas.tracker.values import Status
from storage_backends import commit_share, gather, transact

T = TypeVar("T")

# More labels than this still work, but forms do not offer them.
LABELS_OFFERED = 500


def commit(key: str, work: Callable[["Batch"], T]) -> T:
    """Run `work` and commit what it saves and sends. It runs again if another writer came first."""

    def attempt() -> T:
        batch = Batch(key)
        result = work(batch)
        batch.save()
        return result

    return transact(key, attempt)


def share_of(issue: Issue) -> float:
    """Return how much of a commit adding this issue takes."""
    return commit_share(issue, *_links(issue).values())


class Batch:
    def __init__(self, key: str) -> None:
        self.key = key
        self._issues: dict[int, Issue] = {}

    @cached_property
    def project(self) -> Project:
        return get_project(self.key)

    def load(self, *reads: Callable[[], Any]) -> tuple[Any, ...]:
        """Run reads in the same round trip as that of the project."""
        self.project, *results = gather(partial(get_project, self.key), *reads)
        return tuple(results)

    def load_issue(self, number: int) -> Issue:
        issue: Issue = self.load(partial(Issue.objects.get, project=self.key, number=number))[0]
        return issue

    def add(self, issue: Issue) -> None:
        """Give a new issue the next number."""
        self.project.last_number += 1
        issue.number = self.project.last_number
        self.replace(None, issue)

    def replace(self, old: Issue | None, new: Issue | None) -> None:
        """Account for an issue's change. `old` is a copy from before it, and None is absence."""
        self._count(old, -1)
        self._count(new, +1)
        before, after = _links(old), _links(new)
        if old and (gone := [label for label, _ in before.keys() - after]):
            links = LabelLink.objects.filter(
                project=self.key, label__in=gone, status=old.status, place=-old.number
            )
            # A link that is missing means that the issue has changed, and the commit will fail.
            for link in links.with_details():
                link.delete()
        for name in after.keys() - before:
            after[name].save()
        if new:
            self._issues[new.number] = new
        elif old:
            self._issues.pop(old.number, None)

    def append(self, issue: Issue, entry: TimelineEntry) -> None:
        """Put a comment or an event at the end of an issue's timeline."""
        issue.last_serial += 1
        entry.number, entry.serial = issue.number, issue.last_serial
        entry.save()
        self._issues[issue.number] = issue
        if isinstance(entry, Comment):
            issue.comments += 1

    def notify(self, notice: Notice) -> None:
        notice.save()
        tasks.send_notices.delay(self.key)

    def save(self) -> None:
        for issue in self._issues.values():
            issue.save()
        # Even unchanged, so that nothing lands in a project that has just been deleted.
        self.project.save()

    def _count(self, issue: Issue | None, step: int) -> None:
        if issue is None:
            return
        self.project.counts[issue.status] += step
        labels = self.project.labels
        for label in issue.labels:
            count = labels.pop(label, 0) + step
            if count > 0 and len(labels) < LABELS_OFFERED:
                labels[label] = count


def _links(issue: Issue | None) -> dict[tuple[str, Status], LabelLink]:
    """Return an issue's label links, each under the two parts of its key that can change."""
    if issue is None:
        return {}
    return {
        (label, issue.status): LabelLink(
            project=issue.project, label=label, status=issue.status, place=-issue.number
        )
        for label in issue.labels
    }
