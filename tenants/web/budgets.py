"""Each tenant's budget of requests, and what a caller gets past it."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from django.core.exceptions import BadRequest, SuspiciousOperation
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string

from tenants.context import Payer, Scope
from tenants.models import Tenant
from tenants.ratelimits import RateLimit
from tenants.signals import request_answered, work_started
from tenants.tiers import Tier, get_tier
from tenants.web.access import is_api

# Callers whose refusal this process remembers.
REMEMBERED = 10_000


class _Refusal(NamedTuple):
    until: float
    payer: Payer
    tier: Tier


_refused: dict[int, _Refusal] = {}


def refuse_early(request: HttpRequest, slug: str) -> HttpResponseBase | None:
    """Answer 429 from memory to a caller who was told to wait and has not.

    Callers are told apart by credential, so that an outsider learns nothing of a workspace from it.
    """
    refusal = _refused.get(_caller(request, slug))
    if refusal is None or refusal.until <= time.monotonic():
        return None
    return _refuse(request, refusal)


def serve(
    request: HttpRequest, slug: str, scope: Scope, respond: Callable[[], HttpResponseBase]
) -> HttpResponseBase:
    """Call `respond` and meter it, or answer 429. Only members reach here to spend the budget."""
    started, tenant = time.monotonic(), scope.tenant
    if not tenant.unlimited and (wait := _spend(tenant, tier := get_tier(scope.payer.tier))):
        if len(_refused) >= REMEMBERED:
            _refused.clear()
        refusal = _refused[_caller(request, slug)] = _Refusal(started + wait, scope.payer, tier)
        return _refuse(request, refusal)
    with ExitStack() as stack:
        work_started.send(None, tenant_id=tenant.pk, name="request", request=request, stack=stack)
        response = respond()
        status, took = response.status_code, time.monotonic() - started
        request_answered.send(None, payer=scope.payer, request=request, status=status, seconds=took)
    return response


def _spend(tenant: Tenant, tier: Tier) -> float:
    """Count a request and return 0, or return the seconds until the budget has room for it."""
    if tier.request_rate is None:
        return 0
    seconds = max(1, round(tier.request_burst / tier.request_rate))
    return RateLimit("budget", tier.request_burst, seconds).hit(tenant.pk.hex)


def _caller(request: HttpRequest, slug: str) -> int:
    return hash((slug, request.META.get("HTTP_AUTHORIZATION"), request.META.get("HTTP_COOKIE")))


def _refuse(request: HttpRequest, refusal: _Refusal) -> HttpResponse:
    until, payer, tier = refusal
    request_answered.send(None, payer=payer, request=request, status=429, seconds=0)
    wait = max(1, math.ceil(until - time.monotonic()))
    detail = (
        f"This workspace is sending more than the {tier.request_rate:,g} requests a second that "
        f"the {tier.label} plan allows. Try again in {wait} second{pluralize(wait)}."
    )
    headers = {"Retry-After": str(wait), "Cache-Control": "no-store"}
    if is_api(request) or "HX-Request" in request.headers:
        return JsonResponse({"detail": detail}, status=429, headers=headers)
    return HttpResponse(_page(request, detail), status=429, headers=headers)


def _page(request: HttpRequest, detail: str) -> str:
    """Offer the form again, under the CSRF token it came with, and with no catalog statement."""
    fields, had_files = [], False
    with suppress(BadRequest, SuspiciousOperation, MultiPartParserError):
        fields = [
            {
                "name": name,
                "value": value,
                "label": name.replace("_", " "),
                "shown": _is_prose(value),
            }
            for name, values in request.POST.lists()
            for value in values
        ]
        had_files = bool(request.FILES)
    context = {"detail": detail, "fields": fields, "had_files": had_files}
    return render_to_string(
        ["tenants/gates/over_budget.html", "tenants/too_many_requests.html"], context
    )


def _is_prose(value: str) -> bool:
    """Tell prose, which a person would hate to lose, from tokens and choices."""
    return len(value.split()) > 1
