"""The built-in profiles: the same four plans, on different storage."""

from typing import Any

Options = dict[str, Any]


def _plan(name: str, requests: int) -> Options:
    return {
        "name": name,
        "request_rate": requests,
        "request_burst": 10 * requests,
        "limits": None,
    }


_PLANS = [
    _plan("free", 10),
    _plan("bronze", 50),
    _plan("silver", 200),
    _plan("gold", 1000),
]


def _sqlite(isolation: str, **options: Any) -> Options:
    return {"engine": "sqlite", "isolation": isolation, **options}


def _tables(isolation: str, **options: Any) -> Options:
    return {"engine": "tables", "isolation": isolation, **options}


def _cosmos(isolation: str, most_units: int, **options: Any) -> Options:
    return {
        "engine": "cosmos",
        "isolation": isolation,
        "throughput": {"mode": "autoscale", "units": most_units},
        "priorities": True,
        "backup_days": 7,
        **options,
    }


def _profile(*storage: Options) -> list[Options]:
    return [plan | options for plan, options in zip(_PLANS, storage, strict=True)]


_PAID_ON_COSMOS = [
    _cosmos("shared_throughput", 4000),
    _cosmos("container", 4000),
    _cosmos("account", 10_000, customer_key=True),
]

PROFILES = {
    "embedded": _profile(
        _sqlite("shared_file"),
        _sqlite("file"),
        _sqlite("file", workload="premium"),
        _sqlite("directory"),
    ),
    "tables": _profile(
        _tables("shared_table"),
        _tables("table", operations=20),
        _tables("table", operations=500, workload="premium"),
        _tables("account", customer_key=True),
    ),
    "cosmos": _profile(_cosmos("partition_key", 4000), *_PAID_ON_COSMOS),
    "hybrid": _profile(_tables("shared_table"), *_PAID_ON_COSMOS),
}
