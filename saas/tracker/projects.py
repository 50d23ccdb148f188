"""Find projects, and count a workspace's issues against its plan."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.core.cache.backends.locmem import LocMemCache

from saas.tracker.documents import Project
from storage_backends import DoesNotExist
from tenants import Quota, current_tenant
from tenants.quotas import NEARLY, exclusively

# With room for this many issues, a process may fill this part of it uncounted, for so many seconds.
AMPLE_ROOM, CREDIT_SHARE, CREDIT_LASTS = 1000, 0.05, 10
_credit = LocMemCache("issue-room", {})


def get_project(key: str) -> Project:
    project = Project.objects.get(key=key)
    if project.deleted:
        raise DoesNotExist(f"The project {key} has been deleted.")
    return project


def all_projects() -> list[Project]:
    found = (project for project in Project.objects.scan() if not project.deleted)
    return sorted(found, key=lambda project: project.name.casefold())


ISSUES = Quota(
    "issues",
    lambda: sum(project.total for project in all_projects()),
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
        room = (NEARLY * limit if used < NEARLY * limit else limit) - used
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
