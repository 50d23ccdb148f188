"""Settings for one's own machine. Freehold's docs/deploy.md says what production needs."""

import os
from pathlib import Path

import django

DATA = Path(os.environ.get("INVOICING_DATA") or Path(__file__).parents[1] / "data").resolve()
DATA.mkdir(parents=True, exist_ok=True)

SECRET_KEY = "django-insecure-only-for-the-invoicing-example"
DEBUG = True
TIME_ZONE = "UTC"
ROOT_URLCONF = "config.urls"
STATIC_URL = "static/"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"

INSTALLED_APPS = [
    "invoices",  # First, since it overrides a template of tenants.workspaces.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_bootstrap5",
    "django_htmx",
    "tenants",
    "tenants.workspaces",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "tenants.workspaces.submissions.SubmitOnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "tenants.web.middleware.TenantMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA / "catalog.sqlite3",
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 20},
    }
}
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "KEY_FUNCTION": "tenants.cache.tenant_key",
    }
}
if django.VERSION >= (6, 1):
    MAILERS = {"default": {"BACKEND": "django.core.mail.backends.console.EmailBackend"}}
else:
    EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"

FREEHOLD = {
    "WORKSPACE_URLCONF": "invoices.urls",
    "SITE_URL": f"http://localhost:{os.environ.get('PORT', 8000)}",
    "DATA": DATA,
}
CELERY_BROKER_URL = "filesystem://localhost"
CELERY_BROKER_TRANSPORT = "tenants.folder_broker:Transport"
CELERY_BROKER_TRANSPORT_OPTIONS = {"folder": str(DATA / "broker")}

BOOTSTRAP5 = {"set_placeholder": False, "success_css_class": ""}
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["tenants.web.rest_framework.TokenAuthentication"],
    "DEFAULT_PAGINATION_CLASS": (
        "storage_backends.contrib.rest_framework.pagination.CursorPagination"
    ),
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
}
