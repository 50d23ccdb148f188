"""What release 0.1.0 kept by hand. An export of it can be restored at any time, so this stays.

The library's backfill rebuilds counts and label links, and `Issue.first_number()` continues a
project's counter. The rest is honoured here until the daily sweep has removed it.
"""

from datetime import datetime, timedelta

from django.utils import timezone
from pydantic import Field

from saas.tracker import emails
from saas.tracker.documents import Comment, InProject, Issue, Project, random_id
from saas.tracker.inputs import digest
from saas.tracker.values import Person, Status
from storage_backends import FileName, KeyReused, bulk_delete
from tenants import Member


class LabelLink(InProject):
    label: str
    status: Status
    place: int

    class Meta:
        group = "project"
        key = ["label", "status", "place"]
        rebuildable = True


class TextEdit(InProject):
    serial: int
    number: int

    class Meta:
        group = "project"
        key = ["serial"]
        rebuildable = True


class SearchIndex(InProject):
    segments: list[FileName] = Field(default_factory=list)

    class Meta:
        group = "project"
        rebuildable = True


class Notice(InProject):
    """An email that has yet to be sent."""

    id: str = Field(default_factory=random_id)
    number: int
    author: Person
    assignee: str = ""
    mentions: list[str] = Field(default_factory=list)
    excerpt: str = ""

    class Meta:
        group = "project"
        key = ["id"]


class Repeat(InProject):
    """What a request with an idempotency key created."""

    digest: str
    request: str
    number: int = 0
    serial: int = 0
    created: datetime = Field(default_factory=timezone.now)

    class Meta:
        group = "project"
        key = ["digest"]


def created_by(project: Project, by: Member, key: str, *request: object) -> Issue | Comment | None:
    """Return what this request created before the upgrade, if anything. Raises KeyReused."""
    if not (key and project.has_leftovers):
        return None
    repeat = Repeat.objects.find(project=project.key, digest=digest(by.email, key))
    if repeat is None:
        return None
    if repeat.request != digest(*request):
        raise KeyReused("This idempotency key was used for a different request. Send a new one.")
    issue = Issue.objects.get(project=project.key, number=repeat.number)
    if not repeat.serial:
        return issue
    return Comment.objects.get(project=project.key, number=issue.number, serial=repeat.serial)


def send_notices(key: str) -> None:
    """A crash between sending and deleting repeats one notice."""
    for notice in Notice.objects.filter(project=key):
        if issue := Issue.objects.find(project=key, number=notice.number):
            for member, assigned in emails.recipients(
                notice.author.email, notice.assignee, notice.mentions
            ):
                emails.send(
                    member, issue, emails.naming(notice.author.name, assigned), notice.excerpt
                )
        notice.delete()


def remove_leftovers(project: Project) -> None:
    """Delete what has served its time. Once nothing is left, the project says so."""
    repeats = Repeat.objects.filter(project=project.key).scan()
    bulk_delete(repeats.filter(created__lt=timezone.now() - timedelta(days=1)))
    for kind in (LabelLink, TextEdit, SearchIndex):
        bulk_delete(kind.objects.filter(project=project.key))
    if not (repeats.exists() or Notice.objects.filter(project=project.key).exists()):
        Project.objects.filter(key=project.key).update(has_leftovers=False)
