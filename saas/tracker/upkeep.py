"""The tracker's daily sweep of each workspace."""

from saas.tracker import cleanup, legacy
from saas.tracker.documents import Project
from saas.tracker.imports.tasks import resume_imports
from saas.tracker.tasks import purge_project, send_notices
from tenants import for_each_tenant


@for_each_tenant(24 * 3600)
def tidy() -> None:
    """Expire what is old, and take up unfinished work after a restore: exports hold no tasks."""
    for project in Project.objects.scan():
        if project.deleted:
            purge_project.delay(project.key)
            continue
        resume_imports(project.key)
        cleanup.expire(project.key)
        if project.has_leftovers:
            legacy.remove_leftovers(project)
            send_notices.delay(project.key)
