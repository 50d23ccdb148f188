"""Compare the eight models for a fleet, and find the cheapest mix of tiers for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from math import isfinite
from typing import Any

from django.db import connection
from django.utils.text import slugify

from tenants.isolation import MODELS
from tenants.operations.cost.prices import PriceSheet, Shape
from tenants.operations.models import Price
from tenants.operations.planner.fleet import Kind, azure_regions
from tenants.operations.planner.forecast import Forecast, forecast
from tenants.profiles import PROFILES
from tenants.stores.conf import Azure
from tenants.tiers import UNITS, Throughput, Tier, all_tiers

# Requests a second: room for a few people at work, however quiet their average.
LEAST_RATE = 10
AZURE_MODELS = [model for model in MODELS if model[0] != "sqlite"]


def plan(kinds: Sequence[Kind]) -> dict[str, Any]:
    """Return the whole plan, as JSON would hold it."""
    # An architect may ask before there is a catalog.
    sheet = PriceSheet(edited=Price._meta.db_table in connection.introspection.table_names())
    return {
        "models": [_on_model(*model, kinds, sheet) for model in AZURE_MODELS],
        "mix": _mix(kinds, sheet),
    }


def _on_model(engine: str, isolation: str, kinds: Sequence[Kind], sheet: PriceSheet) -> Any:
    """Put every tenant on one model: on its tier as that stands, and at its cheapest."""
    tier = _standing_tier(engine, isolation)

    def best(tiers: list[Tier], some: Sequence[Kind]) -> Forecast:
        ways = (forecast(each, some, sheet, apart) for each in tiers for apart in (False, True))
        return min(ways, key=lambda way: (not way.possible, round(way.monthly, 2)))

    result, options = best([tier], kinds), list(_options(engine, isolation))
    cheapest = min(
        best(options, kinds).monthly, sum(best(options, [kind]).monthly for kind in kinds)
    )
    largest, _ = max(result.tiers, key=lambda each: Shape.on(each[0], "").throughput)
    return {
        "engine": engine,
        "isolation": isolation,
        **_figures(result),
        "throughput": _in_words(largest),
        "cheapest": round(min(cheapest, result.monthly), 2),
    }


def _standing_tier(engine: str, isolation: str) -> Tier:
    """Return the deployment's first tier on a model, or else a built-in profile's."""
    built_in = [Tier(**tier) for tier in PROFILES[engine]]
    for tier in [*all_tiers(), *built_in]:
        if (tier.engine, tier.isolation) == (engine, isolation):
            return tier
    # No profile has a database for each tenant, which is priced as a container is.
    return _standing_tier(engine, "container").model_copy(update={"isolation": isolation})


def _options(engine: str, isolation: str) -> Iterator[Tier]:
    """Yield the model with the least of each kind of throughput that it can have."""
    throughputs: list[Any] = [None]
    if engine == "cosmos":
        throughputs = [{"mode": mode, "units": least} for mode, (least, _) in UNITS.items()]
        throughputs += [Throughput(mode="serverless")] * (isolation != "shared_throughput")
    for throughput in throughputs:
        yield Tier(name="option", engine=engine, isolation=isolation, throughput=throughput)


def _mix(kinds: Sequence[Kind], sheet: PriceSheet) -> dict[str, Any] | None:
    """Return the cheapest tiers in the fewest subscriptions, or None if a kind fits no model."""
    options = [tier for model in AZURE_MODELS for tier in _options(*model)]

    @cache
    def part(option: int, members: tuple[int, ...]) -> Forecast:
        return forecast(options[option], [kinds[member] for member in members], sheet)

    def whole(choices: Sequence[int]) -> Forecast:
        # Only sharing a throughput saves anything, so otherwise each kind has a tier of its own.
        tiers = defaultdict[tuple[int, object], tuple[int, ...]](tuple)
        for member, option in enumerate(choices):
            shares = options[option].model.throughput_of == "pool"
            tiers[option, kinds[member].home if shares else member] += (member,)
        return Forecast.total(part(option, members) for (option, _), members in tiers.items())

    def rank(result: Forecast) -> tuple[int, float, int]:
        return result.subscriptions, round(result.monthly, 2), result.accounts

    allowed = [
        sorted(
            (option for option in range(len(options)) if part(option, (member,)).possible),
            key=lambda option: rank(part(option, (member,))),  # used at once
        )
        for member in range(len(kinds))
    ]
    if not all(allowed):
        return None
    # Kinds that share pools can cost less than each alone. So start from each kind's own best, and
    # gather all who can on one option for as long as that helps.
    choices = [each[0] for each in allowed]
    while True:
        gathered = [
            [option if option in each else now for each, now in zip(allowed, choices, strict=True)]
            for option in range(len(options))
        ]
        # Or only those who would otherwise pay for provisioned throughput.
        gathered += [
            [new if options[old].throughput else old for new, old in zip(way, choices, strict=True)]
            for way in gathered
        ]
        better = min([choices, *gathered], key=lambda each: rank(whole(each)))
        if better is choices:
            return _described(whole(choices), sheet)
        choices = better


def _described(result: Forecast, sheet: PriceSheet) -> dict[str, Any]:
    tiers: dict[str, Any] = {}
    rows, regions = [], []
    for tier, kinds in result.tiers:
        name = slugify(kinds[0].name if len(kinds) == 1 else "shared")[:36]
        name = name if name[:1].isalpha() else f"tier{name}"[:36]
        name = f"{name}-{len(tiers) + 1}" if name in tiers else name
        regions.append(kinds[0].home)
        settings = tier.model_dump(exclude_defaults=True) | {"name": name, "regions": regions[-1:]}
        # Twice its busiest hour's rate, as far as its storage allows.
        rate = max(2 * k.peak * (k.reads_per_second + k.writes_per_second) for k in kinds)
        settings["request_rate"] = max(1, int(min(max(rate, LEAST_RATE), tier.highest_rate)))
        # A workload of its own keeps a tier out of pools that were sized for another.
        settings |= {} if tier.model.dedicated else {"workload": f"{name}-pool"[:40]}
        tiers[name] = settings | ({"customer_key": True} if any(k.own_key for k in kinds) else {})
        rows.append(
            {
                "tier": name,
                "kinds": [kind.name for kind in kinds],
                "tenants": sum(kind.tenants for kind in kinds),
                "engine": tier.engine,
                "isolation": tier.isolation,
                "region": regions[-1],
                "throughput": _in_words(tier),
                "monthly": round(forecast(tier, kinds, sheet).monthly, 2),
            }
        )
    settings = {
        "REGIONS": list(dict.fromkeys([*azure_regions(), *regions])),
        "TIERS": list(tiers.values()),
    }
    conf = Azure.get()
    if result.roles * max(len(conf.principals), 1) > conf.role_limit * result.subscriptions:
        settings["AZURE_ROLE_SCOPE"] = "account"
    return {**_figures(result), "tiers": rows, "settings": settings}


def _figures(result: Forecast) -> dict[str, Any]:
    used, limit = result.limit
    return {
        "monthly": round(result.monthly, 2),
        "accounts": result.accounts,
        "feasible": result.feasible,
        "limit": limit,
        "limit_used": round(used, 4) if isfinite(used) else None,
        "file_accounts": result.file_accounts.total(),
        "subscriptions": result.subscriptions,
    }


def _in_words(tier: Tier) -> str:
    if not (throughput := tier.throughput):
        return "pay for use"
    whose = " a pool" if tier.model.throughput_of == "pool" else " each"
    return str(throughput) if tier.serverless else f"{throughput.mode}, {throughput}{whose}"


def settings_to_paste(settings: dict[str, Any]) -> str:
    """Return Python for a settings module."""
    lines = ["FREEHOLD |= {"]
    for key, value in settings.items():
        if key == "TIERS":
            lines += ['    "TIERS": [', *(f"        {tier!r}," for tier in value), "    ],"]
        else:
            lines.append(f"    {key!r}: {value!r},")
    # Every string in it is a slug.
    return "\n".join([*lines, "}"]).replace("'", '"')
