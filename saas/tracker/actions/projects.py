from collections.abc import Mapping

from saas.tracker import tasks
from saas.tracker.documents import Project
from saas.tracker.history import without_conflicts
from saas.tracker.inputs import NewProject, ProjectChanges
from saas.tracker.projects import all_projects, get_project
from storage_backends import AlreadyExists, atomic, close_numbers, restart_numbers, transact
from tenants import Refused, exclusively

# Search and the list of all issues read every project side by side.
MOST_PROJECTS = 200


def create_project(new: NewProject, idempotency_key: str = "") -> Project:
    """Raises Refused if the key is taken, unless by an earlier try of this very request."""
    project = Project(key=new.key, name=new.name, idempotency_key=idempotency_key)
    try:
        with exclusively("projects"):
            others = [each for each in all_projects() if each.key != new.key]
            if len(others) >= MOST_PROJECTS:
                raise Refused(
                    f"A workspace holds {MOST_PROJECTS} projects. Delete one to add another."
                )
            with atomic():
                project.save()
                # A deleted project may have had this key.
                restart_numbers(new.key)
    except AlreadyExists:
        project = Project.objects.get(key=new.key)
        if project.deleted:
            raise Refused(
                f"The project {new.key} is still being deleted. Try again soon."
            ) from None
        if not idempotency_key or project.idempotency_key != idempotency_key:
            raise Refused(f"A project already has the key {new.key}. Choose another.") from None
    return project


def rename_project(
    key: str, changes: ProjectChanges, seen: Mapping[str, str] | None = None
) -> Project:
    """Raises EditConflict if someone else has changed the name that the form showed."""

    def work() -> Project:
        project = get_project(key)
        project.name = without_conflicts(project, {"name": changes.name}, seen or {})["name"]
        project.save()
        return project

    return transact(key, work)


def delete_project(key: str) -> None:
    """Hide a project at once. A task then removes all that it holds, for good."""

    def work() -> None:
        project = get_project(key)
        project.deleted = True
        project.save()
        # A new issue's commit leaves the project alone, so this stops one that is under way.
        close_numbers(key)
        tasks.purge_project.delay(key)

    transact(key, work)
