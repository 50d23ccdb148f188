"""Tell people of an issue that they were assigned, are mentioned in, or follow."""

from collections.abc import Collection, Iterator

from django.template.loader import render_to_string

from saas.tracker.directory import with_handle
from saas.tracker.documents import Issue
from tenants import Member, current_tenant, members, send_mail_to, workspace_url

EXCERPT_LENGTH = 600


def recipients(
    author: str, assignee: str, handles: Collection[str]
) -> Iterator[tuple[Member, bool]]:
    """Yield each member to tell, and whether they were assigned rather than mentioned."""
    if handles or assignee not in ("", author):
        people = members()
        meanings = [with_handle(handle, people) for handle in handles]
        for member in people:
            if member.email != author and ([member] in meanings or member.email == assignee):
                yield member, member.email == assignee


def naming(author: str, assigned: bool) -> str:
    return f"{author} {'assigned you' if assigned else 'mentioned you in'}"


def send(member: Member, issue: Issue, deed: str, text: str, *, follower: bool = False) -> None:
    """Mail one member. `deed` is a sentence that the issue's key completes."""
    place = issue.project, issue.number
    context = {
        "deed": deed,
        "issue": issue,
        "excerpt": text[:EXCERPT_LENGTH],
        "workspace": current_tenant(),
        "url": workspace_url("issue", *place),
        "follower": follower,
        "following_url": workspace_url("issue-following", *place),
    }
    body = render_to_string("tracker/notice.txt", context)
    send_mail_to(member.contact, f"{deed} {issue.key}: {issue.title}", body)
