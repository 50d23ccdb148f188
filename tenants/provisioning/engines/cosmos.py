"""The Cosmos DB models. They differ in which database and container, and in whose throughput."""

from collections.abc import Iterator

from storage_backends import Unavailable
from storage_backends.cosmos import KeyRevoked
from storage_backends.cosmos.transport import operation
from tenants.errors import Refused
from tenants.models import Placement, Pool
from tenants.provisioning.accounts import COSMOS, STORAGE, outlives
from tenants.provisioning.admins import cosmos_admin, storage_admin
from tenants.stores.cosmos import CosmosPath, container_of, cosmos_account
from tenants.tiers import Throughput


def build_pool(pool: Pool) -> None:
    if pool.model.pool_resources:
        _create(pool, CosmosPath(pool.name))
    if pool.model.shared:
        _create(pool, container_of(pool))
        cosmos_admin(pool.account).grant(container_of(pool))
        storage_admin(pool.files_account).create_container(pool.name)


def contents(pool: Pool) -> Iterator[tuple[str, str]]:
    account = cosmos_account(pool.account)
    with account.container(*container_of(pool)) as container, operation("range"):
        for item in container.read_all_items():
            yield item["id"].removeprefix(f"{item['scope']}-"), item.get("data", "")


def drop_pool(pool: Pool) -> None:
    if not pool.model.pool_resources:
        return
    admin = cosmos_admin(pool.account)
    own = {container_of(pool).container} if pool.model.shared else set()
    if left := sorted(set(admin.containers(pool.name)) - own):
        raise Refused(
            f"The database {pool} still holds the container {left[0]}, so it was left alone. "
            "Run `manage.py tenant reconcile`, or delete that container if it is nobody's."
        )
    if pool.model.shared:
        admin.delete(container_of(pool))
        storage_admin(pool.files_account).delete_container(pool.name)
    admin.delete(CosmosPath(pool.name))


def build(placement: Placement) -> None:
    if placement.model.shared:
        return
    own = _own_path(placement)
    if not own.container:
        _create(placement, own)
    _create(placement, container_of(placement))
    cosmos_admin(placement.account).grant(own)
    storage_admin(placement.files_account).create_container(placement.own_name)


def drop(placement: Placement) -> None:
    if placement.model.shared:
        return
    if outlives(COSMOS, placement.account, placement):
        cosmos_admin(placement.account).delete(_own_path(placement))
    if outlives(STORAGE, placement.files_account, placement):
        storage_admin(placement.files_account).delete_container(placement.own_name)


def is_key_revoked(error: Unavailable) -> bool:
    return isinstance(error, KeyRevoked)


def scale(resource: Placement | Pool, throughput: Throughput) -> None:
    admin, path = cosmos_admin(resource.account), _throughput_path(resource)
    assert path
    admin.scale(path, throughput)
    _read_back(resource, path, throughput)


def check_throughput(resource: Placement | Pool) -> None:
    """Raise Refused unless Azure has the throughput that the catalog says."""
    if path := _throughput_path(resource):
        _read_back(resource, path, _throughput(resource))


def _own_path(placement: Placement) -> CosmosPath:
    return (
        container_of(placement)
        if placement.model.pool_resources
        else CosmosPath(placement.own_name)
    )


def _throughput_path(resource: Placement | Pool) -> CosmosPath | None:
    """Return the database or container that holds the resource's own throughput, if it has any."""
    if not resource.throughput or resource.model.throughput_of != resource._meta.model_name:
        return None
    container = container_of(resource)
    return CosmosPath(container.database) if resource.model.throughput_on_database else container


def _throughput(resource: Placement | Pool) -> Throughput:
    return Throughput(
        mode="autoscale" if resource.autoscale else "manual", units=resource.throughput
    )


def _create(resource: Placement | Pool, path: CosmosPath) -> None:
    throughput = _throughput(resource) if path == _throughput_path(resource) else None
    cosmos_admin(resource.account).create(path, throughput, shared=resource.model.shared)
    if resource.throughput:
        _read_back(resource, path, throughput)


def _read_back(resource: Placement | Pool, path: CosmosPath, expected: Throughput | None) -> None:
    # A container that finds nothing to share is given throughput of its own, and billed for it.
    admin = cosmos_admin(resource.account)
    if admin.has_throughput and (actual := admin.throughput(path)) != expected:
        raise Refused(
            f"{path} in the Cosmos DB account {resource.account} should have "
            f"{expected or 'no throughput of its own'}, and has {actual or 'none'}. "
            "Correct that in Azure, or delete it if it is empty."
        )
