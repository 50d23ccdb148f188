"""Find projects, and count a workspace's issues against its plan."""

from collections.abc import Callable

from django.core.cache.backends.locmem import LocMemCache

from saas.tracker.documents import Project
from storage_backends import DoesNotExist
from tenants import Quota, current_tenant

# A workspace with this much room is not counted again for this many seconds.
AMPLE_ROOM = 1000
ROOM_TRUSTED_FOR = 10
_roomy = LocMemCache("issue-room", {})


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


def issues_to_count() -> Callable[[], int | None]:
    """Return the read that check_room() needs. It reads every project, so often it is skipped."""
    skip = ISSUES.limit() is None or _roomy.get(_plan())
    return (lambda: None) if skip else ISSUES.count


def check_room(used: int | None) -> None:
    """Raise QuotaExceeded unless the plan allows one more issue."""
    if used is not None:
        ISSUES.check(used=used)
        if used + AMPLE_ROOM <= (ISSUES.limit() or 0):
            _roomy.set(_plan(), True, ROOM_TRUSTED_FOR)


def _plan() -> str:
    return f"{current_tenant().pk.hex}:{ISSUES.limit()}"
