"""The tracker's background work."""

from contextlib import suppress

from saas.tracker import cleanup, emails, legacy
from saas.tracker.documents import Comment, Event
from saas.tracker.following import followers
from saas.tracker.reading import get_issue
from saas.tracker.values import OPEN, Status
from storage_backends import DoesNotExist
from tenants import Again, Member, members, tenant_task


@tenant_task
def notify(to: int, author: int, assigned: bool, key: str, number: int, serial: int) -> None:
    """Mail a member about an issue, or with a serial one of its comments, if both still exist.

    Members go by their ids and the text is read here, since a task's arguments wait in the catalog.
    """
    people = {member.id: member for member in members()}
    with suppress(DoesNotExist):
        issue = get_issue(key, number)
        text = Comment.objects.get(project=key, number=number, serial=serial) if serial else issue
        if to in people:
            deed = emails.naming(_name_of(people.get(author)), assigned)
            emails.send(people[to], issue, deed, text.body)


@tenant_task
def notify_followers(told: list[int], author: int, key: str, number: int, serial: int) -> None:
    """Give each follower a task, so that one's mail is retried without the others'."""
    with suppress(DoesNotExist):
        following = followers(get_issue(key, number))
        for member in members():
            if member.email in following and member.id not in (author, *told):
                notify_follower.delay(member.id, author, key, number, serial)


@tenant_task
def notify_follower(to: int, author: int, key: str, number: int, serial: int) -> None:
    """Mail a member a comment, or the event that closed or reopened an issue."""
    people = {member.id: member for member in members()}
    place = {"project": key, "number": number, "serial": serial}
    with suppress(DoesNotExist):
        issue = get_issue(key, number)
        if comment := Comment.objects.find(**place):
            deed, text = "commented on", comment.body
        else:
            [status] = [e.new for e in Event.objects.get(**place).changes if e.field == "status"]
            deed = "reopened" if status in OPEN else "closed"
            text = f"Status: {Status(status).label}"
        if to in people:
            deed = f"{_name_of(people.get(author))} {deed}"
            emails.send(people[to], issue, deed, text, follower=True)


def _name_of(author: Member | None) -> str:
    return author.name if author else "A former member"


@tenant_task
def fill_comment(key: str, number: int, serial: int) -> None:
    cleanup.fill_comment(key, number, serial)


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
