"""The FREEHOLD setting of one test."""

from pathlib import Path
from typing import Any

from tenants.sandbox import SERVICES

UNSET = {"TIERS", "TIER_OPTIONS", "RESOLVERS", *SERVICES}


def isolated(setting: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Return a project's setting on the built-in tiers, under /w/, and away from Azure."""
    unset = UNSET.difference(setting.get("TESTS_USE", ()))
    kept = {key: value for key, value in setting.items() if key not in unset}
    return changed(kept, DATA=directory / "data", PROFILE="embedded", METER_INTERVAL=0)


def changed(setting: dict[str, Any], **keys: object) -> dict[str, Any]:
    return {**setting, "TESTS_USE": [*setting.get("TESTS_USE", ()), *keys], **keys}
