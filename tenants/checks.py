"""Explain a mistaken installation of `tenants`, before its first request does."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from inspect import getattr_static
from itertools import takewhile
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.urls import URLResolver, get_resolver
from django.views import View

from tenants import cache, ratelimits  # noqa: F401 (they declare Sections)
from tenants.conf import Core, Section
from tenants.models.removal import OPTIONAL_APPS, uninstalled_apps
from tenants.web.addresses import AddressSettings, site_host
from tenants.web.permissions import class_of, declared_on

MIDDLEWARE = "tenants.web.middleware.TenantMiddleware"
MIDDLEWARE_BEFORE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
HSTS_MIDDLEWARE = "tenants.web.hsts.HstsMiddleware"
# None of these answers a request by itself in a way that TenantMiddleware cannot see.
STOCK_MIDDLEWARE = {
    *MIDDLEWARE_BEFORE,
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
}
KEY_FUNCTION = "tenants.cache.tenant_key"

Problems = Iterator[checks.CheckMessage]


@checks.register("tenants")
def check_installation(**kwargs: Any) -> list[checks.CheckMessage]:
    # Sections register as their modules load, and the URLs load the rest of those.
    with suppress(ImproperlyConfigured, ImportError):
        get_resolver(Core.get().workspace_urlconf).url_patterns  # noqa: B018
    problems = [*_middleware(), *_apps(), *_catalog(), *_caches(), *_unknown_keys()]
    # The others read the keys.
    return problems + (list(_invalid_keys()) or [*_urls(), *_hosts(), *_hsts(), *_rules()])


@checks.register(checks.Tags.database)
def check_tables(
    databases: Iterable[str] | None = None, **kwargs: Any
) -> list[checks.CheckMessage]:
    hint = "Its tables are kept, and no workspace can be deleted while they are there."
    return [
        checks.Warning(f"Add {app!r} to INSTALLED_APPS.", hint, id="tenants.W113")
        for app in (uninstalled_apps() if "default" in (databases or ()) else ())
    ]


@checks.register("tenants", deploy=True)
def check_deployment(**kwargs: Any) -> list[checks.CheckMessage]:
    if getattr(settings, "FREEHOLD", {}).get("SITE_URL", "").startswith("https://"):
        return []
    hint = "Links in mail are built from it."
    return [checks.Error('FREEHOLD["SITE_URL"] must be an https URL.', hint, id="tenants.E110")]


def _middleware() -> Problems:
    installed = list(settings.MIDDLEWARE)
    if MIDDLEWARE not in installed:
        yield checks.Error(f"Add {MIDDLEWARE!r} to the end of MIDDLEWARE.", id="tenants.E101")
        return
    for name in MIDDLEWARE_BEFORE:
        if name not in installed[: installed.index(MIDDLEWARE)]:
            message = f"MIDDLEWARE needs {name!r} before {MIDDLEWARE!r}."
            yield checks.Error(message, id="tenants.E102")
    if "django.middleware.cache.FetchFromCacheMiddleware" in installed:
        hint = "It would answer before the caller's role is checked. Cache fragments instead."
        yield checks.Error("Remove the site-wide cache from MIDDLEWARE.", hint, id="tenants.E102")


def _apps() -> Problems:
    # A project that includes an app's URLs, or calls its functions, has imported its models.
    with suppress(ImportError):
        get_resolver().url_patterns  # noqa: B018
    missing = [app for app in OPTIONAL_APPS if not apps.is_installed(app)]
    if any(f"{app}.models" in sys.modules for app in missing):
        hint = "The workspace pages and the console are optional apps, and this project uses them."
        message = f"Add {' and '.join(map(repr, missing))} to INSTALLED_APPS."
        yield checks.Error(message, hint, id="tenants.E103")


def _catalog() -> Problems:
    if settings.DATABASES["default"].get("ATOMIC_REQUESTS"):
        hint = "A request's transaction could hide a tenant's new route during a move."
        yield checks.Error("Turn ATOMIC_REQUESTS off.", hint, id="tenants.E104")


def _caches() -> Problems:
    for alias in ("default", "template_fragments"):
        if settings.CACHES.get(alias, {"KEY_FUNCTION": KEY_FUNCTION}).get("KEY_FUNCTION") is None:
            yield checks.Warning(
                f"All tenants share the keys of the cache {alias!r}.",
                f"Set its KEY_FUNCTION to {KEY_FUNCTION!r}.",
                id="tenants.W105",
            )


def _unknown_keys() -> Problems:
    known = {str(field.alias) for each in _sections() for field in each.model_fields.values()}
    for key in sorted(getattr(settings, "FREEHOLD", {}).keys() - known):
        hint = "".join(f"Did you mean {match}?" for match in get_close_matches(key, known, 1))
        yield checks.Warning(f"FREEHOLD has no key {key!r}.", hint or None, id="tenants.W106")


def _invalid_keys() -> Problems:
    for section in _sections():
        try:
            section.get()
        except ImproperlyConfigured as error:
            yield checks.Error(str(error), id="tenants.E107")


def _sections() -> list[type[Section]]:
    found, queue = [], Section.__subclasses__()
    while queue:
        found.append(section := queue.pop())
        queue += section.__subclasses__()
    return found


def _urls() -> Problems:
    urlconf = Core.get().workspace_urlconf
    try:
        get_resolver(urlconf).url_patterns  # noqa: B018
    except ImportError as error:
        yield checks.Error(f"{urlconf} cannot be imported: {error}.", id="tenants.E108")


def _hosts() -> Problems:
    resolvers = AddressSettings.get().resolvers
    if set(resolvers) == {"domain"}:
        message = 'FREEHOLD["RESOLVERS"] needs "path" or "subdomain" beside "domain".'
        yield checks.Error(message, "A new workspace has no domain yet.", id="tenants.E109")
    for resolver, pattern in (("subdomain", f".{site_host()}"), ("domain", "*")):
        if resolver in resolvers and not {pattern, "*"} & set(settings.ALLOWED_HOSTS):
            message = f"The {resolver} resolver needs {pattern!r} in ALLOWED_HOSTS."
            yield checks.Error(message, id="tenants.E109")


def _hsts() -> Problems:
    reaches_far = settings.SECURE_HSTS_INCLUDE_SUBDOMAINS or settings.SECURE_HSTS_PRELOAD
    if not (reaches_far and "domain" in AddressSettings.get().resolvers):
        return
    before = list(takewhile(lambda name: name != MIDDLEWARE, settings.MIDDLEWARE))
    others = set(before) - STOCK_MIDDLEWARE
    if (others or settings.PREPEND_WWW) and before[:1] != [HSTS_MIDDLEWARE]:
        hint = "Other middleware could send includeSubDomains or preload to a customer's domain."
        yield checks.Error(f"Put {HSTS_MIDDLEWARE!r} first in MIDDLEWARE.", hint, id="tenants.E111")


def _rules() -> Problems:
    """The default rule refuses a request before it reaches a method such as form_valid()."""
    with suppress(ImportError):
        views = list(_views(get_resolver(Core.get().workspace_urlconf).url_patterns))
        for cls in {class_of(view) for view in views if not hasattr(view, "actions")} - {None}:
            for name in set(dir(cls)) - {"dispatch", *View.http_method_names}:
                if any(rule.loosens() for rule in declared_on([getattr_static(cls, name, None)])):
                    yield checks.Error(
                        f"@requires cannot loosen the default rule on {cls.__name__}.{name}.",
                        "Put it on the class, on dispatch(), or on a handler such as post().",
                        id="tenants.E112",
                    )


def _views(patterns: Iterable[Any]) -> Iterator[Any]:
    for each in patterns:
        yield from _views(each.url_patterns) if isinstance(each, URLResolver) else [each.callback]
