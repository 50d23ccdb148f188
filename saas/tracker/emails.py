"""Tell people that they were assigned an issue or mentioned in one."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from smtplib import SMTPRecipientsRefused

from django.core.mail import send_mail
from django.template.loader import render_to_string

from saas.tracker.documents import Issue
from tenants import Member, current_tenant, members, workspace_url

EXCERPT_LENGTH = 600


def recipients(
    author: str, assignee: str, handles: Collection[str]
) -> Iterator[tuple[Member, bool]]:
    """Yield each member to tell, and whether they were assigned rather than mentioned."""
    if handles or assignee not in ("", author):
        for member in members():
            named = member.email in handles or member.email.partition("@")[0] in handles
            if member.email != author and (named or member.email == assignee):
                yield member, member.email == assignee


def send(member: Member, issue: Issue, author: str, assigned: bool, text: str) -> None:
    deed = f"{author} {'assigned you' if assigned else 'mentioned you in'}"
    context = {
        "deed": deed,
        "issue": issue,
        "excerpt": text[:EXCERPT_LENGTH],
        "workspace": current_tenant(),
        "url": workspace_url("issue", issue.project, issue.number),
    }
    # A header is one line, whatever a title or a name holds.
    subject = " ".join(f"{deed} {issue.key}: {issue.title}".split())
    # A dead mailbox is not worth another try. Other failures are retried.
    with suppress(SMTPRecipientsRefused):
        send_mail(subject, render_to_string("tracker/notice.txt", context), None, [member.contact])


def handle_of(member: Member, people: list[Member]) -> str:
    """Return what to type after @: the start of the email, or all of it if that is shared."""
    short = member.email.partition("@")[0]
    shared = sum(other.email.startswith(f"{short}@") for other in people) > 1
    return member.email if shared else short
