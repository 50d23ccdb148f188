"""What templates need to know of the active workspace, and icons."""

from functools import cache
from pathlib import Path
from typing import Any

from django import template
from django.contrib.staticfiles import finders
from django.http import HttpRequest
from django.template.loader_tags import BLOCK_CONTEXT_KEY
from django.utils.safestring import SafeString, mark_safe

from tenants.context import active_scope
from tenants.models import Tenant
from tenants.pages.navigation import settings_pages
from tenants.people import Member
from tenants.web import links
from tenants.workspaces.accounts import accounts, profile_of

register = template.Library()
register.simple_tag(accounts)
register.simple_tag(settings_pages)


@register.simple_tag
def site_url(name: str, *args: Any) -> str:
    return links.site_url(name, *args)


@register.simple_tag
def workspace_url(name: str | None = None, *args: Any, tenant: Tenant | None = None) -> str:
    return links.for_page(links.workspace_url(name, *args, tenant=tenant))


@register.simple_tag
def current_workspace() -> Tenant | None:
    scope = active_scope()
    return scope.tenant if scope else None


@register.simple_tag
def current_member() -> Member | None:
    scope = active_scope()
    return Member.of(scope.membership) if scope and scope.membership else None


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
        "account": links.site_url(accounts().account_url),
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
