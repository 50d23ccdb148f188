"""HTML that pages repeat many times. A template loop would be most of a list's time.

Every value that a user wrote passes through escape().
"""

from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache
from html import escape
from urllib.parse import quote, urlencode
from zlib import crc32

from django.utils import timezone

from saas.tracker.documents import Change, Issue
from saas.tracker.history import mark
from saas.tracker.links import issue_path
from saas.tracker.values import OPEN, Person, Priority, Status
from tenants.web.links import workspace_root

HUES = 8
NAMES = {choice.value: str(choice.label) for choice in (*Status, *Priority)}
GLYPHS = {
    value: f'<i class="glyph {value}" role="img" aria-label="{name}" title="{name}"></i>'
    for value, name in NAMES.items()
}


def rows(issues: Iterable[Issue], selectable: bool) -> str:
    root, today = workspace_root(), timezone.localdate()
    return "".join(
        f'<li class="issue-row">{_tick(issue) if selectable else ""}'
        f'{GLYPHS[issue.priority]}<span class="issue-key">{issue.key}</span>{GLYPHS[issue.status]}'
        f'{_title(issue, root)}<span class="issue-facts">{_facts(issue, today)}'
        f"{moment(issue.updated)}</span>{avatar(issue.assignee)}</li>"
        for issue in issues
    )


def cards(issues: Iterable[Issue], movable: bool) -> str:
    root, today = workspace_root(), timezone.localdate()
    return "".join(
        f'<li class="issue-card" draggable="{str(movable).lower()}" '
        f'data-seen="{mark(issue.status)}"><span class="issue-key">{issue.key}</span>'
        f'{avatar(issue.assignee)}{_title(issue, root)}<span class="issue-facts">'
        f"{GLYPHS[issue.priority]}{_facts(issue, today)}</span></li>"
        for issue in issues
    )


@lru_cache(1000)
def chip(label: str) -> str:
    return f'<span class="chip hue-{_hue(label)}">{escape(label)}</span>'


def avatar(person: Person | None) -> str:
    return _avatar(person.name) if person else '<span class="face nobody"></span>'


def moment(when: datetime) -> str:
    """shell.js turns this into the reader's own time."""
    text = when.isoformat()
    return f'<time datetime="{text}" data-relative>{text[:10]}</time>'


def due(issue: Issue, today: date) -> str:
    if issue.due is None:
        return ""
    late = issue.due < today and issue.status in OPEN
    year = "" if issue.due.year == today.year else f" {issue.due.year}"
    text = f"{'Was due' if late else 'Due'} {issue.due.day} {issue.due:%b}{year}"
    return f'<span class="due{" late" if late else ""}">{text}</span>'


def options(choices: Iterable[tuple[str, str]], selected: object) -> str:
    return "".join(
        f'<option value="{escape(value)}"{" selected" if value == selected else ""}>'
        f"{escape(name)}</option>"
        for value, name in choices
    )


def pager(path: str, query: dict[str, str], following: str | None) -> str:
    first = f"{path}?{urlencode({name: query[name] for name in query if name != 'cursor'})}"
    links = f'<a class="btn" href="{escape(first)}">First page</a>' if "cursor" in query else ""
    if following:
        links += (
            f'<a class="btn" href="{escape(first)}&amp;cursor={quote(following)}">Next page</a>'
        )
    return links and f'<nav class="pager" aria-label="Pages">{links}</nav>'


def deed(change: Change) -> str:
    """Tell one change as the rest of a sentence that starts with who made it."""
    named = change.field in ("status", "priority")
    old, new = (
        text and f"<b>{escape(NAMES.get(text, text) if named else text)}</b>"
        for text in (change.old, change.new)
    )
    match change.field:
        case "deleted" | "restored":
            return f"{change.field} this issue"
        case "body":
            return "edited the description"
        case "comment":
            return "deleted a comment"
        case "file":
            return f"attached {new}" if new else f"removed the file {old}"
        case "assignee":
            return f"assigned {new}" if new else f"unassigned {old}"
        case "labels":
            both = [new and f"added {new}", old and f"removed {old}"]
            return " and ".join(filter(None, both)) or "reordered the labels"
    name = "due date" if change.field == "due" else escape(change.field)
    if old and new:
        return f"changed the {name} from {old} to {new}"
    return f"set the {name} to {new}" if new else f"removed the {name}"


def _tick(issue: Issue) -> str:
    return (
        f'<input type="checkbox" class="form-check-input" form="bulk" name="numbers" '
        f'value="{issue.number}" aria-label="Select {issue.key}">'
    )


def _title(issue: Issue, root: str) -> str:
    path = issue_path(issue.project, issue.number)
    return f'<a class="issue-title" dir="auto" href="{root}{path}">{escape(issue.title)}</a>'


def _facts(issue: Issue, today: date) -> str:
    count = issue.comments
    talk = f'<span class="talk" title="Comments">{count}</span>' if count else ""
    return "".join(map(chip, issue.labels)) + due(issue, today) + talk


@lru_cache(1000)
def _avatar(name: str) -> str:
    initials = "".join(word[0] for word in name.split()[:2]).upper()
    return (
        f'<span class="face hue-{_hue(name)}" role="img" aria-label="{escape(name)}" '
        f'title="{escape(name)}">{escape(initials)}</span>'
    )


def _hue(text: str) -> int:
    return crc32(text.encode()) % HUES
