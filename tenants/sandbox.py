"""Keep test runs away from the stores and the broker that a project's settings name.

Django swaps the database and the mail backend for tests, and has no hook for swapping more. So
these are swapped where they are read.
"""

import os
import shutil
import sys
import tempfile
from copy import deepcopy
from functools import cache
from multiprocessing.util import Finalize
from typing import Any

from celery.app.amqp import AMQP
from django.conf import settings
from django.core import mail
from kombu import Connection

ACCOUNTS = {"STORAGE_ACCOUNTS", "COSMOS_ACCOUNTS", "AZURE_SUBSCRIPTION"}
SERVICES = {"DATA", "REDIS_URL", "OTLP_ENDPOINT", "METER_INTERVAL", *ACCOUNTS}
# What a tier means to an application, whatever its storage.
PLAN = {"name", "limits", "request_rate", "request_burst"}

# The settings as the project wrote them. Whatever differs later is a test's own choice.
_project: dict[str, Any] = {"FREEHOLD": {}}


@cache
def install() -> None:
    """Run once: a test that changes INSTALLED_APPS readies them again, under its own settings."""
    _project["FREEHOLD"] = deepcopy(getattr(settings, "FREEHOLD", {}))
    _project["CELERY_BROKER_URL"] = getattr(settings, "CELERY_BROKER_URL", None)
    # On the class, since a project may make its Celery app at any time.
    AMQP.Connection = staticmethod(_connect_to_broker)  # type: ignore[assignment]


def under_test() -> bool:
    """Every runner makes `mail.outbox`. So does a site that uses the locmem mail backend."""
    return "outbox" in vars(mail) and (
        "django.test.runner" in sys.modules or "pytest_django" in sys.modules
    )


def sandboxed(keys: dict[str, Any]) -> dict[str, Any]:
    """Return the FREEHOLD setting without the storage that tests have not chosen themselves."""
    chosen = {key for key in keys if keys[key] != _project["FREEHOLD"].get(key)}
    chosen.update(keys.get("TESTS_USE", ()))
    kept = {key: value for key, value in keys.items() if key in chosen or key not in SERVICES}
    if not chosen & {"PROFILE", "TIERS", *ACCOUNTS}:
        kept |= _on_sqlite(keys)
    # A thread that wrote usage would outlast the test database, and write to the real one.
    return {"DATA": _directory(os.getpid()), "METER_INTERVAL": 0, **kept}


def _on_sqlite(keys: dict[str, Any]) -> dict[str, Any]:
    tiers, changes = keys.get("TIERS", []), keys.get("TIER_OPTIONS", {})
    engines = {each.get("engine", "sqlite") for each in [*tiers, *changes.values()]}
    if keys.get("PROFILE", "embedded") == "embedded" and engines <= {"sqlite"}:
        return {}
    return {
        "PROFILE": "embedded",
        "TIERS": [_plan(tier) | {"engine": "sqlite", "isolation": "file"} for tier in tiers],
        "TIER_OPTIONS": {name: _plan(options) for name, options in changes.items()},
    }


def _plan(tier: dict[str, Any]) -> dict[str, Any]:
    return {key: tier[key] for key in tier.keys() & PLAN}


@cache
def _directory(process: int) -> str:
    path = tempfile.mkdtemp(prefix=f"freehold-test-{process}-")
    # Unlike atexit, this also runs in the forked workers of `test --parallel`.
    Finalize(None, shutil.rmtree, (path, True), exitpriority=0)
    return path


def _connect_to_broker(*args: Any, **options: Any) -> Connection:
    overridden = getattr(settings, "CELERY_BROKER_URL", None) != _project["CELERY_BROKER_URL"]
    chosen = overridden or "BROKER" in getattr(settings, "FREEHOLD", {}).get("TESTS_USE", ())
    return Connection("memory://") if under_test() and not chosen else Connection(*args, **options)
