"""The ways in which a request can name a workspace, and in which a link can lead to one."""

import re
from abc import ABC, abstractmethod
from typing import Annotated, ClassVar, Literal, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.http.request import split_domain_port
from pydantic import Field

from tenants.conf import Core, Section
from tenants.models import Tenant


class AddressSettings(Section):
    # Tried in order. Links use the first that gives the workspace an address.
    resolvers: Annotated[list[Literal["path", "subdomain", "domain"]], Field(min_length=1)] = [
        "path"
    ]


class Address(NamedTuple):
    resolver: "Resolver"
    # What the resolver's field of Tenant must equal.
    value: str
    # The start of the path that it takes up. Empty when the host alone names the workspace.
    prefix: str = ""


class Resolver(ABC):
    name: ClassVar[str]
    field: ClassVar[str] = "slug"

    @abstractmethod
    def resolve(self, request: HttpRequest) -> Address | None: ...

    @abstractmethod
    def root(self, tenant: Tenant) -> str | None:
        """Return the absolute URL of the workspace's front page, if it has one of this kind."""


class PathPrefix(Resolver):
    name = "path"
    pattern = re.compile(r"/w/([^/]+)")

    def resolve(self, request: HttpRequest) -> Address | None:
        match = self.pattern.match(request.path_info)
        # A workspace's own host never serves another workspace.
        if match and (has_one_host() or _is_site(_host(request))):
            return Address(self, match[1], match[0])
        return None

    def root(self, tenant: Tenant) -> str:
        return f"{site_root()}w/{tenant.slug}/"


class Subdomain(Resolver):
    name = "subdomain"

    def resolve(self, request: HttpRequest) -> Address | None:
        host = _host(request)
        label = host.removesuffix(f".{site_host()}")
        return None if label == host or _is_site(host) else Address(self, label)

    def root(self, tenant: Tenant) -> str:
        return _root_on(f"{tenant.slug}.{site_host()}")


class CustomDomain(Resolver):
    """Claims every foreign host, so that a forged one reaches none of the site's pages."""

    name = "domain"
    field = "domain"

    def resolve(self, request: HttpRequest) -> Address | None:
        host = _host(request)
        if _is_site(host) or (host.endswith(f".{site_host()}") and is_enabled("subdomain")):
            return None
        return Address(self, host)

    def root(self, tenant: Tenant) -> str | None:
        return _root_on(tenant.domain) if tenant.domain else None


RESOLVERS = {each.name: each for each in (PathPrefix(), Subdomain(), CustomDomain())}


def resolve(request: HttpRequest) -> Address | None:
    for name in AddressSettings.get().resolvers:
        if address := RESOLVERS[name].resolve(request):
            return address
    return None


def root_of(tenant: Tenant) -> str:
    roots = (RESOLVERS[name].root(tenant) for name in AddressSettings.get().resolvers)
    return next(filter(None, roots))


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


def _root_on(host: str) -> str:
    site = urlsplit(site_root())
    return f"{site.scheme}://{host}{f':{site.port}' if site.port else ''}{site.path}"
