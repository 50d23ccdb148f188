"""The catalog's side of a tenant's route."""

from uuid import UUID

from django.db import OperationalError

from storage_backends import Unavailable
from storage_backends.routes import ResolvedRoute
from tenants import models
from tenants.catalog import async_safe
from tenants.indexes import CatalogIndexes
from tenants.stores import connect


class CatalogRoutes:
    """Reads need autocommit: a transaction's snapshot could hide a newer route."""

    def __init__(self, tenant_id: UUID) -> None:
        self._tenant_id = tenant_id

    @async_safe
    def read(self) -> ResolvedRoute:
        rows = models.Route.objects.select_related("source", "target")
        try:
            return route_from(rows.get(pk=self._tenant_id))
        except models.Route.DoesNotExist:
            raise Unavailable("This workspace has no storage.") from None
        except OperationalError as error:
            raise Unavailable("The catalog is out of reach.") from error

    @async_safe
    def swap(self, old: ResolvedRoute, new: ResolvedRoute) -> bool:
        unchanged = models.Route.objects.filter(
            pk=self._tenant_id, term=old.term, handing_over=old.handing_over
        )
        return bool(
            unchanged.update(
                term=new.term,
                source=new.source.id,
                target=new.target.id if new.target else None,
                handing_over=new.handing_over,
                write_delay=new.write_delay,
                write_delay_until=new.write_delay_until,
            )
        )


def route_from(row: models.Route) -> ResolvedRoute:
    return ResolvedRoute(
        row.term,
        connect(row.source),
        connect(row.target) if row.target else None,
        row.handing_over,
        row.write_delay,
        row.write_delay_until,
        CatalogIndexes(row.pk, row.indexes),
    )
