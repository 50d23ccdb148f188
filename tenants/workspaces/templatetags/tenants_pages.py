"""What the workspace pages need: menus, icons, and a move in words."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from django import template
from django.contrib.staticfiles import finders
from django.forms import BoundField
from django.http import HttpRequest
from django.template.loader_tags import BLOCK_CONTEXT_KEY
from django.urls import NoReverseMatch, get_script_prefix, resolve, reverse
from django.utils.safestring import SafeString, mark_safe

from tenants.accounts import profile_of
from tenants.context import active_scope
from tenants.models import Move, Tenant
from tenants.moves import wording
from tenants.people import current_member
from tenants.web.addresses import is_enabled
from tenants.web.links import site_url
from tenants.web.permissions import rule_of
from tenants.workspaces.accounts import account_pages

register = template.Library()
register.simple_tag(account_pages, name="accounts")
for _filter in (wording.journey, wording.status, wording.obstacle, wording.duration):
    register.filter(_filter)

# The URL name, label and icon of each settings page.
PAGES = [
    ("general", "General", "building"),
    ("members", "Members", "users"),
    ("plan", "Plan", "credit-card"),
    ("usage", "Usage", "chart-bar"),
    ("tokens", "API tokens", "key"),
    ("valet_keys", "Direct access", "plug"),
    ("domain", "Domain", "world"),
    ("audit", "Audit log", "history"),
    ("backups", "Backups", "copy"),
    ("export", "Export", "download"),
    ("delete", "Delete", "trash"),
]


@register.simple_tag
def settings_pages(request: HttpRequest) -> list[dict[str, Any]]:
    """Return a link to each installed settings page whose rule admits the member."""
    role, links = current_member().role, []
    for name, label, icon in PAGES:
        try:
            url = reverse(f"workspace:{name}")
        except NoReverseMatch:
            continue
        view = resolve("/" + url.removeprefix(get_script_prefix())).func
        if role >= rule_of(view).read and (name != "domain" or is_enabled("domain")):
            current = request.path == url if name == "general" else request.path.startswith(url)
            links.append({"url": url, "label": label, "icon": icon, "current": current})
    return links


@register.simple_tag
def console_url(user: Any) -> str:
    """Return the console's address for an operator, in a project that has one, or else ""."""
    with suppress(NoReverseMatch):
        if getattr(user, "is_staff", False) and user.has_perm("tenants.view_console"):
            return site_url("console:index")
    return ""


@register.simple_tag
def time_zone_of(user: Any) -> str:
    scope = active_scope()
    # The membership's user came with its profile, which saves a catalog statement.
    return profile_of(scope.membership.user if scope and scope.membership else user).time_zone


@register.simple_tag
def move_of(tenant: Tenant) -> Move | None:
    """Return the move under way. An export also gives the route a target."""
    has_target = hasattr(tenant, "route") and tenant.route.target_id
    return tenant.moves.filter(ended=None).first() if has_target else None


@register.filter
def hidden_initial(field: BoundField) -> SafeString:
    """Render what `show_hidden_initial` asks for, which django-bootstrap5 leaves out."""
    return field.as_hidden(only_initial=True)


@register.simple_tag(takes_context=True)
def repeat_block(context: template.Context, name: str) -> SafeString:
    """Render a block again, so that a page's title is also its heading."""
    return SafeString(context.render_context[BLOCK_CONTEXT_KEY].get_block(name).render(context))


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    """Inline the SVG that some app keeps as the static file vendor/icons/NAME.svg."""
    path = finders.find(f"vendor/icons/{name}.svg")
    if not isinstance(path, str):
        raise LookupError(f"No app has the static file vendor/icons/{name}.svg.")
    svg = " ".join(Path(path).read_text().split())
    return mark_safe(svg.replace("<svg", '<svg aria-hidden="true"', 1))
