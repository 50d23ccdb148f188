"""What the two kinds of account have in common: how they come to be, and how they go."""

import uuid
from abc import ABC, abstractmethod
from typing import Any

from tenants.errors import NotYet, Refused
from tenants.models import Account
from tenants.models.placements import DEDICATED
from tenants.provisioning.accounts import Features
from tenants.stores.conf import Azure


class ManagedAccount(ABC):
    def __init__(self, account: Account) -> None:
        self.account = account
        self.features = Features.of(account)
        self.conf = Azure.get()
        # The first arguments of nearly every call.
        self.where = (self.conf.resource_group, account.name)
        # Whether the application's data roles are on the account, rather than on each resource.
        self.opened_whole = account.workload == DEDICATED or self.conf.role_scope == "account"

    def create_account(self) -> None:
        """Make the account if it is Freehold's to make, check it, and let the application in."""
        found = self._settled()
        if self.account.origin == Account.Origin.MADE and _state(found) in (None, "Failed"):
            # What a failed attempt leaves must go before Azure allows another.
            (self._begin_deleting if found else self._begin_creating)()
            raise NotYet
        if found is None:
            raise Refused(f"There is no {self.account} in the resource group {self.where[0]}.")
        if found.location.replace(" ", "").lower() != self.account.region:
            raise Refused(f"The {self.account} is in {found.location}, not {self.account.region}.")
        self._prepare(found)

    def delete_account(self) -> None:
        if self._settled():
            self._begin_deleting()

    def creation(self) -> dict[str, Any]:
        """Return the part of a new account's description that both services share.

        The SDKs send a plain dict as it is, so these are spelt as the REST API spells them.
        """
        body: dict[str, Any] = {"location": self.account.region, "tags": {"managed-by": "freehold"}}
        if self.features.key_uri:
            # A system-assigned identity would not exist until the account did.
            identities: dict[str, Any] = {self.conf.key_identity: {}}
            body["identity"] = {"type": "UserAssigned", "userAssignedIdentities": identities}
        return body

    def assignments(self, role: str, scope: str) -> dict[str, str]:
        """Return each principal by the id of its assignment, which is the same at every try."""
        return {
            str(uuid.uuid5(uuid.NAMESPACE_URL, f"{scope} {role} {principal}")): principal
            for principal in self.conf.principals
        }

    def _settled(self) -> Any:
        found = self._read()
        if _state(found) not in (None, "Succeeded", "Failed"):
            raise NotYet
        return found

    @abstractmethod
    def _read(self) -> Any: ...

    @abstractmethod
    def _begin_creating(self) -> None: ...

    @abstractmethod
    def _prepare(self, found: Any) -> None: ...

    @abstractmethod
    def _begin_deleting(self) -> None: ...


def _state(found: Any) -> str | None:
    return found["properties"]["provisioningState"] if found else None
