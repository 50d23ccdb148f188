"""Middleware, templates, static files and the cache."""

from pathlib import Path
from typing import Any

import django

from saas.settings.core import FREEHOLD, INSTALLED_APPS

_PACKAGE = Path(__file__).parents[1]

ROOT_URLCONF = "saas.urls"
WSGI_APPLICATION = "saas.wsgi.application"

MIDDLEWARE = [
    "tenants.web.hsts.HstsMiddleware",
    "tenants.web.health.HealthMiddleware",
    "tenants.web.request_ids.RequestIdMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "tenants.workspaces.submissions.SubmitOnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "tenants.web.middleware.TenantMiddleware",
]

# Django 6 has template partials built in.
_PARTIALS = ["template_partials.templatetags.partials"] if django.VERSION < (6,) else []
if _PARTIALS:
    INSTALLED_APPS.append("template_partials")

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # Beside the package in a checkout, and inside it in a wheel.
        "DIRS": [_PACKAGE / "templates", _PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": _PARTIALS,
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
# Served from each app's own folder, so there is nothing to build or collect.
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 600

# Shared between processes, since it holds the limits on signing in.
_CACHE: dict[str, Any] = {
    "BACKEND": "django.core.cache.backends.db.DatabaseCache",
    "LOCATION": "freehold_cache",
    "OPTIONS": {"MAX_ENTRIES": 100_000},
}
if _REDIS := FREEHOLD.get("REDIS_URL"):
    _CACHE = {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": _REDIS}
CACHES = {"default": {**_CACHE, "KEY_FUNCTION": "tenants.cache.tenant_key"}}

BOOTSTRAP5 = {"set_placeholder": False, "server_side_validation": False}
