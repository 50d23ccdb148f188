"""The URLconf of a request inside a workspace: its URLs under its prefix, and the site's names.

The script prefix is left alone, since Django caches it in STATIC_URL and MEDIA_URL.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.urls import (
    URLResolver,
    clear_url_caches,
    get_resolver,
    get_urlconf,
    set_urlconf,
)
from django.urls.resolvers import RegexPattern

from tenants.conf import Core

# reverse() returns only paths, so on a workspace's own host the site's URLs redirect from here.
SITE_PREFIX = ".site/"
# Django keeps a resolver for every URLconf that it has seen. Each indexes every URL name at its
# first reverse(), so they are all dropped once there are this many.
MOST_KEPT = 250

_kept: set["WorkspaceURLconf"] = set()


@dataclass(frozen=True)
class WorkspaceURLconf:
    # Such as "w/acme/". Empty on a workspace's own host.
    prefix: str
    module: str

    @property
    def urlpatterns(self) -> list[URLResolver]:
        site = _Mount("" if self.prefix else SITE_PREFIX, settings.ROOT_URLCONF)
        workspace = _ServedMount(self.prefix, self.module)
        # The workspace's names win. Django takes the first of a namespace and the last of a name.
        return [workspace, site, workspace]

    def __getattr__(self, name: str) -> Any:
        """Take handler404 and its like from the workspace's URLconf, or else from the site's."""
        if not name.startswith("handler"):
            raise AttributeError(name)
        own = getattr(get_resolver(self.module).urlconf_module, name, None)
        return own or getattr(get_resolver().urlconf_module, name)


def urlconf_under(prefix: str) -> WorkspaceURLconf:
    urlconf = WorkspaceURLconf(prefix, Core.get().workspace_urlconf)
    # Import the views before a tenant is entered, or a view's `queryset` would be bound to it.
    for module in () if urlconf in _kept else (urlconf.module, settings.ROOT_URLCONF):
        get_resolver(module).url_patterns  # noqa: B018
    if urlconf not in _kept and len(_kept) >= MOST_KEPT:
        _kept.clear()
        clear_url_caches()
    _kept.add(urlconf)
    return urlconf


@contextmanager
def using(urlconf: Any) -> Iterator[None]:
    old = get_urlconf()
    set_urlconf(urlconf)
    try:
        yield
    finally:
        set_urlconf(old)


class _Prefix(RegexPattern):
    def __str__(self) -> str:
        """Keep the slug out of `resolver_match.route`, by which logs and traces are grouped."""
        return ""


class _Mount(URLResolver):
    """A URLconf's names under a prefix. include() would index them all again for each prefix."""

    def __init__(self, prefix: str, module: str) -> None:
        super().__init__(_Prefix(re.escape(prefix)), [])
        self.prefix, self.mounted = prefix, get_resolver(module)

    @property
    def reverse_dict(self) -> Any:
        return self.mounted.reverse_dict

    @property
    def namespace_dict(self) -> Any:
        return self.mounted.namespace_dict

    @property
    def app_dict(self) -> Any:
        return self.mounted.app_dict

    def resolve(self, path: Any) -> Any:
        return None


class _ServedMount(_Mount):
    def resolve(self, path: Any) -> Any:
        if not path.startswith(self.prefix):
            return None
        return self.mounted.resolve("/" + path.removeprefix(self.prefix))
