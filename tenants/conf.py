"""The FREEHOLD setting. Each part of the app declares the keys that it reads as a Section."""

import os
from functools import cache
from pathlib import Path
from typing import Any, Self, cast

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError

from tenants.sandbox import sandboxed, under_test


class Section(BaseModel):
    """Typed access to some keys of the setting: the field `site_url` is the key "SITE_URL"."""

    model_config = ConfigDict(alias_generator=str.upper, frozen=True)

    @classmethod
    def get(cls) -> Self:
        return cast(Self, _load(cls, under_test()))


class Core(Section):
    # Where the embedded engine keeps its files.
    data: Path = Path("data")
    # The URLconf that is served inside each workspace.
    workspace_urlconf: str
    # For links in emails and on the command line.
    site_url: str = "http://localhost:8000"
    # Seconds that a placement is kept after its tenant has left it.
    retention: float = 24 * 3600
    # The keys that tests take as they are, and "BROKER" for Celery's. See tenants.sandbox.
    tests_use: tuple[str, ...] = ()


@cache
def _load(section: type[Section], testing: bool) -> Section:
    keys = getattr(settings, "FREEHOLD", {})
    try:
        return section.model_validate(sandboxed(keys) if testing else keys)
    except ValidationError as error:
        # Built by hand, since pydantic's own message would repeat values that may be secret.
        problems = (f"FREEHOLD{list(each['loc'])}: {each['msg']}." for each in error.errors())
        raise ImproperlyConfigured(" ".join(problems)) from None


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    if setting == "FREEHOLD":
        _load.cache_clear()


# Each process of a parallel test run has a data directory of its own.
os.register_at_fork(after_in_child=_load.cache_clear)


class Lifecycle(Section):
    # Seconds in which a deletion can be cancelled.
    deletion_wait: float = 7 * 24 * 3600
    # Seconds for which an export can be downloaded.
    export_lifetime: float = 24 * 3600
    # The most bytes that an archive may unpack to. A restore needs as much temporary space.
    restore_limit: int = 20 * 10**9
    # Where the embedded engine's backups go. By default `backups` in the data directory.
    backup_directory: Path | None = None
    # The most scheduled backups that are under way at one time.
    backups_at_once: PositiveInt = 20
