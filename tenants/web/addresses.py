"""The ways in which a request can name a workspace, and in which a link can lead to one."""

import re
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.http.request import split_domain_port
from pydantic import Field

from tenants.conf import Core, Section
from tenants.models import Tenant

Kind = Literal["path", "subdomain", "domain"]

_PREFIX = re.compile(r"/w/([^/]+)")


class AddressSettings(Section):
    # The kinds of address that are served. Links use the first that gives the workspace an address.
    resolvers: Annotated[list[Kind], Field(min_length=1)] = ["path"]


class Address(NamedTuple):
    """Where a request names its workspace."""

    kind: str
    # The workspace's slug, or its custom domain.
    value: str
    # The start of the path that it takes up. Empty when the host alone names the workspace.
    prefix: str = ""

    @property
    def field(self) -> str:
        """The field of Tenant that must equal `value`."""
        return "domain" if self.kind == "domain" else "slug"


def resolve(request: HttpRequest) -> Address | None:
    """Return the workspace that a request names, or None for a request to the site."""
    # A workspace's own host never serves another workspace under a path.
    if has_one_host() or _is_site(host := _host(request)):
        match = is_enabled("path") and _PREFIX.match(request.path_info)
        return Address("path", match[1], match[0]) if match else None
    if is_enabled("subdomain") and host.endswith(suffix := f".{site_host()}"):
        return Address("subdomain", host.removesuffix(suffix))
    # Every other host counts as a custom domain, so that a forged one reaches no page of the site.
    return Address("domain", host) if is_enabled("domain") else None


def root_of(tenant: Tenant, kind: str = "") -> str:
    """Return the absolute URL of a workspace's front page, by default the preferred one."""
    kinds = AddressSettings.get().resolvers
    kind = kind or next(each for each in kinds if each != "domain" or tenant.domain)
    if kind == "path":
        return f"{site_root()}w/{tenant.slug}/"
    site = urlsplit(site_root())
    host = tenant.domain if kind == "domain" else f"{tenant.slug}.{site.hostname}"
    return f"{site.scheme}://{host}{f':{site.port}' if site.port else ''}{site.path}"


def is_enabled(resolver: str) -> bool:
    return resolver in AddressSettings.get().resolvers


def has_one_host() -> bool:
    return AddressSettings.get().resolvers == ["path"]


def site_root() -> str:
    """Return the site's absolute URL, with its script name and a final slash."""
    url = Core.get().site_url.rstrip("/")
    script_name = "" if urlsplit(url).path else settings.FORCE_SCRIPT_NAME or ""
    return f"{url}{script_name.rstrip('/')}/"


def site_host() -> str:
    return urlsplit(Core.get().site_url).hostname or ""


def _host(request: HttpRequest) -> str:
    return split_domain_port(request.get_host())[0]


def _is_site(host: str) -> bool:
    """Say whether a host is the site's own, or one that ALLOWED_HOSTS names exactly."""
    return host == site_host() or (host in settings.ALLOWED_HOSTS and host[0] != ".")
