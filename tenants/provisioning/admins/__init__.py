"""Make and delete what an account holds: by key where one is listed, or else by management call.

Entra's data roles cannot create a database or container, so an identity needs the second way.
Every method may be repeated. Each admin is imported on first use, to keep its SDK unloaded.
"""

from typing import TYPE_CHECKING

from tenants.models import Account
from tenants.provisioning.accounts import COSMOS, STORAGE, is_listed

if TYPE_CHECKING:
    from azure.core.credentials import AzureNamedKeyCredential

    from tenants.provisioning.admins.keyed_cosmos import KeyedCosmos
    from tenants.provisioning.admins.keyed_storage import KeyedStorage
    from tenants.provisioning.admins.management.cosmos import ManagedCosmos
    from tenants.provisioning.admins.management.storage import ManagedStorage


def cosmos_admin(account: str) -> "KeyedCosmos | ManagedCosmos":
    if is_listed(COSMOS, account):
        return cosmos_by_key(account)
    return _managed_cosmos(Account.objects.get(service=COSMOS, name=account))


def storage_admin(account: str) -> "KeyedStorage | ManagedStorage":
    if is_listed(STORAGE, account):
        return storage_by_key(account)
    return _managed_storage(Account.objects.get(service=STORAGE, name=account))


def cosmos_by_key(account: str) -> "KeyedCosmos":
    from tenants.provisioning.admins.keyed_cosmos import KeyedCosmos

    return KeyedCosmos(account)


def storage_by_key(account: str) -> "KeyedStorage":
    from tenants.provisioning.admins.keyed_storage import KeyedStorage

    return KeyedStorage(account)


def managed_admin(account: Account) -> "ManagedCosmos | ManagedStorage":
    """Return the admin that can make or delete the account itself."""
    return _managed_cosmos(account) if account.service == COSMOS else _managed_storage(account)


def _managed_cosmos(account: Account) -> "ManagedCosmos":
    from tenants.provisioning.admins.management.cosmos import ManagedCosmos

    return ManagedCosmos(account)


def _managed_storage(account: Account) -> "ManagedStorage":
    from tenants.provisioning.admins.management.storage import ManagedStorage

    return ManagedStorage(account)


def signing_key(account: str) -> "AzureNamedKeyCredential":
    """Return the key that signs a table's SAS. On Azure, only a ManagementTask may ask."""
    return storage_admin(account).key()
