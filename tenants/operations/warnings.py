"""Warn a workspace's owners as its quotas fill."""

from typing import Any

from django.dispatch import receiver

from tenants.background import tenant_task
from tenants.context import current_tenant, current_tier
from tenants.operations.models import Footprint
from tenants.quotas import declared, mark_reached
from tenants.signals import quota_filling
from tenants.web.links import workspace_url
from tenants.workspaces.mail import tell_owners


@receiver(quota_filling)
def warn_soon(**kwargs: Any) -> None:
    # A little later, since the caller has yet to add them.
    warn_owners.schedule(current_tenant(), 5)


@tenant_task
def warn_owners() -> None:
    """Mail the owners once as each quota gets nearly full, and once when it is full."""
    tenant = current_tenant()
    footprint, _ = Footprint.objects.get_or_create(tenant=tenant)
    for name, quota in declared().items():
        if not (limit := quota.limit()):
            continue
        used = quota.count()
        mark = mark_reached(used, limit)
        if mark > footprint.warned.get(name, 0):
            tell_owners(
                tenant,
                f"{used:,} of {limit:,} {name} used",
                f"The {current_tier().label} plan allows {limit:,} {name}, and {tenant.name} has "
                f"{used:,}. At the limit nothing is lost, but no more can be added. Remove some, "
                f"or change the plan.\n\n{workspace_url('workspace:usage')}\n",
            )
            footprint.warned[name] = mark
            footprint.save(update_fields=["warned"])
