"""Idempotency keys: a request that is sent twice creates one thing."""

from collections.abc import Callable
from typing import TypeVar, cast

from saas.tracker import legacy
from saas.tracker.projects import check_project, get_project
from storage_backends import idempotent, transact
from tenants import Member

T = TypeVar("T")


def create_once(key: str, by: Member, token: str, work: Callable[[], T], *request: object) -> T:
    """Commit `work` in a project, unless this member's request with this token has already."""

    def checked() -> T:
        check_project(key)
        return work()

    if not token:
        return transact(key, checked)
    project = get_project(key)
    if earlier := legacy.created_by(project, by, token, *request):
        return cast(T, earlier)
    # A project that takes over a deleted one's key does not inherit its tokens.
    return idempotent(key, token, work, by=[by.email, project.created], request=repr(request))
