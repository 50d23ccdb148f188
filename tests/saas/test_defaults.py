"""Production's settings and logs, and the checks on an installation."""

import json
import logging
import secrets
import subprocess
import sys

import pytest
from django.core.checks import run_checks
from django.db.migrations.loader import MigrationLoader
from django.test import Client
from django.urls import path

from tenants.checks import MIDDLEWARE, check_installation
from tenants.web.logs import Formatter
from tenants.web.request_ids import AddIds
from tests.support.demo import clean_environment


@pytest.fixture
def production(tmp_path):
    def run(*arguments, **changes):
        env = {
            "SECRET_KEY": secrets.token_urlsafe(50),
            "DATABASE_URL": f"sqlite:///{tmp_path}/catalog",
            "EMAIL_URL": "smtp://localhost",
            "FREEHOLD_DATA": str(tmp_path),
            "FREEHOLD_PROFILE": "embedded",
            "FREEHOLD_SITE_URL": "https://freehold.example",
        } | changes
        env = clean_environment() | {name: value for name, value in env.items() if value}
        command = [sys.executable, "-m", "saas", *arguments]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def test_production_passes_the_deployment_checks(production):
    done = production("check", "--deploy", "--fail-level", "WARNING")
    assert done.returncode == 0, done.stderr


def test_production_refuses_a_demo_secret_no_profile_and_demo_logins(production):
    assert "a demo's" in production("check", SECRET_KEY="demo-" + "x" * 60).stderr
    assert "Set FREEHOLD_PROFILE" in production("check", FREEHOLD_PROFILE="").stderr
    assert "only in a demo" in production("seed_demo").stderr


def test_pages_carry_a_strict_policy(acme):
    for response in (Client().get("/accounts/login/"), acme.browser().get(acme.url("settings/"))):
        policy = response["Content-Security-Policy"]
        assert "default-src 'self'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def broken(request):
    raise RuntimeError(request.GET["q"])


urlpatterns = [path("broken/", broken)]


def test_logs_carry_ids_and_no_secret_or_content(acme, configure, caplog, monkeypatch):
    configure(WORKSPACE_URLCONF=__name__)
    content = secrets.token_hex()
    monkeypatch.setattr(caplog.handler, "filters", [AddIds()])
    monkeypatch.setattr(caplog.handler, "formatter", Formatter())
    browser = acme.browser()
    browser.raise_request_exception = False
    response = browser.get(acme.url(f"broken/?q={content}"))
    browser.get(f"/invitations/{content}/")
    failure = {"name": "a.task", "exc": content}
    logging.getLogger("celery.app.trace").error("Task %(name)s raised %(exc)s", failure)

    crash, missing, _ = map(json.loads, caplog.text.splitlines())
    assert crash["tenant_id"] == acme.tenant.pk.hex
    assert crash["request_id"] == response["X-Request-ID"]
    assert "RuntimeError" in crash["exc_info"]
    assert missing["message"] == "404 GET /invitations/<key>/"
    assert missing["request_id"] != crash["request_id"]
    assert content not in caplog.text


def complaints():
    return " ".join(f"{each.msg} {each.hint}" for each in run_checks(tags=["tenants"]))


def test_a_right_installation_draws_no_complaint():
    assert complaints() == ""


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"RESOLVER": ["path"]}, "Did you mean RESOLVERS?"),
        ({"RETENTION": "soon"}, "RETENTION"),
        ({"BILLING_HOOK": "no.such.hook"}, "BILLING_HOOK"),
        ({"RESOLVERS": ["domain"]}, "has no domain yet"),
        ({"RESOLVERS": ["subdomain"]}, "'.testserver' in ALLOWED_HOSTS"),
        ({"WORKSPACE_URLCONF": "saas.urls"}, "Include 'tenants.workspace_urls'"),
        ({"WORKSPACE_URLCONF": "no.such.module"}, "no.such.module"),
    ],
)
def test_a_mistaken_key_is_explained(configure, keys, words):
    configure(**keys)
    assert words in complaints()


def test_mistaken_django_settings_are_explained(settings, monkeypatch):
    others = [name for name in settings.MIDDLEWARE if name != MIDDLEWARE]
    settings.MIDDLEWARE = others
    assert "to the end of MIDDLEWARE" in complaints()
    settings.MIDDLEWARE = [MIDDLEWARE, *others]
    settings.ROOT_URLCONF = "saas.accounts.urls"
    settings.CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
    monkeypatch.setitem(settings.DATABASES["default"], "ATOMIC_REQUESTS", True)
    monkeypatch.setattr("tenants.workspaces.checks.APPS", ["not.installed"])
    for words in (
        "SessionMiddleware' before",
        "Include 'tenants.urls'",
        "KEY_FUNCTION",
        "ATOMIC_REQUESTS",
        "'not.installed' to INSTALLED_APPS",
    ):
        assert words in complaints()


def test_the_catalog_migrates_with_any_user_model():
    for (app, _), migration in MigrationLoader(None).disk_migrations.items():
        if app.startswith("tenants"):
            fixed = [each for each in migration.dependencies if each[1] != "__first__"]
            assert {other for other, _ in fixed} <= {"tenants", app}
            assert ("accounts", "__first__") not in [
                each for each in migration.dependencies if not hasattr(each, "setting")
            ]


def test_the_keys_of_azure_are_known(configure):
    configure(AZURE_ROLE_SCOPE="account", ROLE_SCOPE="account")
    warned = [each.msg for each in check_installation() if each.id == "tenants.W106"]
    assert warned == ["FREEHOLD has no key 'ROLE_SCOPE'."]
