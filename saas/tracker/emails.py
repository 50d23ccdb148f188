"""Tell people that they were assigned an issue or mentioned in one."""

from contextlib import suppress
from smtplib import SMTPRecipientsRefused

from django.core.mail import send_mail
from django.template.loader import render_to_string

from saas.tracker.documents import Issue, Notice
from tenants import Member, current_tenant, members, workspace_url


def send_notices(key: str) -> None:
    """Send a project's waiting notices. A crash between sending and deleting repeats one notice."""
    people = members()
    for notice in Notice.objects.filter(project=key).with_details():
        if issue := Issue.objects.find(project=key, number=notice.number):
            for member in people:
                if deed := _deed(notice, member):
                    _send(notice, issue, member, deed)
        notice.delete()


def handle_of(member: Member, people: list[Member]) -> str:
    """Return what to type after @: the start of the email, or all of it if that is shared."""
    short = member.email.partition("@")[0]
    shared = sum(other.email.startswith(f"{short}@") for other in people) > 1
    return member.email if shared else short


def _deed(notice: Notice, member: Member) -> str | None:
    if member.email == notice.author.email:
        return None
    if member.email == notice.assignee:
        return "assigned you"
    if {member.email, member.email.partition("@")[0]} & set(notice.mentions):
        return "mentioned you in"
    return None


def _send(notice: Notice, issue: Issue, member: Member, deed: str) -> None:
    context = {
        "notice": notice,
        "issue": issue,
        "deed": deed,
        "workspace": current_tenant(),
        "url": workspace_url("issue", issue.project, issue.number),
    }
    # A header is one line, whatever a title or a name holds.
    subject = " ".join(f"{notice.author.name} {deed} {issue.key}: {issue.title}".split())
    # One dead mailbox must not hold up everyone else's mail. Other failures are retried.
    with suppress(SMTPRecipientsRefused):
        send_mail(subject, render_to_string("tracker/notice.txt", context), None, [member.contact])
