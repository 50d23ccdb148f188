"""The built-in profiles: the same four plans, on different storage."""

from typing import Any

# Each plan's requests a second.
_RATES = {"free": 10, "bronze": 50, "silver": 200, "gold": 1000}
_BACKUPS = {
    "free": {"backup_every_hours": 24, "backup_keep_days": 7},
    "bronze": {"backup_every_hours": 24, "backup_keep_days": 14},
    "silver": {"backup_every_hours": 12, "backup_keep_days": 30},
    "gold": {"backup_every_hours": 6, "backup_keep_days": 30},
}


def _profile(*storage: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"name": name, "request_rate": rate, "request_burst": 10 * rate, "limits": None, **options}
        | _BACKUPS[name]
        for (name, rate), options in zip(_RATES.items(), storage, strict=True)
    ]


def _cosmos(isolation: str, most_units: int) -> dict[str, Any]:
    return {
        "engine": "cosmos",
        "isolation": isolation,
        "throughput": {"mode": "autoscale", "units": most_units},
        "priorities": True,
        "backup_days": 7,
    }


_PAID_ON_COSMOS = [
    _cosmos("shared_throughput", 4000),
    _cosmos("container", 4000),
    _cosmos("account", 10_000) | {"customer_key": True},
]

PROFILES = {
    "embedded": _profile(
        {"engine": "sqlite", "isolation": "shared_file"},
        {"engine": "sqlite", "isolation": "file"},
        {"engine": "sqlite", "isolation": "file", "workload": "premium"},
        {"engine": "sqlite", "isolation": "directory"},
    ),
    "tables": _profile(
        {"engine": "tables", "isolation": "shared_table"},
        {"engine": "tables", "isolation": "table", "operations": 20},
        {"engine": "tables", "isolation": "table", "operations": 500, "workload": "premium"},
        {"engine": "tables", "isolation": "account", "customer_key": True},
    ),
    "cosmos": _profile(_cosmos("partition_key", 4000), *_PAID_ON_COSMOS),
    "hybrid": _profile({"engine": "tables", "isolation": "shared_table"}, *_PAID_ON_COSMOS),
}
