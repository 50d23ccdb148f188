"""What the workspace pages need: menus, icons, and a move in words."""

from functools import cache
from pathlib import Path

from django import template
from django.contrib.staticfiles import finders
from django.http import HttpRequest
from django.template.loader_tags import BLOCK_CONTEXT_KEY
from django.utils.safestring import SafeString, mark_safe

from tenants.accounts import profile_of
from tenants.context import active_scope
from tenants.moves import wording
from tenants.web import links
from tenants.workspaces.accounts import account_pages
from tenants.workspaces.pages.navigation import settings_pages

register = template.Library()
register.simple_tag(account_pages, name="accounts")
register.simple_tag(settings_pages)
for _filter in (wording.journey, wording.status, wording.obstacle, wording.duration):
    register.filter(_filter)


@register.simple_tag
def account_menu(request: HttpRequest) -> dict[str, str] | None:
    """Worked out here because every page has it, and lookups in a template are slow."""
    if not (request and request.user.is_authenticated):
        return None
    scope = active_scope()
    # The membership's user came with its profile.
    user = scope.membership.user if scope and scope.membership else request.user
    menu = {
        "name": str(request.user),
        "time_zone": profile_of(user).time_zone,
        "workspaces": links.site_url("tenants:workspaces"),
        "account": links.site_url(account_pages().account_url),
        "sign_out": links.site_url("tenants:sign_out"),
    }
    if scope:
        menu["settings"] = links.workspace_root() + links.path_in_workspace("workspace:general")
    return menu


@register.simple_tag(takes_context=True)
def repeat_block(context: template.Context, name: str) -> SafeString:
    """Render a block again, so that a page's title is also its heading."""
    return SafeString(context.render_context[BLOCK_CONTEXT_KEY].get_block(name).render(context))


@register.simple_tag
def icon(name: str) -> SafeString:
    """Inline the SVG that some app keeps as the static file vendor/icons/NAME.svg."""
    return _icon(name)


@cache
def _icon(name: str) -> SafeString:
    path = finders.find(f"vendor/icons/{name}.svg")
    if not isinstance(path, str):
        raise LookupError(f"No app has the static file vendor/icons/{name}.svg.")
    svg = " ".join(Path(path).read_text().split())
    return mark_safe(svg.replace("<svg", '<svg aria-hidden="true"', 1))
