"""Which issues to list, and in what order. Pages, the API and the export share this filter."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from itertools import islice
from typing import Any, Literal, Self

from django.http import QueryDict
from pydantic import BaseModel, Field

from saas.tracker.documents import URGENCY, Issue, LabelLink, Project, assignee_key
from saas.tracker.inputs import validate
from saas.tracker.projects import get_project
from saas.tracker.search.finding import Hit, Search
from saas.tracker.values import CLOSED, LABEL_LENGTH, NAME_LENGTH, OPEN, Priority, Status
from storage_backends import InvalidCursor, Page, Query, gather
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
HITS_A_READ = 100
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
            project = get_project(key)
            return project, self.of_projects([project], size, cursor)
        return gather(partial(get_project, key), partial(self.page, [key], size, cursor))

    def of_projects(self, projects: list[Project], size: int, cursor: str | None) -> Page[Issue]:
        if self.q:
            return self.of_search(Search(projects, self.q), size, cursor)
        return self.page([project.key for project in projects], size, cursor)

    def page(self, keys: Sequence[str], size: int, cursor: str | None = None) -> Page[Issue]:
        """List from an index, leaving `q` aside."""
        if self.label and self.sort == "newest" and not (self.assignee or self.priority):
            links = self._links(keys).page(size, after=cursor)
            return Page(self._linked(links.items), links.next)
        query = self._query(keys).with_shortlist(partial(self._shortlist, keys))
        return query.page(size, after=cursor)

    def of_search(self, search: Search, size: int, cursor: str | None) -> Page[Issue]:
        """List a search's hits. The cursor counts those that earlier pages went through."""
        if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
            raise InvalidCursor("This cursor is not from a search. Start from the first page.")
        found = list(islice(self._found(search, int(cursor or 0), size + 1), size + 1))
        following = str(found[size][0]) if len(found) > size else None
        return Page([issue for _, issue in found[:size]], following)

    def stream(self, key: str) -> Iterator[Issue]:
        """Yield every match whole: by number, or for a search the best first."""
        if self.q:
            found = self._found(Search([get_project(key)], self.q), 0, HITS_A_READ, details=True)
            return (issue for _, issue in found)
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
        if (self.status, self.sort) != ("all", "number"):
            lookups["status__in"] = STATUSES[self.status]
        if self.label:
            lookups["labels__contains"] = self.label
        if self.sort == "due":
            lookups["due__gte"] = date.min
        return Issue.objects.filter(project__in=keys, **lookups).order_by(*ORDERS[self.sort])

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
        return self._fetch([(link.project, -link.place) for link in links])

    def _found(
        self, search: Search, skip: int, size: int, details: bool = False
    ) -> Iterator[tuple[int, Issue]]:
        hits = islice(enumerate(search.hits()), skip, None)
        while places := {hit: place for place, hit in islice(hits, size)}:
            for issue in self._fetch(list(places), details):
                yield places[issue.project, issue.number], issue

    def _fetch(self, hits: list[Hit], details: bool = False) -> list[Issue]:
        """Return, in this order, those of the issues that still exist and pass the filter."""
        issues = Issue.objects.with_details() if details else Issue.objects
        queries = (
            issues.filter(project=key, number__in=[n for project, n in hits if project == key])
            for key in {key for key, _ in hits}
        )
        groups: Iterable[list[Issue]] = gather(*(partial(list, query) for query in queries))
        found = {(issue.project, issue.number): issue for group in groups for issue in group}
        return [found[hit] for hit in hits if hit in found and self.admits(found[hit])]
