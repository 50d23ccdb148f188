"""Which issues to list, and in what order. Pages, the API and the export share this filter."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from itertools import chain, pairwise
from typing import Any, Literal, Self, TypeVar

from django.db.models import Count, Q
from django.http import QueryDict
from pydantic import BaseModel, Field, PrivateAttr

from saas.tracker.directory import roster, with_address
from saas.tracker.documents import URGENCY, Issue, Project, assignee_key
from saas.tracker.inputs import validate
from saas.tracker.projects import all_projects, check_project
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
from tenants import current_member, members

P = TypeVar("P")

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
# The most issues worth sorting from an index.
MOST_LISTED = 1000
# The lookups that an index serves, each with its most. Each issue of a label may be read by itself.
SHORTLISTS = [
    (["is_open__in", "labels__contains"], 250),
    (["is_open__in", "assigned_to"], MOST_LISTED),
    (["status__in", "urgency"], MOST_LISTED),
    (["status__in"], MOST_LISTED),
]
# A query costs about as much as listing this many issues.
ROWS_A_QUERY = 40


class IssueFilter(BaseModel):
    status: Literal[
        "open", "closed", "all", "backlog", "todo", "in_progress", "done", "cancelled"
    ] = "open"
    priority: Priority | None = None
    assignee: str = Field(
        "",
        max_length=NAME_LENGTH,
        description="An email, `me`, `none`, or `former` for non-members.",
    )
    label: str = Field("", max_length=LABEL_LENGTH)
    q: str = Field("", max_length=500, description="Words to search for. Best matches come first.")
    sort: Literal["number", "newest", "updated", "priority", "due"] = Field(
        "number", description="`due` lists only the issues that have a due date."
    )

    # The index keys of the assignee, or for `former` of every member.
    _people: list[str] = PrivateAttr(default_factory=list)

    def model_post_init(self, context: Any) -> None:
        """Look people up now, since the catalog cannot be read inside gather()."""
        if self.assignee == "former":
            self._people = sorted(assignee_key(member.email) for member in members())
        elif "@" in self.assignee:
            member = with_address(self.assignee, list(roster().values()))
            self._people = [assignee_key(member.email if member else self.assignee.lower())]

    @classmethod
    def from_query(cls, query: QueryDict, **defaults: str) -> Self:
        """Raises Invalid."""
        return validate(cls, defaults | {name: text for name, text in query.items() if text})

    @property
    def narrowed(self) -> bool:
        """Whether anything but the status leaves issues out, so that a project's counts differ."""
        return bool(self.priority or self.assignee or self.label or self.q or self.sort == "due")

    def of_project(self, key: str, size: int, cursor: str | None) -> Page[Issue]:
        """Raises DoesNotExist."""
        return self.beside(check_project, key, size, cursor)[1]

    def beside(
        self, read: Callable[[str], P], key: str, size: int, cursor: str | None
    ) -> tuple[P, Page[Issue]]:
        """Return what `read` gives for a project, and a page of its issues."""
        if self.q:
            # Not side by side, since a search may queue a task.
            return read(key), self._search([key], size, cursor)
        return gather(partial(read, key), partial(self.page, [key], size, cursor))

    def of_workspace(self, size: int, cursor: str | None) -> Page[Issue]:
        # The assignee index gives the newest first. One person's open issues are few, so sorted.
        indexed = self.sort == "newest" or set(STATUSES[self.status]) <= set(OPEN)
        if indexed and self.assignee not in ("", "none", "former") and not self.q:
            issues = Issue.objects.filter(**self._lookups()).order_by(*ORDERS[self.sort])
            page = issues.scan().page(size, after=cursor)
            live = _live({issue.project for issue in page.items})
            return Page([issue for issue in page.items if issue.project in live], page.next)
        keys = [project.key for project in all_projects()]
        return self._search(keys, size, cursor) if self.q else self.page(keys, size, cursor)

    def page(self, keys: Sequence[str], size: int, cursor: str | None = None) -> Page[Issue]:
        """List from an index, leaving `q` aside."""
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
        return iter(self._query([key]).order_by("number").with_details())

    def _lookups(self) -> dict[str, Any]:
        """Give the statuses both ways, so that whichever index has the order can serve."""
        statuses = STATUSES[self.status]
        lookups: dict[str, Any] = {
            "status__in": statuses,
            "is_open__in": sorted({status in OPEN for status in statuses}),
        }
        if self.priority:
            lookups["urgency"] = URGENCY[self.priority]
        if self.assignee == "none":
            lookups["assigned_to"] = None
        elif self.assignee not in ("", "former"):
            named = current_member().email if self.assignee == "me" else self.assignee
            [lookups["assigned_to"]] = self._people or [assignee_key(named)]
        if self.label:
            lookups["labels__contains"] = self.label
        if self.sort == "due":
            lookups["due__gte"] = date.min
        return lookups

    def _query(self, keys: Sequence[str]) -> Query[Issue]:
        lookups = self._lookups()
        if (self.status, self.sort) == ("all", "number"):
            # The key alone gives every status by number, from one range.
            del lookups["status__in"], lookups["is_open__in"]
        issues = Issue.objects.filter(project__in=keys, **lookups)
        if self.assignee == "former":
            issues = issues.exclude(assigned_to=None).exclude(assigned_to__in=self._people)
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
        key, number = match[1], int(match[2])
        named = self._query([key]).filter(number=number).with_details()
        return list(named), found.exclude(project=key, number=number)

    def _shortlist(self, keys: Sequence[str]) -> list[Issue] | None:
        """Find the issues of a label, assignee, priority or status, if they are few enough."""
        if self.assignee == "former" and (few := self._of_former_members(keys)) is not None:
            return few
        lookups = self._lookups()
        for names, most in SHORTLISTS:
            if names[-1] in lookups:
                issues = Issue.objects.filter(project__in=keys, **{n: lookups[n] for n in names})
                if issues[: most + 1].count() <= most:
                    return list(issues)
        return None

    def _of_former_members(self, keys: Sequence[str]) -> list[Issue] | None:
        """Read the index between one member and the next, unless reading every issue costs less."""
        issues = Issue.objects.filter(project__in=keys)
        if issues.count() < ROWS_A_QUERY * len(self._people):
            return None
        gaps = [Q(assigned_to__gt=a, assigned_to__lt=b) for a, b in pairwise(["", *self._people])]
        gaps.append(Q(assigned_to__gt=self._people[-1]))
        ordered = issues.order_by("assigned_to")
        found = gather(*(partial(list, ordered.filter(gap)[: MOST_LISTED + 1]) for gap in gaps))
        return list(chain(*found)) if sum(map(len, found)) <= MOST_LISTED else None


def my_counts() -> Counter[Status]:
    """Count the open issues of the member who is asking, by status."""
    mine = Issue.objects.filter(assigned_to=assignee_key(current_member().email), is_open=True)
    rows = list(mine.scan().values("project", "status").annotate(issues=Count("pk")))
    live, counts = _live({row["project"] for row in rows}), Counter[Status]()
    for row in rows:
        counts[row["status"]] += row["issues"] * (row["project"] in live)
    return counts


def _live(keys: set[str]) -> set[str]:
    return {each.key for each in Project.objects.filter(key__in=keys) if not each.deleted}


def _plain(name: str) -> str:
    return name.strip().removeprefix("#").casefold()
