"""The Cosmos DB models. They differ in which database and container, and in whose throughput."""

from storage_backends import Unavailable
from storage_backends.cosmos import KeyRevoked
from tenants.errors import Refused
from tenants.models import Placement
from tenants.models.pools import Pool
from tenants.provisioning.accounts import COSMOS, STORAGE, outlives
from tenants.provisioning.admins import cosmos_admin, storage_admin
from tenants.stores.cosmos import Address, container_of
from tenants.tiers import Throughput


def build_pool(pool: Pool) -> None:
    if pool.model.pool_resources:
        _create(pool, Address(pool.name))
    if pool.model.shared:
        _create(pool, container_of(pool))
        cosmos_admin(pool.account).grant(container_of(pool))
        storage_admin(pool.files_account).create_container(pool.name)


def build(placement: Placement) -> None:
    if placement.model.shared:
        return
    own = _own_resource(placement)
    if not own.container:
        _create(placement, own)
    _create(placement, container_of(placement))
    cosmos_admin(placement.account).grant(own)
    storage_admin(placement.files_account).create_container(placement.own_name)


def drop(placement: Placement) -> None:
    if placement.model.shared:
        return
    if outlives(COSMOS, placement.account, placement):
        cosmos_admin(placement.account).delete(_own_resource(placement))
    if outlives(STORAGE, placement.files_account, placement):
        storage_admin(placement.files_account).delete_container(placement.own_name)


def is_key_revoked(error: Unavailable) -> bool:
    return isinstance(error, KeyRevoked)


def scale(site: Placement | Pool, throughput: Throughput) -> None:
    admin, address = cosmos_admin(site.account), _throughput_address(site)
    assert address
    admin.scale(address, throughput)
    _read_back(site, address, throughput)


def check_throughput(site: Placement | Pool) -> None:
    """Raise Refused unless Azure has the throughput that the catalog says."""
    if address := _throughput_address(site):
        _read_back(site, address, _throughput(site))


def _own_resource(placement: Placement) -> Address:
    return (
        container_of(placement) if placement.model.pool_resources else Address(placement.own_name)
    )


def _throughput_address(site: Placement | Pool) -> Address | None:
    """Return the database or container that holds the site's own throughput, if it has any."""
    if not site.throughput or site.model.throughput_of != site._meta.model_name:
        return None
    container = container_of(site)
    return Address(container.database) if site.model.throughput_on_database else container


def _throughput(site: Placement | Pool) -> Throughput:
    return Throughput(mode="autoscale" if site.autoscale else "manual", units=site.throughput)


def _create(site: Placement | Pool, address: Address) -> None:
    throughput = _throughput(site) if address == _throughput_address(site) else None
    cosmos_admin(site.account).create(address, throughput, shared=site.model.shared)
    if site.throughput:
        _read_back(site, address, throughput)


def _read_back(site: Placement | Pool, address: Address, expected: Throughput | None) -> None:
    # A container that finds nothing to share is given throughput of its own, and billed for it.
    admin = cosmos_admin(site.account)
    if admin.has_throughput and (actual := admin.throughput(address)) != expected:
        raise Refused(
            f"{address} in the Cosmos DB account {site.account} should have "
            f"{expected or 'no throughput of its own'}, and has {actual or 'none'}. "
            "Correct that in Azure, or delete it if it is empty."
        )
