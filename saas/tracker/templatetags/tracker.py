"""The tracker's template tags. Those that return HTML take it from markup.py, already escaped."""

from collections.abc import Iterable
from functools import cache
from html import escape
from typing import Any, NamedTuple

from django import template
from django.http import HttpRequest
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

from saas.tracker import history, markup, values
from saas.tracker.documents import Event, Issue, Project, random_id
from saas.tracker.links import project_path
from saas.tracker.values import Person, Priority, Status
from storage_backends import Page
from tenants import Member, Role, current_member, members
from tenants.web.links import workspace_root

register = template.Library()
register.filter(history.mark)
register.simple_tag(random_id)
register.simple_tag(workspace_root)

LABELS_IN_MENU = 40
CHOICES: dict[str, list[Any]] = {
    "status": Status.choices,
    "priority": Priority.choices,
    "state": [("open", "Open"), ("closed", "Closed"), ("all", "Any status"), *Status.choices],
    "sort": [
        ("newest", "Newest"),
        ("number", "Oldest"),
        ("updated", "Last updated"),
        ("priority", "Priority"),
        ("due", "Due soonest"),
    ],
}


class Reader(NamedTuple):
    email: str
    can_write: bool
    is_admin: bool


@register.simple_tag
def reader() -> Reader:
    member = current_member()
    return Reader(member.email, member.role >= Role.MEMBER, member.role >= Role.ADMIN)


@register.simple_tag
def project_root(project: Project) -> str:
    return workspace_root() + project_path(project.key)


@register.simple_tag
def limit(name: str) -> str:
    return str(getattr(values, name))


@register.simple_tag
def issue_rows(issues: Iterable[Issue], selectable: bool = False) -> SafeString:
    return mark_safe(markup.rows(issues, selectable))


@register.simple_tag
def issue_cards(issues: Iterable[Issue], movable: bool) -> SafeString:
    return mark_safe(markup.cards(issues, movable))


@register.simple_tag
def pager(request: HttpRequest, page: Page[Any]) -> SafeString:
    query = {name: str(value) for name, value in request.GET.items()}
    return mark_safe(markup.pager(request.path, query, page.next))


@register.simple_tag
def options(kind: str, selected: str = "") -> SafeString:
    return mark_safe(markup.options(CHOICES[kind], selected))


@register.simple_tag
def label_options(project: Project | str, selected: str = "") -> SafeString:
    labels = {*getattr(project, "labels", ()), selected} - {""}
    ordered = sorted(labels, key=str.casefold)
    return mark_safe(markup.options(zip(ordered, ordered, strict=True), selected))


@register.simple_tag(takes_context=True)
def people_options(context: template.Context, selected: str = "") -> SafeString:
    """Offer the members. A script fetches them when wanted; without one, a link adds ?people."""
    choices = {"me": "Me"} | {member.email: member.name for member in others(context)}
    if selected not in ("", "none"):
        choices.setdefault(selected, selected)
    return mark_safe(markup.options(choices.items(), selected))


@register.simple_tag(takes_context=True)
def others(context: template.Context) -> list[Member]:
    if "people" not in context["request"].GET:
        return []
    return [member for member in members() if member.email != current_member().email]


@register.simple_tag
def choice_buttons(kind: str) -> SafeString:
    return _choice_buttons(kind)


@cache
def _choice_buttons(kind: str) -> SafeString:
    return mark_safe(
        "".join(
            f'<button class="dropdown-item" name="{kind}" value="{value}">{named(value)}</button>'
            for value, _ in CHOICES[kind]
        )
    )


@register.simple_tag
def label_ticks(project: Project, issue: Issue) -> SafeString:
    common = sorted(project.labels, key=lambda label: -project.labels[label])[:LABELS_IN_MENU]
    had = (f'<input type="hidden" name="had_label" value="{escape(x)}">' for x in issue.labels)
    ticks = (
        f'<label class="dropdown-item"><input type="checkbox" class="form-check-input" '
        f'name="label" value="{escape(label)}"{" checked" if label in issue.labels else ""}>'
        f"{markup.chip(label)}</label>"
        for label in sorted({*issue.labels, *common}, key=str.casefold)
    )
    return mark_safe("".join([*had, *ticks]))


@register.filter
def named(value: str) -> SafeString:
    """Show a status or a priority as its glyph and its name."""
    return mark_safe(f'<i class="glyph {value}"></i>{markup.NAMES[value]}')


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"


@register.filter
def chips(labels: list[str]) -> SafeString:
    return mark_safe("".join(map(markup.chip, labels)))


@register.filter
def avatar(person: Person | None) -> SafeString:
    return mark_safe(markup.avatar(person))


@register.filter
def moment(when: Any) -> SafeString:
    return mark_safe(markup.moment(when))


@register.filter
def due(issue: Issue) -> SafeString:
    return mark_safe(markup.due(issue, timezone.localdate()))


@register.filter
def deeds(event: Event) -> SafeString:
    return mark_safe(", ".join(map(markup.deed, event.changes)))
