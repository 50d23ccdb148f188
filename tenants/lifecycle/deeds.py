"""Keep the stores' records of each tenant: its deed, and the labels of its placements."""

from collections.abc import Callable

from storage_backends import Unavailable
from storage_backends.moves import deeds
from storage_backends.slots import Deed
from tenants.background import for_each_tenant, periodic, upkeep_task
from tenants.context import current_tenant
from tenants.models import Placement, Route, Tenant
from tenants.provisioning.engines import engine_of
from tenants.provisioning.roster import enrol
from tenants.routes import CatalogRoutes

AT_ONCE = 500


def deed_of(tenant: Tenant) -> Deed:
    """Return the deed as the catalog has it now."""
    row = Tenant.objects.get(pk=tenant.pk)
    return Deed(
        tenant=row.pk.hex,
        slug=row.slug,
        name=row.name,
        restoring=row.state == Tenant.State.RESTORING,
        delete_after=row.delete_after,
    )


def amend(tenant: Tenant, change: Callable[[Deed], Deed]) -> Deed | None:
    """Change the deed in the store, before the catalog. None means that the tenant was erased.

    Where no store can be asked, for want of a route or of the customer's key, the catalog's own
    word is returned, changed. Raises Unavailable.
    """
    ours = deed_of(tenant)
    try:
        if Route.objects.filter(pk=tenant.pk).exists():
            return deeds.amend(CatalogRoutes(tenant.pk), lambda deed: change(deed or ours))
    except Unavailable as error:
        if not is_locked_out(tenant, error):
            raise
    return change(ours)


def is_locked_out(tenant: Tenant, error: Unavailable) -> bool:
    """Say whether an error means that the customer has revoked the key to the tenant's storage."""
    route = Route.objects.filter(pk=tenant.pk).exclude(source__key_uri="").first()
    return route is not None and engine_of(route.source).is_key_revoked(error)


@upkeep_task
def record_tenant(tenant: Tenant) -> None:
    """Write what the stores lack, and bring the name and the labels up to date."""
    if route := Route.objects.filter(pk=tenant.pk).first():
        name = deed_of(tenant).name
        if amend(tenant, lambda deed: deed.but(name=name)):
            for placement in filter(None, (route.source, route.target)):
                enrol(placement)
            Placement.objects.filter(pk=route.source_id).update(recorded=True)


@periodic(10)
def record_new_placements() -> None:
    """Placements of format 1 gain their records here, whether or not their tenants are open."""
    lacking = Placement.objects.filter(recorded=False).values("pk")
    tenants = Tenant.objects.filter(route__source__in=lacking)
    for tenant in tenants.exclude(pk__in=record_tenant.busy_tenants())[:AT_ONCE]:
        record_tenant.schedule(tenant, 0)


@for_each_tenant(24 * 3600)
def refresh_records() -> None:
    record_tenant(current_tenant())
