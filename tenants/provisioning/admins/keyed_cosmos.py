"""A Cosmos DB account's databases, containers and throughput, by its key."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from azure.core.exceptions import AzureError
from azure.cosmos import ContainerProxy, DatabaseProxy, PartitionKey, ThroughputProperties
from azure.cosmos.exceptions import (
    CosmosHttpResponseError,
    CosmosResourceExistsError,
    CosmosResourceNotFoundError,
)

from storage_backends import Unavailable
from storage_backends.cosmos import container_definition
from tenants.errors import Refused
from tenants.stores.cosmos import CosmosPath, cosmos_account
from tenants.tiers import Throughput


class KeyedCosmos:
    def __init__(self, name: str) -> None:
        self._name = name
        self._account = cosmos_account(name)
        # Emulators accept a throughput and cannot read it back.
        self.has_throughput = not self._account.single_node

    def create(self, path: CosmosPath, throughput: Throughput | None, *, shared: bool) -> None:
        offer = _offer(throughput) if throughput else None
        with self._calling(), suppress(CosmosResourceExistsError):
            if not path.container:
                self._account.client().create_database(path.database, offer_throughput=offer)
                return
            definition = container_definition(shared=shared)
            paths, kind = (definition["partitionKey"][part] for part in ("paths", "kind"))
            self._database(path).create_container(
                path.container,
                PartitionKey(paths if shared else paths[0], kind=kind),
                indexing_policy=definition["indexingPolicy"],
                offer_throughput=offer,
            )

    def containers(self, database: str) -> list[str]:
        with self._calling(), suppress(CosmosResourceNotFoundError):
            return [each["id"] for each in self._database(CosmosPath(database)).list_containers()]
        return []

    def databases(self) -> list[str]:
        with self._calling():
            return [each["id"] for each in self._account.client().list_databases()]

    def grant(self, path: CosmosPath) -> None:
        """A key already opens the whole account."""

    def delete(self, path: CosmosPath) -> None:
        with self._calling(), suppress(CosmosResourceNotFoundError):
            if path.container:
                self._database(path).delete_container(path.container)
            else:
                self._account.client().delete_database(path.database)

    def throughput(self, path: CosmosPath) -> Throughput | None:
        with self._calling():
            try:
                offer = self._resource(path).get_throughput()
            except (AttributeError, CosmosResourceNotFoundError) as error:
                # The SDK trips over its own 404 for a resource with no throughput.
                if isinstance(error, AttributeError) and not isinstance(
                    error.__context__, CosmosResourceNotFoundError
                ):
                    raise
                return None
        if most := offer.auto_scale_max_throughput:
            return Throughput(mode="autoscale", units=most)
        return Throughput(mode="manual", units=offer.offer_throughput)

    def scale(self, path: CosmosPath, throughput: Throughput) -> None:
        current = self.throughput(path) if self.has_throughput else None
        if current and current.mode != throughput.mode:
            raise Refused("An account's key cannot change between manual and autoscale.")
        if current and current != throughput:
            with self._calling():
                self._resource(path).replace_throughput(_offer(throughput))

    def _database(self, path: CosmosPath) -> DatabaseProxy:
        return self._account.client().get_database_client(path.database)

    def _resource(self, path: CosmosPath) -> DatabaseProxy | ContainerProxy:
        database = self._database(path)
        return database.get_container_client(path.container) if path.container else database

    @contextmanager
    def _calling(self) -> Iterator[None]:
        account = f"The Cosmos DB account {self._name}"
        try:
            yield
        except CosmosHttpResponseError as error:
            final = error.status_code in (400, 403)
            raise (Refused if final else Unavailable)(
                f"{account} answered {error.status_code}: {error.http_error_message}"
            ) from error
        except AzureError as error:
            raise Unavailable(f"{account} could not be reached.") from error


def _offer(throughput: Throughput) -> int | ThroughputProperties:
    if throughput.autoscale:
        return ThroughputProperties(auto_scale_max_throughput=throughput.units)
    return throughput.units
