"""How a Cosmos DB container divides its throughput: among buckets, and among physical partitions.

Both take management calls, so they need an account that is not listed with a key.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from tenants.errors import Refused
from tenants.models import Placement, Pool, Stage
from tenants.provisioning import actions
from tenants.provisioning.accounts import COSMOS, is_listed
from tenants.provisioning.admins import cosmos_admin

if TYPE_CHECKING:
    from tenants.provisioning.admins.management.cosmos import ManagedCosmos
    from tenants.stores.cosmos import CosmosPath


def is_divisible(resource: Pool | Placement) -> bool:
    """Say whether a resource has a container with throughput of its own, in the subscription."""
    model = resource.model
    return (
        model.throughput_of == resource._meta.model_name
        and not model.throughput_on_database
        and resource.throughput > 0
        and Stage.BUILT <= resource.stage <= Stage.REACHED
        and not is_listed(COSMOS, resource.account)
    )


def divisible_resources() -> Iterator[Pool | Placement]:
    live = {"engine": "cosmos", "stage__in": (Stage.BUILT, Stage.REACHED)}
    yield from filter(is_divisible, Pool.objects.filter(**live))
    yield from filter(is_divisible, Placement.objects.filter(**live))


@actions.action
def apply_buckets(resource: Pool | Placement) -> None:
    """Give an existing container the buckets of COSMOS_BUCKETS, as a new one is given them."""
    admin, path = _reach(resource)
    admin.set_buckets(path)


@actions.action
def redistribute(resource: Pool | Placement, partition: str = "", units: int = 0) -> None:
    """Give one physical partition this much of the throughput. With none, share it evenly."""
    admin, path = _reach(resource)
    admin.redistribute(path, partition, units)


def _reach(resource: Pool | Placement) -> "tuple[ManagedCosmos, CosmosPath]":
    # Only a tier on Cosmos DB loads its SDK.
    from tenants.stores.cosmos import container_of

    if not is_divisible(resource):
        raise Refused(f"{resource} has no container with throughput of its own to divide.")
    return cast("ManagedCosmos", cosmos_admin(resource.account)), container_of(resource)
