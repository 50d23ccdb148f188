"""What a caller gets when a workspace is over its budget."""

from contextlib import suppress

from django.core.exceptions import BadRequest, SuspiciousOperation
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.template.loader import render_to_string

from tenants.tiers import Tier
from tenants.web.access import is_api


def too_many_requests(request: HttpRequest, tier: Tier, wait: int) -> HttpResponse:
    detail = (
        f"This workspace is sending more than the {tier.request_rate:,g} requests a second that "
        f"the {tier.label} plan allows. Try again in {wait} second{'' if wait == 1 else 's'}."
    )
    if is_api(request) or "HTTP_HX_REQUEST" in request.META:
        response: HttpResponse = JsonResponse({"detail": detail}, status=429)
    else:
        response = HttpResponse(_page(request, detail), status=429)
    response["Retry-After"] = str(wait)
    response["Cache-Control"] = "no-store"
    return response


def _page(request: HttpRequest, detail: str) -> str:
    """Offer the form again, under the CSRF token it came with, and with no catalog statement."""
    fields, had_files = [], False
    with suppress(BadRequest, SuspiciousOperation, MultiPartParserError):
        fields = [
            {"name": name, "value": value, "label": name.replace("_", " "), "shown": _typed(value)}
            for name, values in request.POST.lists()
            for value in values
        ]
        had_files = bool(request.FILES)
    context = {"detail": detail, "fields": fields, "had_files": had_files}
    return render_to_string("tenants/operations/too_many_requests.html", context)


def _typed(value: str) -> bool:
    """Tell prose, which a person would hate to lose, from tokens and choices."""
    return len(value.split()) > 1
