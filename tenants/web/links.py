"""Links that cross the edge of a workspace. Within one, Django's own reverse() is right."""

from typing import Any
from urllib.parse import urljoin

from django.conf import settings
from django.urls import NoReverseMatch, get_script_prefix, get_urlconf, reverse
from django.utils.encoding import iri_to_uri

from tenants.conf import Core
from tenants.context import current_tenant
from tenants.models import Tenant
from tenants.web.addresses import has_one_host, root_of, site_root
from tenants.web.urlconf import using


def workspace_url(name: str | None = None, *args: Any, tenant: Tenant | None = None) -> str:
    """Return the absolute URL of a view in a workspace, by default the active one's front page."""
    root = root_of(tenant or current_tenant())
    return root + _relative(name, args, Core.get().workspace_urlconf) if name else root


def workspace_root() -> str:
    """Return the path under which this request's workspace is served, such as "/w/acme/"."""
    return get_script_prefix() + getattr(get_urlconf(), "prefix", "")


def site_url(name: str, *args: Any) -> str:
    """Return a link, for a page or a redirect, to a view or path outside every workspace."""
    return for_page(absolute_site_url(name, *args))


def absolute_site_url(name: str, *args: Any) -> str:
    with using(settings.ROOT_URLCONF):
        # It may come from reverse_lazy().
        name = str(name)
    try:
        return site_root() + _relative(name, args, settings.ROOT_URLCONF)
    except NoReverseMatch:
        if "/" not in name:
            raise
        return urljoin(site_root(), name)


def for_page(url: str) -> str:
    """Drop the host where there is only one, so that a visitor stays on the name they came by."""
    return url.removeprefix(urljoin(Core.get().site_url, "/")[:-1]) if has_one_host() else url


def _relative(name: str, args: tuple[Any, ...], urlconf: str) -> str:
    return reverse(name, urlconf, args).removeprefix(iri_to_uri(get_script_prefix()))
