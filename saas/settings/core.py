"""Apps, the catalog database, the cache, email, and the FREEHOLD block."""

from django.core.exceptions import ImproperlyConfigured

from saas.settings.environment import DATA, DEMO, env, prefixed

if missing := [
    name for name in ("SECRET_KEY", "DATABASE_URL", "FREEHOLD_PROFILE") if name not in env
]:
    raise ImproperlyConfigured(
        f"Set {', '.join(missing)}. To act on a demo instead, start one with scripts/demo or "
        "`freehold demo`, and set FREEHOLD_DATA if it has a data directory of its own."
    )

SECRET_KEY = env.str("SECRET_KEY")
SECRET_KEY_FALLBACKS = env.list("SECRET_KEY_FALLBACKS", default=[])
DEBUG = env.bool("DEBUG", default=False)

# FREEHOLD_PROFILE becomes FREEHOLD["PROFILE"], and so on for every key.
FREEHOLD = {
    **prefixed("FREEHOLD_"),
    "DATA": DATA,
    "WORKSPACE_URLCONF": "saas.workspace_urls",
}
# FREEHOLD_DEMO is this project's own variable.
FREEHOLD.pop("DEMO", None)
if DEMO:
    FREEHOLD.setdefault("BILLING_HOOK", "tenants.workspaces.plans.approve_at_once")

INSTALLED_APPS = [
    "saas.accounts",
    "saas.local",
    "saas.tracker",
    "tenants",
    "tenants.workspaces",
    "tenants.operations",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_bootstrap5",
    "django_htmx",
    "ninja",
]

_CATALOG = env.db_url("DATABASE_URL")
_OPTIONS: dict[str, object]
if _CATALOG["ENGINE"].endswith("sqlite3"):
    # Several processes write. Taking the lock at BEGIN makes them queue instead of failing.
    _OPTIONS = {
        "init_command": "PRAGMA journal_mode = WAL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
    }
else:
    # Unprepared, the join that admits a request takes PostgreSQL ten times as long to plan as to
    # run. A connection pooler must therefore support prepared statements.
    _OPTIONS = {"server_side_binding": True, "prepare_threshold": 5}
DATABASES = {
    "default": {
        **_CATALOG,
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": _OPTIONS | _CATALOG.get("OPTIONS", {}),
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "accounts.User"

if redis_url := env.str("REDIS_URL", default=""):
    FREEHOLD.setdefault("REDIS_URL", redis_url)

# Not the console by default: that would put password-reset links in the logs.
vars().update(env.email_url("EMAIL_URL", default="dummymail://"))
if DEMO:
    EMAIL_BACKEND = "saas.local.mail.EmailBackend"
# Some mail is sent inside a request.
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("DEFAULT_FROM_EMAIL", default="Freehold <freehold@localhost>")

TIME_ZONE = "UTC"
USE_I18N = False
