"""A workspace that a person opens for themselves, in a request that must not wait for Azure."""

import secrets
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.text import slugify

from storage_backends import Unavailable
from tenants.lifecycle.creation import prepare, prepare_tenant, register_tenant
from tenants.models import Tenant
from tenants.provisioning import is_instant
from tenants.ratelimits import RateLimit

NEW_WORKSPACES = RateLimit("new workspaces", 10, 24 * 3600)


def open_workspace(user: Any, name: str, slug: str = "") -> Tenant:
    """Return a new tenant, which may still be preparing. Raises Refused, saying why."""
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
