"""The active tenant. Requests, tasks and commands all come in through `Scope.enter`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.http import HttpRequest

from storage_backends import NoTenant, Unavailable, calls
from storage_backends.store import Store, activate
from tenants.catalog import async_safe, entered_on
from tenants.models import Membership, Route, Tenant
from tenants.routes import CatalogRoutes, route_from
from tenants.signals import store_called
from tenants.tiers import Tier, get_tier

# What a query for a tenant must join, so that entering it needs no second statement.
WITH_ROUTE = ("route__source", "route__target")

_current: ContextVar["Scope | None"] = ContextVar("scope", default=None)
_upkeep_of: ContextVar[UUID | None] = ContextVar("upkeep_of", default=None)


class Payer(NamedTuple):
    """Whom a store call is charged to."""

    tenant_id: UUID
    # Both are empty for upkeep, which may touch several placements and is not the tenant's own use.
    placement_id: str = ""
    tier: str = ""

    def charge(self, call: calls.Call) -> None:
        payer = Payer(self.tenant_id) if calls.is_background() else self
        store_called.send(None, payer=payer, call=call)


class Scope:
    """The tenant, store and caller of one request or task. Give it a freshly read Tenant."""

    def __init__(
        self,
        tenant: Tenant,
        membership: Membership | None = None,
        request: HttpRequest | None = None,
    ) -> None:
        self.tenant = tenant
        self.membership = membership
        self.request = request
        self.connection = connections[DEFAULT_DB_ALIAS]
        try:
            route = route_from(tenant.route)
        except Route.DoesNotExist:
            raise Unavailable("This workspace's storage is still being prepared.") from None
        self.store = Store(tenant.pk.hex, CatalogRoutes(tenant.pk), route)
        self.payer = Payer(tenant.pk, route.source.id, tenant.route.source.tier)

    @property
    def is_public(self) -> bool:
        """Whether this is a request to a public view, whose caller may be anyone."""
        return self.request is not None and self.membership is None

    @contextmanager
    def enter(self) -> Iterator[Tenant]:
        with _switch_to(self):
            yield self.tenant


@async_safe
def enter(tenant: Tenant | UUID | str) -> AbstractContextManager[Tenant]:
    """Make a tenant, given as itself or by id, the active one for a `with` block."""
    pk = tenant.pk if isinstance(tenant, Tenant) else tenant
    return Scope(Tenant.objects.select_related(*WITH_ROUTE).get(pk=pk)).enter()


@contextmanager
def upkeep(tenant_id: UUID) -> Iterator[None]:
    """Charge this block's store calls to a tenant, apart from its own use: a move, say."""
    token = _upkeep_of.set(tenant_id)
    try:
        with calls.charge_to(Payer(tenant_id).charge):
            yield
    finally:
        _upkeep_of.reset(token)


def is_upkeep() -> bool:
    return _upkeep_of.get() is not None


def outside_any_tenant() -> AbstractContextManager[None]:
    return _switch_to(None)


def active_scope() -> Scope | None:
    return _current.get()


def current_scope() -> Scope:
    if (scope := _current.get()) is None:
        raise NoTenant
    return scope


def current_tenant() -> Tenant:
    return current_scope().tenant


def current_tier() -> Tier:
    return get_tier(current_tenant().route.source.tier)


@contextmanager
def _switch_to(scope: Scope | None) -> Iterator[None]:
    token = _current.set(scope)
    connection_token = entered_on.set(scope.connection if scope else entered_on.get())
    # Inside upkeep(), entering the same tenant is still charged as upkeep.
    payer = scope.payer if scope else None
    if scope and _upkeep_of.get() == scope.tenant.pk:
        payer = Payer(scope.tenant.pk)
    try:
        with (
            calls.charge_to(payer.charge if payer else None),
            activate(scope.store if scope else None),
        ):
            yield
    finally:
        entered_on.reset(connection_token)
        _current.reset(token)
