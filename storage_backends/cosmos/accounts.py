"""One client for each account in each process, made on first use."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock

from azure.core.credentials import TokenCredential
from azure.cosmos import ContainerProxy, CosmosClient

from storage_backends.cosmos.failures import CredentialRefused, WeakConsistency
from storage_backends.cosmos.transport import CosmosTransport, operation
from storage_backends.errors import Throttled
from storage_backends.transport import CONNECT_TIMEOUT, READ_TIMEOUT


@dataclass(frozen=True)
class CosmosAccount:
    """How to reach an account. Building one makes no call, and an endpoint has one client.

    `credential` is a token credential, a key, or a function that returns the current key. When the
    client's credential is refused, this one is looked at again, so keys rotate without a restart.
    `single_node` exempts an emulator, which cannot be stale, from needing Strong consistency.
    """

    endpoint: str
    credential: TokenCredential | str | Callable[[], str] = field(repr=False)
    single_node: bool = False
    # The certificates to trust, in place of the usual ones.
    ca_file: str = ""

    def client(self) -> CosmosClient:
        """Return the SDK's client, for upkeep. Raises Unavailable if it cannot be made."""
        self._release_if_outdated(self._connection())
        return self._connection().client

    @contextmanager
    def container(self, database: str, name: str) -> Iterator[ContainerProxy]:
        """Lend a container. Raises Throttled if a call in the block met a key since replaced."""
        connection = self._connection()
        try:
            yield connection.container(database, name)
        except CredentialRefused as error:
            if self._release_if_outdated(connection):
                raise Throttled("The Cosmos DB account's key has changed.") from error
            raise

    def disconnect(self) -> None:
        """Close this process's client, as when the account has been deleted."""
        holder = self._holder()
        if connection := holder.connection:
            holder.release(connection)
            connection.client.close()

    def _connection(self) -> "_Connection":
        holder = self._holder()
        if connection := holder.connection:
            return connection
        # A thread that queues behind an account that is down gives up as if it had tried itself.
        if not holder.lock.acquire(timeout=CONNECT_TIMEOUT):
            raise Throttled("Cosmos DB could not be reached.")
        try:
            holder.connection = connection = holder.connection or self._connect()
            return connection
        finally:
            holder.lock.release()

    def _release_if_outdated(self, connection: "_Connection") -> bool:
        if outdated := connection.credential != self._current_credential():
            self._holder().release(connection)
        return outdated

    def _holder(self) -> "_Holder":
        key = (self.endpoint, self.single_node)
        return _holders.get(key) or _holders.setdefault(key, _Holder())

    def _connect(self) -> "_Connection":
        credential = self._current_credential()
        with operation("metadata"):
            client = CosmosClient(
                self.endpoint,
                credential,
                # Asking for Strong makes Azure refuse reads if the account is later weakened.
                consistency_level=None if self.single_node else "Strong",
                transport=CosmosTransport(self.endpoint, self.ca_file),
                connection_timeout=CONNECT_TIMEOUT,
                read_timeout=READ_TIMEOUT,
                retry_connect=0,
                retry_read=0,
                # Escaped, text outside ASCII would take up to three times the room.
                enable_compact_utf8_item_writes=True,
            )
            if not self.single_node and _consistency(client) != "Strong":
                raise WeakConsistency
        return _Connection(client, credential)

    def _current_credential(self) -> TokenCredential | str:
        return self.credential() if callable(self.credential) else self.credential


def _consistency(client: CosmosClient) -> str:
    return str((client.get_database_account().ConsistencyPolicy or {})["defaultConsistencyLevel"])


class _Connection:
    def __init__(self, client: CosmosClient, credential: TokenCredential | str) -> None:
        self.client = client
        self.credential = credential
        self._containers: dict[tuple[str, str], ContainerProxy] = {}

    def container(self, database: str, name: str) -> ContainerProxy:
        # Threads that share a proxy read its container's definition once between them.
        return self._containers.get((database, name)) or self._containers.setdefault(
            (database, name), self.client.get_database_client(database).get_container_client(name)
        )


class _Holder:
    def __init__(self) -> None:
        self.lock = Lock()
        self.connection: _Connection | None = None

    def release(self, connection: _Connection) -> None:
        """Stop handing out this connection. Calls already using it may finish."""
        with self.lock:
            if self.connection is connection:
                self.connection = None


_holders: dict[tuple[str, bool], _Holder] = {}

# A child must not share its parent's sockets, and inherits none of the clients' threads.
os.register_at_fork(after_in_child=_holders.clear)
