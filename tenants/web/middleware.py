"""Find a request's workspace, check that the caller belongs to it, and enter it for the request.

Inside a workspace, Django resolves and reverses against FREEHOLD["WORKSPACE_URLCONF"], mounted at
the workspace's address. So no view or template passes a slug around.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.core.handlers.exception import convert_exception_to_response
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.middleware.common import CommonMiddleware
from django.shortcuts import redirect
from django.utils import timezone
from django.views.generic.detail import SingleObjectMixin

from storage_backends import Document
from tenants.accounts import profile_of
from tenants.context import Scope, active_scope, outside_any_tenant
from tenants.errors import Refused
from tenants.web import budgets, bulkheads, fairness, handoff, ninja, public
from tenants.web.access import NotAuthenticated, find_membership, is_api
from tenants.web.addresses import Address, resolve
from tenants.web.failures import ANSWERED, CATALOG_DOWN, failure_response, wrong_method
from tenants.web.gates import check_entry, check_size
from tenants.web.hsts import HstsMiddleware, is_customers_domain
from tenants.web.permissions import rule_of
from tenants.web.urlconf import SITE_PREFIX, WorkspaceURLconf, urlconf_under, using

COMMON_MIDDLEWARE = "django.middleware.common.CommonMiddleware"

Enter = Callable[[], AbstractContextManager[None]]


class TenantMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        with_errors: Any = convert_exception_to_response(self._with_slash)
        self._on_domain = HstsMiddleware(with_errors)

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if active_scope():
            # A test may have entered a workspace. Its requests still have to find their own.
            with outside_any_tenant():
                return self(request)
        return self._on_domain(request) if is_customers_domain(request) else self._route(request)

    def process_view(self, request: HttpRequest, view: Any, *args: Any) -> HttpResponseBase | None:
        if settings.DEBUG:
            ninja.reraise_under_debug(view, ANSWERED)
        scope, method = active_scope(), str(request.method)
        if scope and not (scope.is_public and public.is_public(view, method)):
            try:
                rule_of(view, method).enforce(method)
            except Exception as error:
                return _answer(request, error)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponseBase | None:
        if active_scope() or isinstance(error, (Refused, *CATALOG_DOWN)):
            return _failure(request, error)
        return None

    def process_template_response(self, request: HttpRequest, response: Any) -> Any:
        """Name a document in the context of Django's generic views, which name only models."""
        context = getattr(response, "context_data", None) or {}
        view, shown = context.get("view"), context.get("object")
        is_generic = isinstance(view, SingleObjectMixin) and not view.context_object_name
        if is_generic and isinstance(shown, Document):
            context.setdefault(type(shown).__name__.lower(), shown)
        return response

    def _with_slash(self, request: HttpRequest) -> Any:
        """Make the redirect that CommonMiddleware would make too late for its HSTS to be set."""
        response = self._route(request)
        if response.status_code == 404 and COMMON_MIDDLEWARE in settings.MIDDLEWARE:
            return CommonMiddleware(self._route).process_response(request, response)
        return response

    def _route(self, request: HttpRequest) -> HttpResponseBase:
        address = resolve(request)
        try:
            if not address:
                return self._serve_site(request)
            with fairness.serving(address.value):
                return self._admit(request, address)
        except Exception as error:
            return _answer(request, error)

    def _serve_site(self, request: HttpRequest) -> HttpResponseBase:
        check_size(request)
        bulkheads.admit_to_site(request)
        if request.path_info == handoff.VOUCH_PATH:
            return handoff.vouch(request)
        return self.get_response(request)

    def _admit(self, request: HttpRequest, address: Address) -> HttpResponseBase:
        if request.path_info == address.prefix:
            return redirect(request.get_full_path(force_append_slash=True))
        path = vars(request)["workspace_path"] = request.path_info.removeprefix(address.prefix)
        if refusal := budgets.refuse_early(request, address.value):
            return refusal
        check_size(request)
        if not address.prefix and request.path_info == handoff.ARRIVAL_PATH:
            return handoff.arrive(request)
        if not address.prefix and request.path_info.startswith(f"/{SITE_PREFIX}"):
            return handoff.to_site(request, address)
        if public.is_wanted(request, path):
            tenant = public.admit(address)
            vars(request)["tenant_id"] = tenant.pk.hex
            return self._serve(request, address, Scope(tenant, None, request))
        try:
            membership = find_membership(request, address)
        except NotAuthenticated:
            if is_api(request):
                raise
            return _to_sign_in(request, address)
        vars(request)["tenant_id"] = membership.tenant_id.hex
        check_entry(request, membership)
        return self._serve(request, address, Scope(membership.tenant, membership, request))

    def _serve(self, request: HttpRequest, address: Address, scope: Scope) -> HttpResponseBase:
        caller = scope.membership
        zone = profile_of(caller.user).time_zone if caller and not is_api(request) else ""
        urlconf = vars(request)["urlconf"] = urlconf_under(f"{address.prefix}/"[1:])
        enter = partial(_inside, scope, urlconf, zone)
        with enter():
            respond = partial(self.get_response, request)
            if caller:
                response = budgets.serve(request, address.value, scope, respond)
            else:
                response = budgets.meter(request, scope, respond)
        if response.status_code == 404 and request.resolver_match is None and is_api(request):
            raise Http404
        if response.status_code == 405 and is_api(request):
            return wrong_method(response)
        if isinstance(response, StreamingHttpResponse):
            stream: Any = _enter_for_each_async if response.is_async else _enter_for_each
            response.streaming_content = stream(response.streaming_content, enter)
        return response


def _failure(request: HttpRequest, error: Exception) -> HttpResponseBase | None:
    scope = active_scope()
    return (public.answer if scope and scope.is_public else failure_response)(request, error)


def _answer(request: HttpRequest, error: Exception) -> HttpResponseBase:
    response = _failure(request, error)
    if response is None:
        raise error
    return response


def _to_sign_in(request: HttpRequest, address: Address) -> HttpResponseBase:
    if "HX-Request" in request.headers:
        # A redirect would put the login page where a fragment belongs.
        return HttpResponse(headers={"HX-Refresh": "true"})
    if address.prefix:
        return redirect_to_login(request.get_full_path())
    return handoff.depart(request, address)


@contextmanager
def _inside(scope: Scope, urlconf: WorkspaceURLconf, zone: str) -> Iterator[None]:
    with scope.enter(), using(urlconf), timezone.override(zone) if zone else nullcontext():
        yield


def _enter_for_each(chunks: Iterator[bytes], enter: Enter) -> Iterator[bytes]:
    """Enter the tenant only while a chunk is made, since the server reuses the thread between."""
    while True:
        with enter():
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk


async def _enter_for_each_async(chunks: AsyncIterator[bytes], enter: Enter) -> AsyncIterator[bytes]:
    while True:
        with enter():
            chunk = await anext(chunks, None)
        if chunk is None:
            return
        yield chunk
