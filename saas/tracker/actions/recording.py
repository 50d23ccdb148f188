"""Write an issue's history."""

from django.core.files.base import ContentFile
from django.utils import timezone

from saas.tracker.documents import EarlierText, Event, FieldChange, Issue
from saas.tracker.values import Person
from storage_backends import commit_share, save_file
from tenants import Member

# The rest of the commit is for the event, pasted files and the search index.
TEXTS_SHARE = 0.75


def record(issue: Issue, by: Member | None, *changes: FieldChange) -> None:
    """Add to an issue's history, and save the issue. An import, by nobody, only saves it."""
    if by:
        issue.updated = timezone.now()
        issue.append(Event(project=issue.project, author=Person.of(by), changes=list(changes)))
    issue.save()


def keep_text(issue: Issue, text: str) -> None:
    """Keep the description that the event just recorded has replaced."""
    earlier = EarlierText(
        project=issue.project, number=issue.number, serial=issue.last_serial, body=text
    )
    if commit_share(issue, earlier) > TEXTS_SHARE:
        earlier.body, earlier.file = "", save_file(ContentFile(text.encode()))
    earlier.save()
