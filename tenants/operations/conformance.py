"""This app's part in `manage.py doctor --conformance`: its price, and a valet key's bounds."""

import math
from collections.abc import Callable
from copy import copy
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from django.dispatch import receiver
from django.utils import timezone

from storage_backends.conformance import failure, record
from storage_backends.contract import Write
from tenants.models import Placement
from tenants.operations.cost.prices import PriceSheet, Shape
from tenants.operations.models import ValetKey
from tenants.provisioning import actions, admins, connect, regions_of
from tenants.provisioning.building import is_managed
from tenants.provisioning.doctor.worker import ask, wait_for
from tenants.signals import cost_asked, placement_examined
from tenants.stores.conf import Azure
from tenants.tiers import Tier

# Azure can take 30 seconds to apply a stored access policy, or to forget one.
POLICY_TIMEOUT = 45
CANARY = record("canary")


@receiver(cost_asked)
def cost_of_an_hour(tiers: list[Tier], request_units: int, **kwargs: Any) -> Decimal:
    shapes = [Shape.on(tier, "".join(regions_of(tier)[:1])) for tier in tiers]
    parts = [shape.capacity_an_hour(math.inf) for shape in shapes]
    parts += [shape.operations(request_units, 0, 0) for shape in shapes]
    return sum(map(PriceSheet().cost, parts), Decimal())


@receiver(placement_examined)
def valet_checks(
    placement: Placement, timeout: float, **kwargs: Any
) -> list[tuple[str, Callable[[], None], bool]]:
    if placement.engine != "tables":
        return []
    checks: list[tuple[str, Callable[[], None], bool]]
    checks = [("a valet key keeps to its bounds", partial(_by_key, placement, timeout), True)]
    if placement.model.shared and is_managed(placement):
        in_use = Azure.get().table_delegation
        checks.append(("so does a user-delegation SAS", partial(_delegated, placement), in_use))
    return checks


def _by_key(placement: Placement, timeout: float) -> None:
    _plant_canaries(placement)
    if is_managed(placement):
        ask(confirm_valet_key, placement, timeout + 2 * POLICY_TIMEOUT)
    else:
        confirm_valet_key(placement)


@actions.action
def confirm_valet_key(placement: Placement) -> None:
    # Only a tier on Table Storage loads its SDK.
    from tenants.operations.valet import bounds, signing

    key, credential = _short_key(placement), admins.signing_key(placement.account)
    stored: Any = connect(placement)
    holder = bounds.Holder(signing.signed_url(key, stored.table, stored.key_prefix, credential))
    if key.revocable:
        signing.set_policies(stored.table, credential, [key])
        wait_for(partial(holder.reads, CANARY), POLICY_TIMEOUT, "A new key reads nothing.")
    holder.check(CANARY, _neighbour(placement).key_prefix)
    if key.revocable:
        signing.set_policies(stored.table, credential, [])
        wait_for(lambda: not holder.reads(CANARY), POLICY_TIMEOUT, "A revoked key still reads.")


def _delegated(placement: Placement) -> None:
    # Only a tier on Table Storage loads its SDK.
    from tenants.operations.valet import bounds, signing

    _plant_canaries(placement)
    holder = bounds.Holder(signing.delegated_url(_short_key(placement)))
    holder.check(CANARY, _neighbour(placement).key_prefix)


def _short_key(placement: Placement) -> ValetKey:
    return ValetKey(placement=placement, expires=timezone.now() + timedelta(minutes=5))


def _plant_canaries(placement: Placement) -> None:
    """Put a record within a key's bounds and another outside them, unless they are there."""
    for stored in (connect(placement), _neighbour(placement)):
        failure(stored.partition(0), [Write(None, CANARY)])


def _neighbour(placement: Placement) -> Any:
    """Return partitions in the same table, under keys that no tenant has."""
    other = copy(placement)
    other.tenant_id = UUID(int=0)
    return connect(other)
