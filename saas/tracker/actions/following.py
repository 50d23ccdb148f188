"""Follow an issue, and tell the people whom a change concerns."""

from saas.tracker import emails, tasks
from saas.tracker.documents import Comment, Follow, Issue
from saas.tracker.following import choice_of, may_have_followers
from saas.tracker.inputs import digest
from saas.tracker.markdown import mentions
from saas.tracker.reading import get_issue
from storage_backends import transact
from tenants import Member

MENTIONS_A_TEXT = 25


def set_following(key: str, number: int, by: Member, follows: bool) -> None:
    """Follow an issue or stop. The choice holds until the member changes it."""

    def work() -> None:
        issue = get_issue(key, number)
        new = Follow(project=key, number=number, id=digest(by.email), email=by.email)
        choice = choice_of(issue, by.email) or new
        choice.follows = follows
        choice.save()
        if not issue.has_follows:
            issue.has_follows = True
            issue.save()

    transact(key, work)


def tell_named(
    issue: Issue, by: Member, text: Issue | Comment, old: str = "", *, assigned: bool = False
) -> list[Member]:
    """Mail a new assignee and those whom a text newly mentions. Return them."""
    new = text.body
    handles = sorted(mentions(new) - mentions(old))[:MENTIONS_A_TEXT] if new != old else []
    assignee = issue.assignee.email if assigned and issue.assignee else ""
    serial = text.serial if isinstance(text, Comment) else 0
    told = list(emails.recipients(by.email, assignee, handles))
    for member, given in told:
        tasks.notify.delay(member.id, by.id, given, issue.project, issue.number, serial)
    return [member for member, _ in told]


def tell_followers(issue: Issue, by: Member, told: list[Member]) -> None:
    """Mail the newest entry of the timeline to followers, but for those who have been told."""
    if may_have_followers(issue, but={member.email for member in (by, *told)}):
        ids = [member.id for member in told]
        tasks.notify_followers.delay(ids, by.id, issue.project, issue.number, issue.last_serial)
