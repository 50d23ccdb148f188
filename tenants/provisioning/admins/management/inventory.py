"""List the resource group's accounts, and what each holds."""

from collections.abc import Callable, Iterable
from typing import Any

from azure.mgmt.cosmosdb import CosmosDBManagementClient
from azure.mgmt.storage import StorageManagementClient

from tenants.provisioning.accounts import COSMOS, STORAGE
from tenants.provisioning.admins.management.calls import client, find
from tenants.stores.conf import Azure


def accounts_in_group() -> list[tuple[str, str]]:
    """Return each account's service and name."""
    kinds: dict[str, Any] = {
        STORAGE: client(StorageManagementClient).storage_accounts,
        COSMOS: client(CosmosDBManagementClient).database_accounts,
    }
    return [
        (service, name)
        for service, accounts in kinds.items()
        for name in _names(accounts.list_by_resource_group)
    ]


def contents_of(service: str, account: str) -> list[str]:
    """Return an account's tables, or each of its containers as `database/container`."""
    if service == STORAGE:
        return _names(client(StorageManagementClient).table.list, account)
    sql = client(CosmosDBManagementClient).sql_resources
    return [
        f"{database}/{container}"
        for database in _names(sql.list_sql_databases, account)
        for container in _names(sql.list_sql_containers, account, database)
    ]


def _names(pages: Callable[..., Iterable[Any]], *parents: str) -> list[str]:
    group = Azure.get().resource_group
    return find(lambda: [each["name"] for each in pages(group, *parents)]) or []
