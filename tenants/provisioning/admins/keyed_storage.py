"""A storage account's tables and blob containers, by its key."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from azure.core.credentials import AzureNamedKeyCredential
from azure.core.exceptions import AzureError, ResourceExistsError, ResourceNotFoundError

from storage_backends import Unavailable
from tenants.stores.storage import storage_account


class KeyedStorage:
    def __init__(self, name: str) -> None:
        self._name = name
        self._account = storage_account(name)

    def key(self) -> AzureNamedKeyCredential:
        assert isinstance(self._account.credential, AzureNamedKeyCredential)
        return self._account.credential

    def tables(self) -> list[str]:
        with self._calling():
            return [table.name for table in self._account.tables.list_tables()]

    def create_table(self, name: str) -> None:
        with self._calling():
            self._account.tables.create_table_if_not_exists(name)

    def create_container(self, name: str) -> None:
        with self._calling(), suppress(ResourceExistsError):
            self._account.blobs.create_container(name)

    def delete_table(self, name: str) -> None:
        with self._calling():
            self._account.tables.delete_table(name)

    def delete_container(self, name: str) -> None:
        with self._calling(), suppress(ResourceNotFoundError):
            self._account.blobs.delete_container(name)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except AzureError as error:
            cause = getattr(error, "reason", None) or type(error).__name__
            raise Unavailable(f"The storage account {self._name} failed: {cause}") from error
