"""Read an issue's parent, sub-issues and links. Deleted issues are left out until restored."""

from functools import partial
from typing import NamedTuple

from saas.tracker.documents import Issue, Link, Project
from saas.tracker.values import LinkKind, Status
from storage_backends import gather


class Linked(NamedTuple):
    kind: LinkKind
    issue: Issue


class Progress(NamedTuple):
    done: int
    total: int

    @classmethod
    def of(cls, sub_issues: list[Issue]) -> "Progress":
        """Cancelled sub-issues are no longer part of the work, so they count as neither."""
        statuses = [each.status for each in sub_issues if each.status != Status.CANCELLED]
        return cls(statuses.count(Status.DONE), len(statuses))


class Relations(NamedTuple):
    parent: Issue | None
    sub_issues: list[Issue]
    links: list[Linked]

    @property
    def progress(self) -> Progress:
        return Progress.of(self.sub_issues)


def relations_of(issue: Issue) -> Relations:
    """An issue that has never had any costs no read."""
    return Relations(issue.parent, sub_issues_of(issue), links_of(issue))


def sub_issues_of(issue: Issue) -> list[Issue]:
    if not issue.has_sub_issues:
        return []
    return list(Issue.objects.filter(project=issue.project, parent=issue.number))


def links_of(issue: Issue) -> list[Linked]:
    """Return an issue's links as it sees them, by kind and then by key."""
    if not issue.has_links:
        return []
    outgoing, incoming = gather(
        lambda: list(Link.objects.filter(project=issue.project, number=issue.number)),
        lambda: list(Link.objects.filter(other_project=issue.project, other=issue.number)),
    )
    ends = [(each.kind, each.other_project, each.other_id) for each in outgoing]
    ends += [(each.kind.opposite, each.project, each.number) for each in incoming]
    keys = {key for _, key, _ in ends}
    projects, *issues = gather(
        partial(list, Project.objects.filter(key__in=keys)),
        *(
            partial(list, Issue.objects.filter(project=key, number__in=numbers))
            for key in keys
            if (numbers := {number for _, project, number in ends if project == key})
        ),
    )
    live = {project.key for project in projects if not project.deleted}
    found = {(each.project, each.number): each for some in issues for each in some}
    ends.sort(key=lambda end: (list(LinkKind).index(end[0]), end))
    return [
        Linked(kind, found[key, number])
        for kind, key, number in ends
        if key in live and (key, number) in found
    ]
