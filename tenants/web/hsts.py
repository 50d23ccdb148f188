"""Keep HSTS's includeSubDomains and preload off customers' own domains.

They would bind every host under a name that is not the operator's. SecurityMiddleware leaves
alone a response that already has the header.
"""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponseBase

from tenants.web.addresses import is_enabled, resolve

HEADER = "Strict-Transport-Security"


class HstsMiddleware:
    """Put it first in MIDDLEWARE to cover responses that never reach TenantMiddleware."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if is_customers_domain(request):
            if HEADER in response:
                directives = (each.strip() for each in response[HEADER].split(";"))
                response[HEADER] = "".join(x for x in directives if x.lower().startswith("max-age"))
            elif settings.SECURE_HSTS_SECONDS and request.is_secure():
                response[HEADER] = f"max-age={settings.SECURE_HSTS_SECONDS}"
        return response


def is_customers_domain(request: HttpRequest) -> bool:
    try:
        address = resolve(request) if is_enabled("domain") else None
    except DisallowedHost:
        return True
    return address is not None and address.kind == "domain"
