"""Open a workspace from the site, and change its general settings."""

import secrets
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.text import slugify

from storage_backends import Unavailable
from tenants.accounts import profile_of
from tenants.errors import Refused
from tenants.lifecycle.creation import prepare, prepare_tenant, register_tenant
from tenants.lifecycle.deeds import record_tenant
from tenants.models import Membership, Tenant
from tenants.provisioning import is_instant
from tenants.ratelimits import RateLimit
from tenants.workspaces.audit import record

NEW_WORKSPACES = RateLimit("new workspaces", 10, 24 * 3600)


def open_workspace(user: Any, name: str, slug: str = "") -> Tenant:
    """Return a new tenant, which is left preparing if it needs Azure. Raises Refused."""
    NEW_WORKSPACES.spend(str(user.pk))
    tenant = register_tenant(slug or free_slug(name), owner=user, name=name, by_owner=True)
    with suppress(Unavailable):
        if is_instant(tenant.placements.get()) and prepare_tenant(tenant):
            return tenant
    prepare.schedule(tenant, 0)
    return tenant


def free_slug(name: str) -> str:
    stem = slugify(name.replace("_", " "))[:32].strip("-") or "workspace"
    candidate = Tenant(slug=stem, name=stem)
    try:
        candidate.full_clean()
    except ValidationError:
        return f"{stem}-{secrets.token_hex(3)}"
    return stem


def rename(name: str, *, by: Membership) -> None:
    """Change the name alone. The slug stays, so every link keeps working."""
    if Tenant.objects.filter(pk=by.tenant_id).exclude(name=name).update(name=name):
        record_tenant.enqueue(by.tenant)
        summary = f"Renamed the workspace from “{by.tenant.name}” to “{name}”"
        record(by.tenant, "workspace.renamed", summary, by=by.user)


def require_second_factor(required: bool, *, by: Membership) -> None:
    if required and not profile_of(by.user).has_second_factor:
        raise Refused("Turn on two-factor login for your own account first.")
    unchanged = Tenant.objects.filter(pk=by.tenant_id, requires_second_factor=not required)
    if unchanged.update(requires_second_factor=required):
        summary = f"Made two-factor login {'required' if required else 'optional'}"
        record(by.tenant, "workspace.second_factor", summary, by=by.user)
