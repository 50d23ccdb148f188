"""A Cosmos DB account, its databases, containers and throughput, and the roles that open them."""

from typing import Any

from azure.mgmt.cosmosdb import CosmosDBManagementClient

from storage_backends.cosmos import WeakConsistency, container_definition
from tenants.errors import NotYet, Refused
from tenants.models import Account
from tenants.provisioning.admins.management.accounts import ManagedAccount
from tenants.provisioning.admins.management.calls import (
    client,
    fetch,
    find,
    post,
    resource_id,
    start,
)
from tenants.stores.conf import Stores
from tenants.stores.cosmos import CosmosPath
from tenants.tiers import Throughput

DATA_CONTRIBUTOR = "00000000-0000-0000-0000-000000000002"
_SERVERLESS = {"name": "EnableServerless"}
# The version of the REST API that can redistribute throughput.
PREVIEW = "2026-04-01-preview"
# The request units a second that a physical partition may be given.
PARTITION_UNITS = range(100, 10_001)


class ManagedCosmos(ManagedAccount):
    has_throughput = True

    def __init__(self, account: Account) -> None:
        super().__init__(account)
        sdk = client(CosmosDBManagementClient)
        self._accounts, self._sql = sdk.database_accounts, sdk.sql_resources
        self._id = resource_id(f"Microsoft.DocumentDB/databaseAccounts/{account.name}")

    def create(self, path: CosmosPath, throughput: Throughput | None, *, shared: bool) -> None:
        if not find(*self._on(path, "get_sql_{}")):
            resource: dict[str, Any] = {"id": path.container or path.database}
            if path.container:
                resource |= container_definition(shared=shared)
            properties = {"resource": resource, "options": _offer(throughput) if throughput else {}}
            start(*self._on(path, "begin_create_update_sql_{}"), {"properties": properties})
        if path.container and throughput:
            self.set_buckets(path)

    def containers(self, database: str) -> list[str]:
        pages = self._sql.list_sql_containers(*self.where, database)
        return [each["name"] for each in find(lambda: list(pages)) or []]

    def grant(self, path: CosmosPath) -> None:
        self._grant(self._id if self.opened_whole else f"{self._id}{path}")

    def delete(self, path: CosmosPath) -> None:
        for id in self.assignments(DATA_CONTRIBUTOR, f"{self._id}{path}"):
            if find(self._sql.get_sql_role_assignment, id, *self.where):
                start(self._sql.begin_delete_sql_role_assignment, id, *self.where)
        if find(*self._on(path, "get_sql_{}")):
            start(*self._on(path, "begin_delete_sql_{}"))

    def throughput(self, path: CosmosPath) -> Throughput | None:
        return _throughput(offer) if (offer := self._read_offer(path)) else None

    def scale(self, path: CosmosPath, throughput: Throughput) -> None:
        offer = self._read_offer(path)
        current = _throughput(offer) if offer else None
        if current and current.mode != throughput.mode:
            # A migration takes no figure: Azure chooses one, which is then changed.
            mode = "autoscale" if throughput.autoscale else "manual_throughput"
            start(*self._on(path, f"begin_migrate_sql_{{}}_to_{mode}"))
        if current and current != throughput:
            self._replace_offer(path, throughput, offer.get("throughputBuckets"))

    def set_buckets(self, path: CosmosPath) -> None:
        """Give a container the buckets of COSMOS_BUCKETS. With none there, leave its own."""
        wanted = Stores.get().cosmos_buckets
        if not wanted or self.features.burst_capacity or not (offer := self._read_offer(path)):
            return
        present = offer.get("throughputBuckets") or []
        if {each["id"]: each["maxThroughputPercentage"] for each in present} != wanted:
            buckets = [{"id": id, "maxThroughputPercentage": most} for id, most in wanted.items()]
            self._replace_offer(path, _throughput(offer), buckets)

    def redistribute(self, path: CosmosPath, partition: str, units: int) -> None:
        """Give a physical partition `units`, from all the others. With none, even them out."""
        shares = self._partition_units(path)
        if partition:
            _check_redistribution(shares, partition, units)
        even = max(shares.values()) - min(shares.values()) < 1
        if round(shares[partition]) == units if partition else even:
            return
        change = {
            "throughputPolicy": "custom" if partition else "equal",
            "targetPhysicalPartitionThroughputInfo": [
                {"id": id, "throughput": units} for id in shares if id == partition
            ],
            "sourcePhysicalPartitionThroughputInfo": [
                {"id": id} for id in shares if partition not in ("", id)
            ],
        }
        start(post, *self._preview(path, "redistributeThroughput", change))

    def _partition_units(self, path: CosmosPath) -> dict[str, float]:
        every = {"physicalPartitionIds": [{"id": "-1"}]}
        found = fetch(*self._preview(path, "retrieveThroughputDistribution", every))
        shares = found["properties"]["resource"]["physicalPartitionThroughputInfo"]
        return {each["id"]: each["throughput"] for each in shares}

    def _preview(self, path: CosmosPath, action: str, resource: object) -> tuple[str, Any]:
        """Return the address and body of an action on a container's throughput."""
        container = f"{self._id}/sqlDatabases/{path.database}/containers/{path.container}"
        address = f"{container}/throughputSettings/default/{action}?api-version={PREVIEW}"
        return address, {"properties": {"resource": resource}}

    def _read_offer(self, path: CosmosPath) -> Any:
        found = find(*self._on(path, "get_sql_{}_throughput"))
        offer = found["properties"]["resource"] if found else {}
        if str(offer.get("offerReplacePending")).lower() == "true":
            raise NotYet("Cosmos DB is adding partitions, which can take hours.", after=60)
        return offer

    def _replace_offer(self, path: CosmosPath, throughput: Throughput, buckets: Any) -> None:
        # A PUT replaces the whole offer, so buckets that it left out could be lost.
        offer = _offer(throughput) | ({"throughputBuckets": buckets} if buckets else {})
        change = {"properties": {"resource": offer}}
        start(*self._on(path, "begin_update_sql_{}_throughput"), change)

    def _on(self, path: CosmosPath, method: str) -> tuple[Any, ...]:
        """Return the SDK's method for a database or a container, and its leading arguments."""
        name = method.format("container" if path.container else "database")
        return getattr(self._sql, name), *self.where, *filter(None, path)

    def _read(self) -> Any:
        return find(self._accounts.get, *self.where)

    def _begin_creating(self) -> None:
        features = self.features
        regions = [self.account.region, *features.replicas]
        properties: dict[str, Any] = {
            "databaseAccountOfferType": "Standard",
            "locations": [
                {"locationName": region, "failoverPriority": priority}
                for priority, region in enumerate(regions)
            ],
            "enableAutomaticFailover": bool(features.replicas),
            "consistencyPolicy": {"defaultConsistencyLevel": "Strong"},
            "disableLocalAuth": True,
            "minimalTlsVersion": "Tls12",
            "capabilities": [_SERVERLESS] if features.serverless else [],
            **self._switches(),
        }
        if features.backup_days:
            properties["backupPolicy"] = {
                "type": "Continuous",
                "continuousModeProperties": {"tier": f"Continuous{features.backup_days}Days"},
            }
        if features.key_uri:
            identity = f"UserAssignedIdentity={self.conf.key_identity}"
            if self.conf.key_application:
                identity += f"&FederatedClientId={self.conf.key_application}"
            properties |= {"keyVaultKeyUri": features.key_uri, "defaultIdentity": identity}
        description = self.creation() | {"kind": "GlobalDocumentDB", "properties": properties}
        start(self._accounts.begin_create_or_update, *self.where, description)

    def _prepare(self, found: Any) -> None:
        has = found["properties"]
        if has["consistencyPolicy"]["defaultConsistencyLevel"] != "Strong":
            raise Refused(str(WeakConsistency()))
        if (_SERVERLESS in has.get("capabilities", [])) != self.features.serverless:
            raise Refused(f"The {self.account} and its tier must both be serverless, or neither.")
        if lacking := {name: True for name in self._switches() if not has.get(name)}:
            start(self._accounts.begin_update, *self.where, {"properties": lacking})
        if self.opened_whole:
            self._grant(self._id)

    def _switches(self) -> dict[str, bool]:
        switches = {
            "enableBurstCapacity": self.features.burst_capacity,
            "enablePriorityBasedExecution": self.features.priorities,
        }
        return {name: on for name, on in switches.items() if on}

    def _begin_deleting(self) -> None:
        start(self._accounts.begin_delete, *self.where)

    def _grant(self, scope: str) -> None:
        for id, principal in self.assignments(DATA_CONTRIBUTOR, scope).items():
            if not find(self._sql.get_sql_role_assignment, id, *self.where):
                assignment = {
                    "roleDefinitionId": f"{self._id}/sqlRoleDefinitions/{DATA_CONTRIBUTOR}",
                    "scope": scope,
                    "principalId": principal,
                }
                begin = self._sql.begin_create_update_sql_role_assignment
                start(begin, id, *self.where, {"properties": assignment})


def _offer(throughput: Throughput) -> dict[str, Any]:
    if throughput.autoscale:
        return {"autoscaleSettings": {"maxThroughput": throughput.units}}
    return {"throughput": throughput.units}


def _throughput(offer: Any) -> Throughput:
    if autoscale := offer.get("autoscaleSettings"):
        return Throughput(mode="autoscale", units=autoscale["maxThroughput"])
    return Throughput(mode="manual", units=offer["throughput"])


def _check_redistribution(shares: dict[str, float], partition: str, units: int) -> None:
    if len(shares) == 1:
        raise Refused("The container has one physical partition, which has all its throughput.")
    if partition not in shares:
        raise Refused(f"The container's physical partitions are {', '.join(shares)}.")
    if units not in PARTITION_UNITS:
        raise Refused("A physical partition takes 100 to 10,000 RU/s.")
