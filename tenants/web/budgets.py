"""Each tenant's budget of requests, and what a caller gets past it."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

from django.core.exceptions import BadRequest, SuspiciousOperation
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string
from pydantic import Field

from storage_backends import calls, retry
from storage_backends.concurrency import setting
from tenants.conf import Section
from tenants.context import Payer, Scope
from tenants.ratelimits import RateLimit
from tenants.sandbox import under_test
from tenants.signals import request_answered, work_started
from tenants.tiers import Tier, get_tier
from tenants.web import bulkheads, fairness
from tenants.web.access import is_api

# Callers whose refusal this process remembers.
REMEMBERED = 10_000
# The images that a workspace's pages may load at once, apart from its budget.
IMAGE_BURST = 300
# The seconds of CPU, and of the clock, that count as one request.
CPU_A_REQUEST, SECONDS_A_REQUEST = 0.025, 0.5


class BudgetSettings(Section):
    # Off in tests, whose results must not depend on the machine's speed.
    charge_costs: bool = Field(default_factory=lambda: not under_test())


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
    _bill(request, refusal.tier)
    return _refuse(request, refusal)


def serve(
    request: HttpRequest, slug: str, scope: Scope, respond: Callable[[], HttpResponseBase]
) -> HttpResponseBase:
    """Call `respond` and meter it, or answer 429. Only members reach here to spend the budget."""
    tenant = scope.tenant
    if tenant.unlimited or not (tier := get_tier(scope.payer.tier)).request_rate:
        return meter(request, scope, respond)
    _bill(request, tier)
    seconds = max(1, round(tier.request_burst / tier.request_rate))
    budget = RateLimit("budget", tier.request_burst, seconds)
    # One page may show more images than a burst holds, so they have an allowance of their own.
    images = RateLimit("images", IMAGE_BURST, max(1, round(IMAGE_BURST / tier.request_rate)))
    if _wants_image(request) and not images.hit(tenant.pk.hex):
        response = meter(request, scope, partial(_charged, scope, tier, images, respond))
        if response.status_code == 200 and not response.get("Content-Type", "").startswith(
            "image/"
        ):
            # Any caller can send that header. One who gets data with it forfeits the allowance.
            images.charge(tenant.pk.hex, IMAGE_BURST)
        return response
    if wait := budget.hit(tenant.pk.hex):
        if len(_refused) >= REMEMBERED:
            _refused.clear()
        refusal = _Refusal(time.monotonic() + wait, scope.payer, tier)
        _refused[_caller(request, slug)] = refusal
        return _refuse(request, refusal)
    return meter(request, scope, partial(_charged, scope, tier, budget, respond))


def meter(
    request: HttpRequest, scope: Scope, respond: Callable[[], HttpResponseBase]
) -> HttpResponseBase:
    """Call `respond` within the tenant's share of the threads, and report what it took."""
    started, tenant = time.monotonic(), scope.tenant
    try:
        bulkheads.admit(request, scope)
    except bulkheads.Overloaded as error:
        request_answered.send(
            None, payer=scope.payer, request=request, status=error.status, seconds=0
        )
        raise
    # A move competes for throughput, and must fail no request.
    timeout = retry.TIMEOUT if tenant.route.target_id else retry.WEB_THROTTLE_TIMEOUT
    with ExitStack() as stack, setting(retry.throttle_timeout, timeout):
        work_started.send(None, tenant_id=tenant.pk, name="request", request=request, stack=stack)
        response = respond()
        status, took = response.status_code, time.monotonic() - started
        request_answered.send(None, payer=scope.payer, request=request, status=status, seconds=took)
    return response


def _charged(
    scope: Scope, tier: Tier, budget: RateLimit, respond: Callable[[], HttpResponseBase]
) -> HttpResponseBase:
    """Call `respond`, and count a costly request as several."""
    assert tier.request_rate
    assert scope.request
    made: list[calls.Call] = []
    started, started_cpu = time.monotonic(), time.thread_time()
    with calls.listen(made.append):
        fairness.read_body(scope.request)
        response = respond()
    costs = [(time.thread_time() - started_cpu) / CPU_A_REQUEST]
    if not scope.tenant.route.target_id:
        # Waiting may be the fault of the store or the network, so it is charged lightly.
        costs.append(min((time.monotonic() - started) / SECONDS_A_REQUEST, budget.amount / 10))
    if tier.model.throughput_of == "pool":
        units = sum(call.request_units for call in made)
        costs.append(units / tier.fair_share * tier.request_rate)
    # One request alone, such as a large import, leaves room for the page that follows it.
    cost = round(min(max(costs), 0.8 * budget.amount))
    if cost > 1 and BudgetSettings.get().charge_costs:
        budget.charge(scope.tenant.pk.hex, cost - 1)
    return response


def _bill(request: HttpRequest, tier: Tier) -> None:
    if tier.request_rate and BudgetSettings.get().charge_costs:
        fairness.bill(request, tier.request_rate)


def _wants_image(request: HttpRequest) -> bool:
    return request.method == "GET" and request.headers.get("Accept", "").startswith("image/")


def _caller(request: HttpRequest, slug: str) -> int:
    return hash((slug, request.META.get("HTTP_AUTHORIZATION"), request.META.get("HTTP_COOKIE")))


def _refuse(request: HttpRequest, refusal: _Refusal) -> HttpResponse:
    until, payer, tier = refusal
    request_answered.send(None, payer=payer, request=request, status=429, seconds=0)
    wait = max(1, math.ceil(until - time.monotonic()))
    detail = (
        f"This workspace is sending more than the {tier.request_rate:,g} requests a second that "
        f"the {tier.label} plan allows, where a costly request counts as several. "
        f"Try again in {wait} second{pluralize(wait)}."
    )
    headers = {"Retry-After": str(wait), "Cache-Control": "no-store"}
    if is_api(request) or "HX-Request" in request.headers:
        return JsonResponse({"detail": detail}, status=429, headers=headers)
    if request.method == "POST":
        bulkheads.admit_refused_form(payer.tenant_id)
    return HttpResponse(_page(request, detail), status=429, headers=headers)


def _page(request: HttpRequest, detail: str) -> str:
    """Offer the form again, under the CSRF token it came with, and with no catalog statement."""
    fields, had_files = [], False
    with suppress(BadRequest, SuspiciousOperation, MultiPartParserError):
        fairness.read_body(request)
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
