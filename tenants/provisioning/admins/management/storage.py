"""A storage account, its tables and blob containers, and the roles that open them."""

from typing import Any

from azure.core.credentials import AzureNamedKeyCredential
from azure.core.exceptions import ResourceExistsError
from azure.mgmt.authorization.v2022_04_01 import AuthorizationManagementClient
from azure.mgmt.authorization.v2022_04_01.models import RoleAssignmentCreateParameters
from azure.mgmt.storage import StorageManagementClient

from storage_backends import Unavailable
from tenants.errors import NotYet
from tenants.models import Account
from tenants.provisioning.admins.management.accounts import ManagedAccount
from tenants.provisioning.admins.management.calls import call, client, find, resource_id, start

# Built-in roles. The last signs links to files, and is honoured only on a whole account.
TABLE_DATA_CONTRIBUTOR = "0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3"
BLOB_DATA_CONTRIBUTOR = "ba92f5b4-2d11-453d-a403-e96b0029c9fe"
BLOB_DELEGATOR = "db58b8e5-c6ad-4a2a-8342-4190687cbf4a"

_TABLES, _CONTAINERS = "/tableServices/default/tables/", "/blobServices/default/containers/"


class ManagedStorage(ManagedAccount):
    def __init__(self, account: Account) -> None:
        super().__init__(account)
        self._sdk = client(StorageManagementClient)
        self._roles = client(AuthorizationManagementClient).role_assignments
        self._id = resource_id(f"Microsoft.Storage/storageAccounts/{account.name}")
        whole = [TABLE_DATA_CONTRIBUTOR, BLOB_DATA_CONTRIBUTOR] if self.opened_whole else []
        self._account_roles = [*whole, BLOB_DELEGATOR]

    def key(self) -> AzureNamedKeyCredential:
        """Ask for the key each time, so that it is stored nowhere and may be rotated."""
        try:
            keys = call(self._sdk.storage_accounts.list_keys, *self.where)
        except NotYet as error:
            raise Unavailable(str(error)) from error
        return AzureNamedKeyCredential(self.account.name, keys["keys"][0]["value"])

    def create_table(self, name: str) -> None:
        if not find(self._sdk.table.get, *self.where, name):
            call(self._sdk.table.create, *self.where, name)
        self._grant(TABLE_DATA_CONTRIBUTOR, "" if self.opened_whole else _TABLES + name)

    def create_container(self, name: str) -> None:
        if not find(self._sdk.blob_containers.get, *self.where, name):
            private = {"properties": {"publicAccess": "None"}}
            call(self._sdk.blob_containers.create, *self.where, name, private)
        self._grant(BLOB_DATA_CONTRIBUTOR, "" if self.opened_whole else _CONTAINERS + name)

    def delete_table(self, name: str) -> None:
        self._revoke(TABLE_DATA_CONTRIBUTOR, _TABLES + name)
        find(self._sdk.table.delete, *self.where, name)

    def delete_container(self, name: str) -> None:
        self._revoke(BLOB_DATA_CONTRIBUTOR, _CONTAINERS + name)
        find(self._sdk.blob_containers.delete, *self.where, name)

    def _read(self) -> Any:
        return find(self._sdk.storage_accounts.get_properties, *self.where)

    def _begin_creating(self) -> None:
        properties: dict[str, Any] = {
            "allowBlobPublicAccess": False,
            "minimumTlsVersion": "TLS1_2",
            "supportsHttpsTrafficOnly": True,
        }
        # Azure encrypts by default, and refuses an `encryption` that names no service.
        if self.features.key_uri:
            vault, _, key = self.features.key_uri.partition("/keys/")
            identity = {"userAssignedIdentity": self.conf.key_identity}
            if self.conf.key_application:
                identity["federatedIdentityClientId"] = self.conf.key_application
            properties["encryption"] = {
                "keySource": "Microsoft.Keyvault",
                "keyvaultproperties": {"keyvaulturi": vault, "keyname": key},
                "identity": identity,
                # Only at creation can tables be put under the account's key, and so a customer's.
                "services": {name: {"keyType": "Account"} for name in ("blob", "table")},
            }
        description = {
            "kind": "StorageV2",
            "sku": {"name": f"Standard_{self.features.redundancy}"},
            "properties": properties,
        }
        start(self._sdk.storage_accounts.begin_create, *self.where, self.creation() | description)

    def _prepare(self, found: Any) -> None:
        for role in self._account_roles:
            self._grant(role, "")

    def _begin_deleting(self) -> None:
        for role in self._account_roles:
            self._revoke(role, "")
        call(self._sdk.storage_accounts.delete, *self.where)

    def _grant(self, role: str, path: str) -> None:
        definition = (
            f"/subscriptions/{self.conf.subscription}"
            f"/providers/Microsoft.Authorization/roleDefinitions/{role}"
        )

        def assign(id: str, principal: str) -> None:
            assignment = RoleAssignmentCreateParameters(
                role_definition_id=definition,
                principal_id=principal,
                principal_type="ServicePrincipal",
            )
            try:
                self._roles.create(self._id + path, id, assignment)
            except ResourceExistsError as error:
                # Someone else has given the same role, under another id.
                if not error.error or error.error.code != "RoleAssignmentExists":
                    raise

        for id, principal in self.assignments(role, self._id + path).items():
            call(assign, id, principal)

    def _revoke(self, role: str, path: str) -> None:
        # An assignment that outlived its resource would still count against the quota.
        for id in self.assignments(role, self._id + path):
            # The worker may delete only data roles, and a missing assignment has no role to show.
            if find(self._roles.get, self._id + path, id):
                find(self._roles.delete, self._id + path, id)
