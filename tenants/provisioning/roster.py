"""Each file, table and container has a roster: a label for every placement that lies in it.

A label holds what the catalog would need to reach the placement again, and no tenant's name.
"""

from collections.abc import Iterator
from typing import Any, Literal
from uuid import UUID

from django.db import models
from pydantic import BaseModel

from storage_backends import keys
from storage_backends.contract import Record, Write, read_pages
from storage_backends.retry import RETRYABLE, with_retries
from tenants.models import Account, Placement, Pool, Stage
from tenants.provisioning.building import account_names
from tenants.stores import connect

PREFIX = keys.join(["p"])
PAGE = 200

_RESOURCE = "engine isolation workload region account files_account throughput autoscale priorities"
_PLACEMENT = f"id pool_id tier key_uri throughput_bucket {_RESOURCE}"
_POOL = f"name capacity {_RESOURCE}"
_ACCOUNT = "service name origin region workload features load"


class Label(BaseModel):
    """Columns of a placement's rows in the catalog. This is a stored format."""

    format: Literal[1] = 1
    tenant: UUID
    options: dict[str, Any]
    placement: dict[str, Any]
    pool: dict[str, Any] | None
    accounts: list[dict[str, Any]]

    def unsaved(self) -> Placement:
        return Placement(tenant_id=self.tenant, stage=Stage.REACHED, **self.placement)

    def enter(self) -> None:
        """Give the catalog the rows that it lacks. The caller holds the RoomLock."""
        if self.pool:
            pool, _ = Pool.objects.get_or_create(pk=self.pool["name"], defaults=self.pool)
            pool.advance(Stage.REACHED if pool.model.shared else Stage.BUILT)
        defaults = self.placement | {"tenant_id": self.tenant, "recorded": True}
        placement, _ = Placement.objects.get_or_create(pk=self.placement["id"], defaults=defaults)
        placement.advance(Stage.REACHED)
        for fields in self.accounts:
            account, _ = Account.objects.get_or_create(
                service=fields["service"], name=fields["name"], defaults=fields
            )
            account.ready, account.load = True, max(account.load, fields["load"])
            if placement.model.dedicated:
                account.placement = placement
            account.save()


def enrol(placement: Placement) -> None:
    """Write a placement's label, or bring it up to date. Call it before the slots are made."""
    placement = Placement.objects.select_related("tenant", "pool").get(pk=placement.pk)
    named = account_names(placement).items()
    accounts = [each for s, n in named for each in Account.objects.filter(service=s, name=n)]
    label = Label(
        tenant=placement.tenant_id,
        options=_columns(placement.tenant, "unlimited requires_second_factor"),
        placement=_columns(placement, _PLACEMENT),
        pool=_columns(placement.pool, _POOL) if placement.pool else None,
        accounts=[_columns(account, _ACCOUNT) for account in accounts],
    )
    _store(placement, Record(_key(placement), "{}", label.model_dump_json()))


def strike_off(placement: Placement) -> None:
    _store(placement, None)


def labels_beside(placement: Placement) -> Iterator[Label]:
    """Yield every label in the file, table or container where this placement would lie."""
    read = connect(placement).roster().key_range
    for records, _ in read_pages(read, PREFIX, keys.after(PREFIX), PAGE):
        yield from (Label.model_validate_json(record.detail) for record in records)


def _store(placement: Placement, new: Record | None) -> None:
    roster = connect(placement).roster()

    def attempt() -> None:
        if (old := roster.get(_key(placement))) != new:
            roster.commit([Write(old, new)])

    with_retries(attempt, RETRYABLE)


def _key(placement: Placement) -> str:
    return PREFIX + keys.part(placement.id)


def _columns(row: models.Model, names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names.split()}
