"""Read one issue and what belongs to it."""

from functools import partial
from operator import attrgetter
from typing import NamedTuple, TypeVar

from django.http import HttpResponseBase

from saas.tracker.documents import (
    Attachment,
    Comment,
    DeletedIssue,
    EarlierText,
    Event,
    Issue,
    Project,
    TimelineEntry,
)
from saas.tracker.projects import Overview, check_project, get_project, overview
from storage_backends import Page, gather, open_file
from tenants import serve_file

E = TypeVar("E", bound=TimelineEntry)

TIMELINE_PAGE = 100


class Thread(NamedTuple):
    project: Overview
    issue: Issue
    entries: list[Comment | Event]
    attachments: list[Attachment]


def get_issue(key: str, number: int) -> Issue:
    read = partial(Issue.objects.get, project=key, number=number)
    return gather(partial(check_project, key), read)[1]


def get_thread(key: str, number: int, page: int) -> Thread:
    """Return an issue with one page of its timeline, counted from 1, in one round trip."""
    last = page * TIMELINE_PAGE
    span = {
        "project": key,
        "number": number,
        "serial__gt": last - TIMELINE_PAGE,
        "serial__lte": last,
    }
    project, issue, comments, events, attachments = gather(
        partial(overview, key),
        partial(Issue.objects.get, project=key, number=number),
        partial(list, Comment.objects.filter(**span).with_details()),
        partial(list, Event.objects.filter(**span).with_details()),
        partial(_attachments, key, number),
    )
    return Thread(project, issue, sorted(comments + events, key=attrgetter("serial")), attachments)


def timeline_page(serial: int) -> int:
    """Return the page of an issue's timeline that holds this entry."""
    return max(serial - 1, 0) // TIMELINE_PAGE + 1


def entries(kind: type[E], key: str, number: int, size: int, cursor: str) -> Page[E]:
    """Return a page of an issue's comments, or of its events."""
    query = kind.objects.filter(project=key, number=number).with_details()
    read = partial(query.page, min(size, TIMELINE_PAGE), after=cursor)
    return gather(partial(get_issue, key, number), read)[1]


def earlier_text(key: str, number: int, serial: int) -> tuple[Issue, Event, str]:
    """Return an issue, an event that edited its description, and the text that this replaced."""
    place = {"project": key, "number": number, "serial": serial}
    issue, event, earlier = gather(
        partial(get_issue, key, number),
        partial(Event.objects.get, **place),
        partial(EarlierText.objects.get, **place),
    )
    if not earlier.file:
        return issue, event, earlier.body
    with open_file(earlier.file) as content:
        return issue, event, content.read().decode()


def files_of(key: str, number: int) -> list[Attachment]:
    return gather(partial(get_issue, key, number), partial(_attachments, key, number))[1]


def _attachments(key: str, number: int) -> list[Attachment]:
    return list(Attachment.objects.filter(project=key, number=number).order_by("created"))


def deleted_issues(key: str, size: int, cursor: str | None) -> tuple[Project, Page[DeletedIssue]]:
    deleted = DeletedIssue.objects.filter(project=key).order_by("-deleted")
    return gather(partial(get_project, key), partial(deleted.page, size, after=cursor))


def download(key: str, attachment_id: str) -> HttpResponseBase:
    """Answer with an attached file. Only a plain image is shown, and nothing may run script."""
    read = partial(Attachment.objects.get, project=key, id=attachment_id)
    _, attachment = gather(partial(get_project, key), read)
    if attachment.number is not None:
        Issue.objects.get(project=key, number=attachment.number)
    response = serve_file(
        attachment.file,
        filename=attachment.name,
        content_type=attachment.image_type or "application/octet-stream",
        inline=bool(attachment.image_type),
    )
    response["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'; sandbox"
    if attachment.image_type:
        # A file never changes, and an issue's page is drawn again after each change.
        response["Cache-Control"] = "private, max-age=3600"
    return response
