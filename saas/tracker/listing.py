"""Which issues to list, and in what order. Pages, the API and the export share this filter."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from itertools import chain
from typing import Any, Literal, Self

from django.http import QueryDict
from pydantic import BaseModel, Field

from saas.tracker.documents import URGENCY, Issue, LabelLink, Project, assignee_key
from saas.tracker.inputs import validate
from saas.tracker.projects import get_project
from saas.tracker.values import (
    CLOSED,
    KEY_PATTERN,
    LABEL_LENGTH,
    NAME_LENGTH,
    OPEN,
    Priority,
    Status,
)
from storage_backends import Page, Query, gather
from tenants import current_member

STATUSES: dict[str, Sequence[Status]] = {
    "open": OPEN,
    "closed": CLOSED,
    "all": list(Status),
    **{status.value: [status] for status in Status},
}
ORDERS = {
    "number": ["number"],
    "newest": ["-number"],
    "updated": ["-updated"],
    "priority": ["urgency", "-number"],
    "due": ["due"],
}
# The cursor of a search whose first page held only the issue that the query names.
AFTER_NAMED = "0"
# The longest shortlists. An index lists whole issues, while each of a label's is read by itself.
FEW, FEW_LABELLED = 1000, 250


class IssueFilter(BaseModel):
    status: Literal[
        "open", "closed", "all", "backlog", "todo", "in_progress", "done", "cancelled"
    ] = "open"
    priority: Priority | None = None
    assignee: str = Field("", max_length=NAME_LENGTH, description="An email, `me` or `none`.")
    label: str = Field("", max_length=LABEL_LENGTH)
    q: str = Field("", max_length=500, description="Words to search for. Best matches come first.")
    sort: Literal["number", "newest", "updated", "priority", "due"] = Field(
        "number", description="`due` lists only the issues that have a due date."
    )

    @classmethod
    def from_query(cls, query: QueryDict, **defaults: str) -> Self:
        """Raises Invalid."""
        return validate(cls, defaults | {name: text for name, text in query.items() if text})

    @property
    def narrowed(self) -> bool:
        """Whether anything but the status leaves issues out, so that a project's counts differ."""
        return bool(self.priority or self.assignee or self.label or self.q or self.sort == "due")

    def of_project(self, key: str, size: int, cursor: str | None) -> tuple[Project, Page[Issue]]:
        """Return a project and a page of its issues. Raises DoesNotExist."""
        if self.q:
            # Not side by side, since a search may queue a task.
            return get_project(key), self._search([key], size, cursor)
        return gather(partial(get_project, key), partial(self.page, [key], size, cursor))

    def of_projects(self, projects: list[Project], size: int, cursor: str | None) -> Page[Issue]:
        keys = [project.key for project in projects]
        return self._search(keys, size, cursor) if self.q else self.page(keys, size, cursor)

    def page(self, keys: Sequence[str], size: int, cursor: str | None = None) -> Page[Issue]:
        """List from an index, leaving `q` aside."""
        if self.label and self.sort == "newest" and not (self.assignee or self.priority):
            links = self._links(keys).page(size, after=cursor)
            return Page(self._linked(links.items), links.next)
        return self._query(keys).order_by(*ORDERS[self.sort]).page(size, after=cursor)

    def named(self, found: Sequence[Issue]) -> Issue | None:
        """Return the one issue among these whose key, or else whose alias, `q` is."""
        for name in ("key", "alias"):
            named = [each for each in found if _plain(getattr(each, name)) == _plain(self.q)]
            if len(named) == 1:
                return named[0]
        return None

    def stream(self, key: str) -> Iterator[Issue]:
        """Yield every match whole: by number, or for a search the best first."""
        if self.q:
            named, others = self._matches([key])
            return chain(named, others.with_details())
        return filter(self.admits, Issue.objects.filter(project=key).with_details())

    def admits(self, issue: Issue) -> bool:
        return (
            issue.status in STATUSES[self.status]
            and (not self.label or self.label in issue.labels)
            and (self.sort != "due" or issue.due is not None)
            and all(getattr(issue, name) == value for name, value in self._equalities().items())
        )

    def _equalities(self) -> dict[str, Any]:
        wanted: dict[str, Any] = {"urgency": URGENCY[self.priority]} if self.priority else {}
        if self.assignee == "none":
            wanted["unassigned"] = True
        elif self.assignee:
            me = self.assignee == "me"
            wanted["assigned_to"] = assignee_key(current_member().email if me else self.assignee)
        return wanted

    def _query(self, keys: Sequence[str]) -> Query[Issue]:
        lookups = self._equalities()
        # The key alone gives every status by number, from one range instead of five.
        if self.q or (self.status, self.sort) != ("all", "number"):
            lookups["status__in"] = STATUSES[self.status]
        if self.label:
            lookups["labels__contains"] = self.label
        if self.sort == "due":
            lookups["due__gte"] = date.min
        issues = Issue.objects.filter(project__in=keys, **lookups)
        return issues.with_shortlist(partial(self._shortlist, keys))

    def _search(self, keys: Sequence[str], size: int, cursor: str | None) -> Page[Issue]:
        named, others = self._matches(keys)
        if cursor or not named:
            return others.page(size, after=None if cursor == AFTER_NAMED else cursor)
        if size == 1:
            return Page(named, AFTER_NAMED if others.exists() else None)
        page = others.page(size - 1)
        return Page(named + page.items, page.next)

    def _matches(self, keys: Sequence[str]) -> tuple[list[Issue], Query[Issue]]:
        """Return the issue whose key `q` is, if there is one, and the other matches."""
        found = self._query(keys).search(self.q)
        match = re.fullmatch(f"({KEY_PATTERN})-([0-9]{{1,12}})", self.q.strip().upper())
        if not match or match[1] not in keys:
            return [], found
        identity = {"project": match[1], "number": int(match[2])}
        issue = Issue.objects.find(**identity)
        return [issue] if issue and self.admits(issue) else [], found.exclude(**identity)

    def _shortlist(self, keys: Sequence[str]) -> list[Issue] | None:
        """Find the issues of a label, assignee or priority, where they are few enough to sort."""
        if self.label:
            links = self._links(keys).page(FEW_LABELLED)
            if links.next is None:
                return self._linked(links.items)
        issues = Issue.objects.filter(project__in=keys, status__in=STATUSES[self.status])
        for name, value in self._equalities().items():
            if name != "unassigned" and not (page := issues.filter(**{name: value}).page(FEW)).next:
                return page.items
        return None

    def _links(self, keys: Sequence[str]) -> Query[LabelLink]:
        statuses = STATUSES[self.status]
        return LabelLink.objects.filter(project__in=keys, label=self.label, status__in=statuses)

    def _linked(self, links: list[LabelLink]) -> list[Issue]:
        """Return, in this order, those of the issues that still exist and pass the filter."""
        hits = [(link.project, -link.place) for link in links]
        queries = (
            Issue.objects.filter(
                project=key, number__in=[n for project, n in hits if project == key]
            )
            for key in {key for key, _ in hits}
        )
        groups: Iterable[list[Issue]] = gather(*(partial(list, query) for query in queries))
        found = {(issue.project, issue.number): issue for group in groups for issue in group}
        return [found[hit] for hit in hits if hit in found and self.admits(found[hit])]


def _plain(name: str) -> str:
    return name.strip().removeprefix("#").casefold()
