"""What templates need to know of the active workspace."""

from typing import Any

from django import template

from tenants.context import active_scope
from tenants.models import Tenant
from tenants.people import Member
from tenants.web import links

register = template.Library()
register.simple_tag(links.site_url)


@register.simple_tag
def workspace_url(name: str | None = None, *args: Any, tenant: Tenant | None = None) -> str:
    return links.for_page(links.workspace_url(name, *args, tenant=tenant))


@register.simple_tag
def current_workspace() -> Tenant | None:
    """Return None in a public view too, so that a shared layout shows visitors nothing of it."""
    scope = active_scope()
    return scope.tenant if scope and not scope.is_public else None


@register.simple_tag
def current_member() -> Member | None:
    scope = active_scope()
    return Member.of(scope.membership) if scope and scope.membership else None
