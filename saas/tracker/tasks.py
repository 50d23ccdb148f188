"""The tracker's background work."""

from contextlib import suppress

from saas.tracker import cleanup, emails, legacy
from saas.tracker.documents import Comment
from saas.tracker.reading import get_issue
from storage_backends import DoesNotExist
from tenants import Again, members, tenant_task


@tenant_task
def notify(to: str, author: str, assigned: bool, key: str, number: int, serial: int) -> None:
    """Mail a member about an issue, or with a serial one of its comments, if both still exist.

    The text is read here, since a task's arguments wait in the catalog.
    """
    people = {member.email: member for member in members()}
    with suppress(DoesNotExist):
        issue = get_issue(key, number)
        text = Comment.objects.get(project=key, number=number, serial=serial) if serial else issue
        if to in people:
            name = people[author].name if author in people else author
            emails.send(people[to], issue, name, assigned, text.body)


@tenant_task
def purge_project(key: str) -> None:
    if cleanup.purge_step(key):
        raise Again


# Release 0.1.0 may have left these two in the queue.


@tenant_task
def send_notices(key: str) -> None:
    legacy.send_notices(key)


@tenant_task
def index_project(key: str) -> None:
    """The library's backfill does this now."""
