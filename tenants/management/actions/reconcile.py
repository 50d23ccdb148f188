"""tenant reconcile."""

from typing import Any

from django.core.management.base import OutputWrapper

from storage_backends import Unavailable
from tenants.errors import Refused
from tenants.lifecycle.reconciliation import reconcile_route
from tenants.management.actions import Options, add_action
from tenants.models import Tenant


def add_actions(actions: Any) -> None:
    add_action(actions, "reconcile", reconcile, slug=False)


def reconcile(out: OutputWrapper, options: Options) -> None:
    """After restoring the catalog, bring each route up to date with its store."""
    left = []
    for tenant in Tenant.objects.filter(state=Tenant.State.ACTIVE).iterator():
        try:
            if reconcile_route(tenant):
                out.write(f"{tenant.slug}: its route was behind, and is now up to date.")
        except (Refused, Unavailable) as error:
            out.write(f"{tenant.slug}: {error}")
            left.append(tenant.slug)
    if left:
        raise Refused(f"These need your attention: {', '.join(left)}.")
    out.write("Every route agrees with its store.")
