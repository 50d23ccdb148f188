"""Bring routes up to date with the stores, after the catalog is restored from a backup."""

from functools import partial

from storage_backends.concurrency import in_parallel
from storage_backends.errors import PlacementGone
from storage_backends.retry import with_retries
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import SLOTS, Mode, Slot
from tenants.errors import Refused
from tenants.lifecycle.suspension import suspend
from tenants.models import Tenant
from tenants.routes import CatalogRoutes


def reconcile_route(tenant: Tenant) -> bool:
    """Advance a route that its slots have passed, and say whether that was needed.

    Raises Refused, having suspended the tenant, if its data has left for a placement that the
    catalog does not know: it would otherwise be shown the old copy.
    """
    routes = CatalogRoutes(tenant.pk)
    route = routes.read()
    reads = [partial(with_retries, Slot(route.source, number).state) for number in SLOTS]
    try:
        states = in_parallel(reads, when=route.source.remote)
    except PlacementGone:
        states = []
    term = max((state.term for state in states), default=0)
    modes = {state.mode for state in states}
    if modes == {Mode.OPEN}:
        # A term past all that were used, which also ends any move that the backup caught.
        return term > route.term and routes.swap(route, ResolvedRoute(term + 1, route.source))
    if route.target and term == route.term and Mode.RETIRED not in modes:
        # The backup caught the very move that froze these slots, and its job will finish it.
        return False
    if not tenant.suspended:
        suspend(tenant, "Its storage is being checked after a restore.")
    raise Refused("It moved or was deleted after this backup was taken, and is now suspended.")
