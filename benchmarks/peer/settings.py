"""django-tenants, with Freehold's own database options and templates."""

import django

from saas import settings as freehold

SECRET_KEY = freehold.SECRET_KEY
ALLOWED_HOSTS = [".localhost"]
ROOT_URLCONF = "benchmarks.peer.urls"

DATABASES = {
    "default": freehold.DATABASES["default"] | {"ENGINE": "django_tenants.postgresql_backend"}
}
DATABASE_ROUTERS = ["django_tenants.routers.TenantSyncRouter"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TENANT_MODEL, TENANT_DOMAIN_MODEL = "shared.Workspace", "shared.Domain"
TENANT_LIMIT_SET_CALLS = True
AUTH_USER_MODEL = "shared.User"

SHARED_APPS = [
    "django_tenants",
    "benchmarks.peer.shared",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    *(["template_partials"] if django.VERSION < (6,) else []),
]
TENANT_APPS = ["benchmarks.peer.issues"]
# Freehold's apps only lend their templates and tags. They get no tables and no middleware.
INSTALLED_APPS = [*SHARED_APPS, *TENANT_APPS, "tenants", "tenants.workspaces", "saas.tracker"]
MIGRATION_MODULES = {"tenants": None, "tenants_workspaces": None}
SILENCED_SYSTEM_CHECKS = [f"tenants.{code}" for code in ("E101", "E103", "W105", "E107")]

MIDDLEWARE = [
    "django_tenants.middleware.main.TenantMainMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
[_ENGINE] = freehold.TEMPLATES
_TAGS = dict.fromkeys(("tenants", "tenants_pages", "tracker"), "benchmarks.peer.tags")
TEMPLATES = [_ENGINE | {"OPTIONS": _ENGINE["OPTIONS"] | {"libraries": _TAGS}}]
STATIC_URL = "/static/"
TIME_ZONE = "UTC"
USE_I18N = False
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"]},
}
