"""The Table Storage models: a shared table, an own table, an own account."""

from collections.abc import Iterator

from azure.core.exceptions import AzureError, ResourceNotFoundError

from storage_backends import Unavailable
from storage_backends.tables.entities import RECORD_PREFIX
from tenants.models import Placement, Pool
from tenants.provisioning.accounts import STORAGE, outlives
from tenants.provisioning.admins import storage_admin
from tenants.stores.storage import storage_account


def build_pool(pool: Pool) -> None:
    if pool.model.shared:
        _build(pool.account, pool.name)


def contents(pool: Pool) -> Iterator[tuple[str, str]]:
    table = storage_account(pool.account).table(pool.name)
    try:
        for row in table.list_entities(select=["RowKey", "Value"]):
            yield row["RowKey"].removeprefix(RECORD_PREFIX), row["Value"]
    except ResourceNotFoundError:
        return
    except AzureError as error:
        raise Unavailable(f"Table Storage failed with {type(error).__name__}.") from error


def drop_pool(pool: Pool) -> None:
    if pool.model.shared:
        _drop(pool.account, pool.name)


def build(placement: Placement) -> None:
    if not placement.model.shared:
        _build(placement.account, placement.own_name)


def drop(placement: Placement) -> None:
    if not placement.model.shared and outlives(STORAGE, placement.account, placement):
        _drop(placement.account, placement.own_name)


def is_key_revoked(error: Unavailable) -> bool:
    return str(getattr(error.__cause__, "error_code", "")).startswith("KeyVault")


def _build(account: str, name: str) -> None:
    admin = storage_admin(account)
    admin.create_table(name)
    admin.create_container(name)


def _drop(account: str, name: str) -> None:
    admin = storage_admin(account)
    admin.delete_table(name)
    admin.delete_container(name)
