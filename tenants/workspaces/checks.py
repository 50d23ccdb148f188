"""Explain what the workspace pages need of a project."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.urls import NoReverseMatch, reverse

from tenants.conf import Core

APPS = [
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_bootstrap5",
    "django_htmx",
]
MESSAGES = "django.contrib.messages.middleware.MessageMiddleware"
PROCESSOR = "django.template.context_processors.request"


@checks.register("tenants")
def check_pages(**kwargs: Any) -> list[checks.CheckMessage]:
    return [checks.Error(remedy, id=f"tenants.{code}") for code, remedy in _mistakes()]


def _mistakes() -> Iterator[tuple[str, str]]:
    for name in APPS:
        if not apps.is_installed(name):
            yield "E103", f"Add {name!r} to INSTALLED_APPS."
    if MESSAGES not in settings.MIDDLEWARE:
        yield "E102", f"Add {MESSAGES!r} to MIDDLEWARE."
    options: list[Any] = [each.get("OPTIONS", {}) for each in settings.TEMPLATES]
    if not any(PROCESSOR in each.get("context_processors", ()) for each in options):
        yield "E103", f"Add {PROCESSOR!r} to TEMPLATES."
    # The core's checks explain a URLconf that is not named, or cannot be imported.
    with suppress(ImproperlyConfigured, ImportError):
        for name, urlconf, module in (
            ("tenants:workspaces", settings.ROOT_URLCONF, "tenants.urls"),
            ("workspace:general", Core.get().workspace_urlconf, "tenants.workspace_urls"),
        ):
            try:
                reverse(name, urlconf)
            except NoReverseMatch:
                yield "E108", f"Include {module!r} in {urlconf}."
