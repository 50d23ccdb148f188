"""Tiers and profiles. A tier is only configuration, and a profile is a set of tiers."""

import math
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from tenants.conf import Section
from tenants.errors import Refused
from tenants.isolation import CONTAINERS_SHARING_THROUGHPUT, MODELS, Model
from tenants.profiles import PROFILES

# Azure's least request units a second, and the step above that.
UNITS = {"manual": (400, 100), "autoscale": (1000, 1000)}

# A pool has to carry this many of its tenants at their whole budgets at once, or all that it holds.
BUSY_TENANTS = 25
# What a Table Storage account serves, in entities a second, and a serverless container, in RU/s.
ACCOUNT_ENTITIES, SERVERLESS_UNITS = 20_000, 5000
# The request units of the cheapest request: one small query.
CHEAPEST_REQUEST = 3


class Throughput(BaseModel, frozen=True, extra="forbid"):
    mode: Literal["manual", "autoscale", "serverless"]
    # Request units a second: under autoscale, the most.
    units: int = Field(default=0, le=1_000_000)

    @model_validator(mode="after")
    def _is_one_that_azure_sells(self) -> Self:
        if self.mode == "serverless":
            _require(not self.units, "serverless throughput has no units")
        else:
            least, step = UNITS[self.mode]
            _require(
                self.units >= least and not self.units % step,
                f"{self.mode} throughput is at least {least:,} RU/s, in steps of {step:,}",
            )
        return self

    @property
    def autoscale(self) -> bool:
        return self.mode == "autoscale"

    def __str__(self) -> str:
        return f"{'up to ' * self.autoscale}{self.units:,} RU/s" if self.units else "serverless"


class Tier(BaseModel, frozen=True, extra="forbid"):
    name: str = Field(pattern=r"^[a-z][a-z0-9_-]{0,39}$")
    engine: str
    isolation: str
    # The most of each thing that a tenant may have, by the name of its Quota. None leaves
    # that to each Quota.
    limits: dict[str, int] | None = {}
    # A tenant's requests a second, if there is a budget, and how many may come at once.
    request_rate: float | None = Field(default=None, gt=0)
    request_burst: int = Field(default=100, gt=0)
    # Hours between backups, or None for no schedule, and days that one is kept once superseded.
    backup_every_hours: float | None = Field(default=24, gt=0, le=24 * 366)
    backup_keep_days: float = Field(default=7, gt=0, le=36_600)

    # Tiers of one workload share accounts, and if their model is the same, pools.
    workload: str = Field(default="shared", pattern=r"^[a-z][a-z0-9_-]{0,39}$")
    pool_size: int | None = Field(default=None, gt=0)
    # Where its tenants may be. By default the home region, or for own accounts any in REGIONS.
    regions: list[str] = []
    # Tables: the entities a second to set aside for each tenant, of an account's 20,000.
    operations: int = Field(default=1, gt=0, le=20_000)
    # How the storage accounts that are made for it keep their copies.
    redundancy: Literal["LRS", "ZRS", "GRS", "GZRS"] = "LRS"
    # Own accounts: whether an owner may supply a Key Vault key.
    customer_key: bool = False

    # Cosmos DB: a tenant's throughput, or on the models that share it, a pool's.
    throughput: Throughput | None = None
    throughput_bucket: Literal[1, 2, 3, 4, 5] | None = None
    burst_capacity: bool = False
    priorities: bool = False
    # Cosmos DB: days of continuous backup, and for each region the others that hold a replica.
    backup_days: Literal[7, 30] | None = None
    replicas: dict[str, list[str]] = {}

    @property
    def label(self) -> str:
        return self.name.capitalize()

    @property
    def model(self) -> Model:
        return MODELS[self.engine, self.isolation]

    @property
    def backup_interval(self) -> timedelta | None:
        return timedelta(hours=self.backup_every_hours) if self.backup_every_hours else None

    @property
    def backup_retention(self) -> timedelta:
        return timedelta(days=self.backup_keep_days)

    @property
    def serverless(self) -> bool:
        return self.throughput is not None and self.throughput.mode == "serverless"

    @property
    def has_buckets(self) -> bool:
        without = self.serverless or self.burst_capacity or self.model.throughput_on_database
        return self.engine == "cosmos" and not without

    @property
    def fair_share(self) -> float:
        """Return the RU/s, or on Table Storage entities a second, that a tenant can count on."""
        shares = self.model.throughput_of != "placement" and not self.model.dedicated
        busy = min(self.pool_size or self.model.pool_size, BUSY_TENANTS) if shares else 1
        if self.throughput:
            return (self.throughput.units or SERVERLESS_UNITS) / busy
        return ACCOUNT_ENTITIES / busy if self.engine == "tables" else math.inf

    @property
    def highest_rate(self) -> float:
        """Return the largest `request_rate` that its storage can carry."""
        return self.fair_share / (CHEAPEST_REQUEST if self.throughput else 1)

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        known = ", ".join("/".join(key) for key in MODELS)
        _require((self.engine, self.isolation) in MODELS, f"engine/isolation is one of {known}")
        _require(self.workload != "dedicated", "the workload 'dedicated' is kept for own accounts")
        _require(self.model.dedicated or not self.customer_key, "a key needs an own account")
        if self.engine == "cosmos":
            self._check_cosmos()
        else:
            options = (self.throughput, self.throughput_bucket, self.backup_days, self.replicas)
            _require(
                not any((*options, self.burst_capacity, self.priorities)),
                "throughput, buckets, burst, priorities, backup and replicas are Cosmos DB's",
            )
        return self

    def _check_cosmos(self) -> None:
        _require(self.throughput is not None, "a Cosmos DB tier needs a throughput")
        sharing = self.isolation == "shared_throughput"
        _require(
            not (sharing and (self.pool_size or 0) > CONTAINERS_SHARING_THROUGHPUT),
            f"at most {CONTAINERS_SHARING_THROUGHPUT} containers share a database's throughput",
        )
        extras = self.replicas or self.burst_capacity or self.priorities
        _require(
            not (self.serverless and (sharing or extras)),
            "serverless has no shared throughput, replicas, burst or priorities",
        )
        _require(
            self.has_buckets or not self.throughput_bucket,
            "a bucket needs a container with throughput of its own, and no burst",
        )


class TierSettings(Section):
    # "embedded", "tables", "cosmos" or "hybrid".
    profile: str = "embedded"
    # Changes to some of the profile's tiers, by name.
    tier_options: dict[str, dict[str, Any]] = {}
    # Replaces the profile's tiers. The first is where new tenants start.
    tiers: list[Tier] = []

    @model_validator(mode="before")
    @classmethod
    def _default_to_the_profile(cls, keys: dict[str, Any]) -> dict[str, Any]:
        profile, changes = keys.get("PROFILE", "embedded"), keys.get("TIER_OPTIONS", {})
        _require(profile in PROFILES, f"PROFILE is one of {', '.join(PROFILES)}")
        tiers = keys.get("TIERS") or PROFILES[profile]
        _require(_are_dicts(tiers), "TIERS is a list of dicts")
        _require(
            isinstance(changes, dict) and _are_dicts(changes.values()),
            "TIER_OPTIONS has a dict for each tier that it names",
        )
        names = [tier.get("name") for tier in tiers]
        _require(len(set(names)) == len(names), "two TIERS have the same name")
        _require(set(changes) <= set(names), "TIER_OPTIONS names a tier that does not exist")
        # A customer's key is offered only once there is an identity to use it with.
        keyless = {} if keys.get("AZURE_KEY_IDENTITY") else {"customer_key": False}
        changed = [tier | changes.get(tier.get("name"), {}) | keyless for tier in tiers]
        return {**keys, "TIERS": changed}


def all_tiers() -> list[Tier]:
    return TierSettings.get().tiers


def get_tier(name: str | None) -> Tier:
    """Return the tier of this name, or with None the one that new tenants start on."""
    for tier in all_tiers():
        if name in (tier.name, None):
            return tier
    known = ", ".join(tier.name for tier in all_tiers())
    raise Refused(f"There is no tier {name!r}. Choose one of: {known}.")


def _are_dicts(items: object) -> bool:
    return isinstance(items, Iterable) and all(isinstance(item, dict) for item in items)


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise ValueError(rule)
