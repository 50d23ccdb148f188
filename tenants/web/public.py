"""Views that serve people who are not members, such as a link to pay an invoice."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from asgiref.sync import iscoroutinefunction
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import Resolver404, get_resolver
from pydantic import PositiveInt

from storage_backends import Unavailable
from tenants.conf import Core, Section
from tenants.context import WITH_ROUTE, outside_any_tenant
from tenants.errors import QuotaExceeded
from tenants.models import Tenant
from tenants.ratelimits import RateLimit
from tenants.web import ninja
from tenants.web.access import check_plausible
from tenants.web.addresses import Address
from tenants.web.failures import failure_response
from tenants.web.permissions import declared_on, layers_of
from tenants.web.urlconf import using

View = TypeVar("View", bound=Callable[..., Any])

# Until a project has a public view, no request pays for resolving its URL twice.
_any_declared = False


class PublicSettings(Section):
    # Requests a minute that all of a workspace's public views share, apart from its own budget.
    public_requests: PositiveInt = 300


def public(view: View) -> View:
    """Open a view, a handler method, a view class or a ninja operation to anyone.

    It runs inside its workspace with no member, whoever calls. The original stays closed, and so
    does a subclass.
    """
    global _any_declared
    _any_declared = True
    if ninja.operation_made_from(view):
        raise ImproperlyConfigured(
            f"Put @public directly above `def {view.__name__}`, below ninja's decorator."
        )

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await view(*args, **kwargs)

    opened: Any
    if isinstance(view, type):
        names = {name: getattr(view, name) for name in ("__module__", "__qualname__", "__doc__")}
        opened = type(view.__name__, (view,), names)
    elif iscoroutinefunction(view):
        opened = wraps(view)(coroutine)
    else:
        opened = wraps(view)(lambda *args, **kwargs: view(*args, **kwargs))
    opened.workspace_public = True
    return opened  # type: ignore[no-any-return]


def is_public(view: Any, method: str) -> bool:
    """Say whether a view is open to anyone. Any `requires` on it keeps it for members."""
    layers = layers_of(view, method)
    marked = any("workspace_public" in getattr(layer, "__dict__", ()) for layer in layers)
    return marked and not declared_on(layers)


def is_wanted(request: HttpRequest, path: str) -> bool:
    """Say whether a path inside a workspace leads to a public view."""
    resolver = get_resolver(Core.get().workspace_urlconf)
    # This also imports the views before any tenant is entered, so that no `queryset` binds to one.
    if not (resolver.url_patterns and _any_declared):
        return False
    try:
        return is_public(resolver.resolve(path).func, str(request.method))
    except Resolver404:
        return False


def admit(address: Address) -> Tenant:
    """Spend one of the visitors' requests. Raises Http404 for a closed or unknown workspace."""
    check_plausible(address)
    is_open = {"state": Tenant.State.ACTIVE, "suspended": False, "delete_after": None}
    found = Tenant.objects.select_related(*WITH_ROUTE).filter(**is_open)
    tenant = get_object_or_404(found, **{address.field: address.value})
    RateLimit("visits", PublicSettings.get().public_requests, 60).spend(tenant.pk.hex)
    return tenant


def answer(request: HttpRequest, error: Exception) -> HttpResponseBase | None:
    """Answer an error as the site would, saying nothing of the workspace's plan or storage."""
    if isinstance(error, QuotaExceeded):
        error = QuotaExceeded("This cannot be accepted at the moment.")
    elif isinstance(error, Unavailable):
        error = Unavailable("This is unavailable for a moment. Try again.")
    with outside_any_tenant(), using(None):
        return failure_response(request, error)
