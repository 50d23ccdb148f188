from saas.tracker import tasks
from saas.tracker.batch import Batch, commit
from saas.tracker.documents import Project
from saas.tracker.inputs import NewProject, ProjectChanges
from saas.tracker.projects import all_projects
from storage_backends import AlreadyExists
from tenants import Refused
from tenants.quotas import exclusively

# "My issues" and search read every project side by side.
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
            project.save()
    except AlreadyExists:
        project = Project.objects.get(key=new.key)
        if project.deleted:
            raise Refused(
                f"The project {new.key} is still being deleted. Try again soon."
            ) from None
        if not idempotency_key or project.idempotency_key != idempotency_key:
            raise Refused(f"A project already has the key {new.key}. Choose another.") from None
    return project


def rename_project(key: str, changes: ProjectChanges) -> Project:
    def work(batch: Batch) -> Project:
        batch.project.name = changes.name
        return batch.project

    return commit(key, work)


def delete_project(key: str) -> None:
    """Hide a project at once. A task then removes all that it holds, for good."""

    def work(batch: Batch) -> None:
        batch.project.deleted = True
        tasks.purge_project.delay(key)

    commit(key, work)
