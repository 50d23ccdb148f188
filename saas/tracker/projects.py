"""Find projects, count their issues, and hold a workspace's issues to its plan."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import islice

from django.core.cache.backends.locmem import LocMemCache
from django.db.models import Count

from saas.tracker.documents import Issue, Project
from saas.tracker.values import OPEN, Status
from storage_backends import DoesNotExist, Query, gather, numbers_are_open
from tenants import NEARLY_FULL, Quota, current_tenant, exclusively

# Pages offer the most used labels among so many. The API lists every one.
LABELS_OFFERED, LABELS_READ = 500, 5000
# With room for this many issues, a process may fill this part of it uncounted, for so many seconds.
AMPLE_ROOM, CREDIT_SHARE, CREDIT_LASTS = 1000, 0.05, 10
_credit = LocMemCache("issue-room", {})


@dataclass
class Overview:
    """A project with its numbers of issues, by status and by label."""

    key: str
    name: str
    created: datetime
    counts: dict[Status, int]
    labels: dict[str, int] = field(default_factory=dict)

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def open(self) -> int:
        return sum(self.counts[status] for status in OPEN)

    @property
    def closed(self) -> int:
        return self.total - self.open


def get_project(key: str) -> Project:
    project = Project.objects.get(key=key)
    if project.deleted:
        raise DoesNotExist(f"The project {key} has been deleted.")
    return project


def check_project(key: str) -> None:
    """As get_project(), from the group's head, which a commit or a cached read needs anyway."""
    if not numbers_are_open(key):
        get_project(key)


def all_projects() -> list[Project]:
    found = (project for project in Project.objects.scan() if not project.deleted)
    return sorted(found, key=lambda project: project.name.casefold())


def overview(key: str) -> Overview:
    """Return what a project's pages show of it, in one round trip. Raises DoesNotExist."""
    project, counts, labels = gather(
        partial(get_project, key), partial(_counts, [key]), partial(label_counts, key, LABELS_READ)
    )
    offered = dict(Counter(labels).most_common(LABELS_OFFERED))
    return Overview(key, project.name, project.created, counts[key], offered)


def with_counts(*projects: Project) -> list[Overview]:
    counts = _counts([project.key for project in projects])
    return [Overview(each.key, each.name, each.created, counts[each.key]) for each in projects]


def label_counts(key: str, most: int | None = None) -> dict[str, int]:
    return dict(islice(_issues([key]).count_elements("labels"), most))


def _counts(keys: list[str]) -> dict[str, dict[Status, int]]:
    counts = {key: dict.fromkeys(Status, 0) for key in keys}
    for row in _issues(keys).values("project", "status").annotate(issues=Count("pk")):
        counts[row["project"]][row["status"]] = row["issues"]
    return counts


def _issues(keys: list[str]) -> Query[Issue]:
    return Issue.objects.filter(project__in=keys)


ISSUES = Quota(
    "issues",
    lambda: _issues([project.key for project in all_projects()]).count(),
    {"free": 10_000, "bronze": 100_000, "silver": 1_000_000},
)


@contextmanager
def room_for_issues(most: int = 1) -> Iterator[Callable[[int], None]]:
    """Wrap a commit that adds up to `most` issues. Yield a check of how many it does add.

    Counting reads every project, so with ample room a process takes a small part on credit. Near
    the limit, writers count one after the other.
    """
    limit = ISSUES.limit()
    if limit is None or _take_credit(limit, most):
        yield lambda adding: None
        return
    with exclusively(ISSUES.name):
        used = ISSUES.count()
        # Credit stops short of the point at which owners are warned, and of the limit.
        room = (NEARLY_FULL * limit if used < NEARLY_FULL * limit else limit) - used
        if room >= AMPLE_ROOM:
            _credit.set(_plan(limit), int(room * CREDIT_SHARE), CREDIT_LASTS)
        yield lambda adding: ISSUES.check(used=used + adding - 1)


def _take_credit(limit: int, issues: int) -> bool:
    try:
        return _credit.decr(_plan(limit), issues) >= 0
    except ValueError:
        return False


def _plan(limit: int) -> str:
    return f"{current_tenant().pk.hex}:{limit}"
