"""What a saved text sets off: its pasted files join the issue, and people are told."""

from saas.tracker import emails, tasks
from saas.tracker.documents import Attachment, Comment, Issue
from saas.tracker.inputs import Invalid
from saas.tracker.markdown import FILE, mentions
from tenants import Member

MENTIONS_A_TEXT = 25
FILES_A_SAVE = 10


def follow_references(
    issue: Issue, by: Member, text: Issue | Comment, old: str = "", *, assigned: bool = False
) -> None:
    """Act on what the new text has and the old one lacked, and on a change of assignee."""
    new = text.body
    ids = set(FILE.findall(new)) - set(FILE.findall(old))
    if len(ids) > FILES_A_SAVE:
        raise Invalid(f"Add at most {FILES_A_SAVE} files at once. Save, then add the rest.")
    for attachment in Attachment.objects.filter(project=issue.project, id__in=ids).with_details():
        if attachment.number is None:
            attachment.number = issue.number
            attachment.save()

    handles = sorted(mentions(new) - mentions(old))[:MENTIONS_A_TEXT] if new != old else []
    assignee = issue.assignee.email if assigned and issue.assignee else ""
    serial = text.serial if isinstance(text, Comment) else 0
    for member, given in emails.recipients(by.email, assignee, handles):
        tasks.notify.delay(member.email, by.email, given, issue.project, issue.number, serial)
