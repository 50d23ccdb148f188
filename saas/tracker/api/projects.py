from django.http import HttpRequest
from ninja import Header, Router

from saas.tracker.actions import projects as actions
from saas.tracker.api.parameters import Idempotency
from saas.tracker.api.replies import Items, ProjectOut
from saas.tracker.inputs import NewProject, ProjectChanges
from saas.tracker.projects import Overview, all_projects, get_project, label_counts, with_counts
from storage_backends import Page
from tenants import Role, current_member

router = Router(tags=["Projects"])
PROJECT = "projects/{key:key}"


@router.get("projects", response=Items[ProjectOut])
def list_projects(request: HttpRequest) -> Page[Overview]:
    return Page(with_counts(*all_projects()), None)


@router.post("projects", response={201: ProjectOut})
def create_project(
    request: HttpRequest, new: NewProject, idempotency: Header[Idempotency]
) -> Overview:
    return with_counts(actions.create_project(new, idempotency.digest))[0]


@router.get(PROJECT, response=ProjectOut)
def read_project(request: HttpRequest, key: str) -> Overview:
    return with_counts(get_project(key))[0]


@router.patch(PROJECT, response=ProjectOut)
def rename_project(request: HttpRequest, key: str, changes: ProjectChanges) -> Overview:
    """Needs the Admin role."""
    current_member().require(Role.ADMIN)
    return with_counts(actions.rename_project(key, changes))[0]


@router.delete(PROJECT, response={204: None})
def delete_project(request: HttpRequest, key: str) -> None:
    """Needs the Admin role. The project's issues cannot be restored."""
    current_member().require(Role.ADMIN)
    actions.delete_project(key)


@router.get(f"{PROJECT}/labels", response=dict[str, int])
def list_labels(request: HttpRequest, key: str) -> dict[str, int]:
    """The labels in use, each with its number of issues."""
    return label_counts(get_project(key).key)
