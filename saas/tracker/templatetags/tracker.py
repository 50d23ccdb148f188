"""The tracker's template tags and filters. Anything larger than one element is a template."""

from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple
from zlib import crc32

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from saas.tracker import history, values
from saas.tracker.directory import roster, today
from saas.tracker.documents import FieldChange, Issue, random_id
from saas.tracker.projects import Overview
from saas.tracker.values import OPEN, LinkKind, Person, Priority, Status, is_day
from tenants import Member, Role, current_member, members

register = template.Library()
register.filter(history.mark)
register.simple_tag(random_id)

HUES = 8
LABELS_IN_MENU = 40
NAMES = dict(Status.choices + Priority.choices)
CHOICES: dict[str, list[Any]] = {
    "status": Status.choices,
    "priority": Priority.choices,
    "state": [("open", "Open"), ("closed", "Closed"), ("all", "Any status"), *Status.choices],
    "relation": [
        ("sub_issue", "Is the parent of"),
        ("parent", "Is a sub-issue of"),
        *LinkKind.choices,
    ],
    "sort": [
        ("newest", "Newest"),
        ("number", "Oldest"),
        ("updated", "Last updated"),
        ("priority", "Priority"),
        ("due", "Due soonest"),
    ],
}


class Rights(NamedTuple):
    email: str
    can_write: bool
    is_admin: bool


@register.simple_tag
def reader() -> Rights:
    member = current_member()
    return Rights(member.email, member.role >= Role.MEMBER, member.role >= Role.ADMIN)


@register.simple_tag
def limit(name: str) -> str:
    return str(getattr(values, name))


@register.simple_tag
def choices(kind: str) -> list[Any]:
    return CHOICES[kind]


@register.inclusion_tag("tracker/options.html")
def options(kind: str, selected: str = "") -> dict[str, Any]:
    return {"choices": CHOICES[kind], "selected": selected}


@register.inclusion_tag("tracker/options.html")
def label_options(project: Overview | str, selected: str = "") -> dict[str, Any]:
    labels = sorted({*getattr(project, "labels", ()), selected} - {""}, key=str.casefold)
    return {"choices": [(label, label) for label in labels], "selected": selected}


@register.inclusion_tag("tracker/options.html", takes_context=True)
def people_options(
    context: template.Context, selected: str = "", former: bool = False
) -> dict[str, Any]:
    """With `former`, also offer non-members: all together, and each one who is on this page."""
    people = {"me": "Me"} | {member.email: member.name for member in others(context)}
    if former:
        people["former"] = "Former members"
        for issue in getattr(context.get("page"), "items", ()):
            person = issue.assignee
            if person and person.email != current_member().email and person.email not in roster():
                people[person.email or person.name] = f"{person.name} (not a member)"
    if selected not in ("", "none", *people):
        member = roster().get(selected)
        people[selected] = member.name if member else selected
    return {"choices": people.items(), "selected": selected}


@register.simple_tag(takes_context=True)
def others(context: template.Context) -> list[Member]:
    """Return the other members if the URL has ?people. Otherwise a script fetches them on use."""
    if "people" not in context["request"].GET:
        return []
    return [member for member in members() if member.email != current_member().email]


@register.simple_tag
def offered_labels(project: Overview, issue: Issue) -> list[str]:
    """Return the issue's labels and the project's most used ones."""
    common = sorted(project.labels, key=lambda label: -project.labels[label])[:LABELS_IN_MENU]
    return sorted({*issue.labels, *common}, key=str.casefold)


@register.filter
@cache
def glyph(value: str) -> str:
    """Show a status or a priority as its glyph alone."""
    html = '<i class="glyph {0}" role="img" aria-label="{1}" title="{1}"></i>'
    return format_html(html, value, NAMES[value])


@register.filter
@cache
def named(value: str) -> str:
    """Show a status or a priority as its glyph and its name."""
    return format_html('<i class="glyph {}"></i>{}', value, NAMES[value])


@register.filter
# Typed, so that text which is marked safe never answers for text which is not.
@lru_cache(maxsize=1024, typed=True)
def chip(label: str) -> str:
    return format_html('<span class="chip hue-{}">{}</span>', _hue(label), label)


@register.filter
def chips(labels: list[str]) -> str:
    return SafeString("".join(map(chip, labels)))


@register.filter
def name(person: Person | None) -> str:
    return today(person).name if person else ""


@register.filter
def avatar(person: Person | None) -> str:
    if not person:
        return SafeString('<span class="face nobody"></span>')
    return _face(today(person).name)


@lru_cache(maxsize=1024, typed=True)
def _face(name: str) -> str:
    initials = "".join(word[0] for word in name.split()[:2]).upper()
    html = '<span class="face hue-{0}" role="img" aria-label="{1}" title="{1}">{2}</span>'
    return format_html(html, _hue(name), name, initials)


@register.filter
def moment(when: datetime) -> str:
    """Show a date, which shell.js puts in the reader's format and, unless a bare day, zone."""
    if is_day(when):
        return format_html('<time datetime="{0}" data-day>{0}</time>', when.date().isoformat())
    return SafeString(f'<time datetime="{when.isoformat()}" data-relative>{when.date()}</time>')


@register.filter
def due(issue: Issue) -> str:
    if issue.due is None:
        return ""
    now = timezone.localdate()
    year = "" if issue.due.year == now.year else f" {issue.due.year}"
    day = f"{issue.due.day} {issue.due:%b}{year}"
    if issue.status not in OPEN:
        return format_html('<span class="due">Due {}</span>', day)
    # due.js judges it again, by the reader's own day.
    kind, words = ("due late", "Was due") if issue.due < now else ("due", "Due")
    html = '<span class="{}" data-due="{}">{} {}</span>'
    return format_html(html, kind, issue.due.isoformat(), words, day)


@register.filter
def in_sentence(change: FieldChange) -> str:
    """Describe a change as the rest of a sentence that starts with who made it."""
    field, old, new = change.field, change.old, change.new
    if field in ("status", "priority"):
        old, new = NAMES.get(old, old), NAMES.get(new, new)
    match field:
        case "deleted" | "restored":
            text = "{field} this issue"
        case "body":
            text = "edited the description"
        case "comment":
            text = "deleted a comment"
        case "checklist":
            text = "unticked <b>{old}</b>" if old else "ticked <b>{new}</b>"
        case "sub_issue":
            text = (
                "added the sub-issue <b>{new}</b>" if new else "removed the sub-issue <b>{old}</b>"
            )
        case _ if field in LinkKind.values:
            field = LinkKind(field).label.lower()
            text = (
                "noted that this {field} <b>{new}</b>"
                if new
                else "removed the link “{field} <b>{old}</b>”"
            )
        case "file":
            text = "attached <b>{new}</b>" if new else "removed the file <b>{old}</b>"
        case "assignee":
            text = "assigned <b>{new}</b>" if new else "unassigned <b>{old}</b>"
        case "labels" if new:
            text = "added <b>{new}</b> and removed <b>{old}</b>" if old else "added <b>{new}</b>"
        case "labels":
            text = "removed <b>{old}</b>" if old else "reordered the labels"
        case _ if old and new:
            text = "changed the {field} from <b>{old}</b> to <b>{new}</b>"
        case _:
            text = "set the {field} to <b>{new}</b>" if new else "removed the {field}"
    return format_html(text, field="due date" if field == "due" else field, old=old, new=new)


def _hue(text: str) -> int:
    return crc32(text.encode()) % HUES
