"""A tenant's own settings."""

from tenants.accounts import profile_of
from tenants.errors import Refused
from tenants.models import Membership, Tenant
from tenants.workspaces.audit import record


def rename(name: str, *, by: Membership) -> None:
    """Change the name alone. The address stays, so every link keeps working."""
    if Tenant.objects.filter(pk=by.tenant_id).exclude(name=name).update(name=name):
        summary = f"Renamed the workspace from “{by.tenant.name}” to “{name}”"
        record(by.tenant, "workspace.renamed", summary, by=by.user)


def require_second_factor(required: bool, *, by: Membership) -> None:
    if required and not profile_of(by.user).has_second_factor:
        raise Refused("Turn on two-factor login for your own account first.")
    unchanged = Tenant.objects.filter(pk=by.tenant_id, requires_second_factor=not required)
    if unchanged.update(requires_second_factor=required):
        summary = f"Made two-factor login {'required' if required else 'optional'}"
        record(by.tenant, "workspace.second_factor", summary, by=by.user)
