"""Microsoft.Storage/storageAccounts, with their tables, blob containers and role assignments."""

import re
import uuid
from contextlib import suppress

from azure.core.exceptions import ResourceExistsError
from azure.mgmt.storage import types
from pydantic import BaseModel, Field

from tests.standins.cosmos.models import new_key
from tests.standins.management.identity import SUBSCRIPTION
from tests.standins.management.wire import (
    Refusal,
    Reply,
    check,
    listing,
    missing,
    only,
    require,
    unknown,
)

ROLES = {
    "0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3": "table",
    "ba92f5b4-2d11-453d-a403-e96b0029c9fe": "blob",
    "db58b8e5-c6ad-4a2a-8342-4190687cbf4a": "delegator",
}
NAMES = {"table": r"(?!tables$)[A-Za-z][A-Za-z0-9]{2,62}", "blob": r"[a-z0-9](-?[a-z0-9]){2,62}"}


class Role(BaseModel):
    account: str
    # The table or container, or "" for the whole account.
    resource: str
    role: str
    principal: str


class Account(BaseModel):
    description: dict
    keys: list[str] = Field(default_factory=lambda: [new_key(), new_key()])
    # The names of its tables and of its blob containers.
    holds: dict[str, set[str]] = {"table": set(), "blob": set()}

    @property
    def key_uri(self):
        key = self.description["properties"].get("encryption", {}).get("keyvaultproperties")
        return key and f"{key['keyvaulturi']}/keys/{key['keyname']}"


class State(BaseModel):
    accounts: dict[str, Account] = {}
    # As on Azure, these outlive what they are scoped to.
    roles: dict[str, Role] = {}


class StorageAccounts:
    def __init__(self, state, azurite, operations, unusable_keys):
        self._state = state
        self._azurite = azurite
        self._operations = operations
        self._unusable_keys = unusable_keys
        self._creating = {}

    def serve(self, method, name, path, body):
        account = self._state.accounts.get(name)
        match method, *path:
            case ("PUT",):
                return self._create(name, body)
            case ("GET",) if name in self._creating:
                return _describe(self._creating[name], "ResolvingDNS")
            case _ if account is None:
                raise missing(f"The storage account {name}")
            case ("GET",):
                return _describe(account, "Succeeded")
            case ("DELETE",):
                self.delete(name)
                return Reply(200)
            case "POST", "listKeys":
                return Reply(200, {"keys": [{"value": key} for key in account.keys]})
            case _, *scope, "providers", "Microsoft.Authorization", "roleAssignments", id:
                return self._role(method, name, scope, id, body)
            case "GET", "tableServices", "default", "tables":
                return listing(account.holds["table"])
            case _, "tableServices", "default", "tables", table:
                return self._resource(method, account, "table", table)
            case _, "blobServices", "default", "containers", container:
                check(body or {}, types.BlobContainer)
                return self._resource(method, account, "blob", container)
        raise unknown(f"{method} {'/'.join(path)}")

    def add(self, name, description):
        """Make an account at once, as a deployment template would have."""
        self._state.accounts[name] = Account(description=description)

    def delete(self, name):
        account = self._state.accounts.pop(name)
        for service, names in account.holds.items():
            for resource in list(names):
                self._resource("DELETE", account, service, resource)

    def _create(self, name, body):
        check(body, types.StorageAccountCreateParameters)
        require(re.fullmatch(r"[a-z0-9]{3,24}", name), "The name is not valid.")
        require(name not in self._state.accounts, "The stand-in replaces no account.")
        encryption = body.get("properties", {}).get("encryption")
        if encryption and not encryption.get("services"):
            raise Refusal(400, "MissingEncryptionService", "The encryption names no service.")
        account = Account(description=body)
        if account.key_uri:
            identity = body["properties"]["encryption"]["identity"]["userAssignedIdentity"]
            require(identity in body["identity"]["userAssignedIdentities"], "Assign the identity.")
            if account.key_uri in self._unusable_keys:
                raise Refusal(400, "KeyVaultAuthenticationFailure", "The key may not be used.")

        def finish():
            self._state.accounts[name] = self._creating.pop(name)

        headers = self._operations.start(f"storage {name}", finish, header="Location")
        self._creating[name] = account
        return Reply(202, headers=headers)

    def _resource(self, method, account, service, name):
        require(re.fullmatch(NAMES[service], name), f"{name} is not a valid name.")
        tables, blobs = self._azurite.tables, self._azurite.blobs
        if method == "PUT":
            with suppress(ResourceExistsError):
                (tables.create_table if service == "table" else blobs.create_container)(name)
            account.holds[service].add(name)
        elif method == "DELETE":
            if name in account.holds[service]:
                (tables.delete_table if service == "table" else blobs.delete_container)(name)
                account.holds[service].remove(name)
            return Reply(204)
        elif name not in account.holds[service]:
            raise missing(name)
        return Reply(200, {"name": name})

    def _role(self, method, account, scope, id, body):
        require(str(uuid.UUID(id)) == id, "A role assignment's id is a GUID.")
        roles = self._state.roles
        if method != "PUT" and id not in roles:
            # Azure may only answer 204. The worker's condition, on the role, could also fail.
            raise missing(id) if method == "GET" else Refusal(403, "AuthorizationFailed")
        if method == "DELETE":
            del roles[id]
        if method != "PUT":
            return Reply(200, {"name": id})
        given = only(body["properties"], "roleDefinitionId", "principalId", "principalType")
        role = given["roleDefinitionId"].removeprefix(
            f"/subscriptions/{SUBSCRIPTION}/providers/Microsoft.Authorization/roleDefinitions/"
        )
        require(role in ROLES, "The role does not exist.")
        if scope:
            self.serve("GET", account, scope, None)
        assignment = Role(
            account=account,
            resource=scope[-1] if scope else "",
            role=ROLES[role],
            principal=given["principalId"],
        )
        if assignment in roles.values() and id not in roles:
            raise Refusal(409, "RoleAssignmentExists", "The role assignment already exists.")
        roles[id] = assignment
        return Reply(201, {"name": id})


def _describe(account, state):
    properties = account.description["properties"] | {"provisioningState": state}
    return Reply(200, account.description | {"properties": properties})
