"""Reach a placement in Cosmos DB."""

from typing import NamedTuple

from storage_backends.cosmos import Container, CosmosAccount, CosmosPlacement
from tenants.models import Placement, Pool
from tenants.stores.conf import Azure, Stores
from tenants.stores.identity import credential
from tenants.stores.storage import files_of
from tenants.tiers import SERVERLESS_UNITS


class CosmosPath(NamedTuple):
    """A Cosmos DB database, or a container in it."""

    database: str
    container: str = ""

    def __str__(self) -> str:
        return f"/dbs/{self.database}" + (f"/colls/{self.container}" if self.container else "")


def connect(placement: Placement) -> CosmosPlacement:
    database, name = container_of(placement)
    units = placement.throughput or SERVERLESS_UNITS
    share = Stores.get().cosmos_background_share
    container = Container(
        cosmos_account(placement.account),
        database,
        name,
        placement.model.shared,
        background_rate=units * share,
        priorities=placement.priorities,
        throughput_bucket=placement.throughput_bucket,
        # A share above one says that the store, like an emulator, has no such limit.
        throughput=units * max(1, share),
    )
    return CosmosPlacement(
        placement.id,
        files_of(placement),
        container=container,
        tenant=placement.tenant_id.hex,
        shared=placement.model.throughput_of == "pool",
    )


def container_of(resource: Placement | Pool) -> CosmosPath:
    if isinstance(resource, Pool):
        return CosmosPath(resource.name, "tenants")
    if not resource.model.pool_resources:
        return CosmosPath(resource.own_name, "records")
    return CosmosPath(
        str(resource.pool_id), "tenants" if resource.model.shared else resource.own_name
    )


def cosmos_account(name: str) -> CosmosAccount:
    """Return the way to this process's one client for an account. Makes no call."""
    if listed := Stores.get().cosmos_accounts.get(name):
        return CosmosAccount(listed.endpoint, listed.current_key, listed.single_node)
    conf = Azure.get()
    return CosmosAccount(conf.cosmos_url.format(account=name), credential(), ca_file=conf.ca_file)
