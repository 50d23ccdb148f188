"""Tenant files in Azure Blob Storage, through django-storages."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from azure.core.exceptions import AzureError, ResourceNotFoundError
from azure.storage.blob import BlobServiceClient
from django.core.files import File
from storages.backends.azure_storage import AzureStorage

from storage_backends.errors import PlacementGone, Unavailable


class BlobFiles(AzureStorage):  # type: ignore[misc]
    """One placement's blobs: a prefix in a container, reached by a client that tenants share."""

    def __init__(self, service: BlobServiceClient, container: str, prefix: str) -> None:
        # A name is never reused for other bytes, so two movers may both write it.
        super().__init__(azure_container=container, location=prefix, overwrite_files=True)
        self._service = service

    @property
    def service_client(self) -> BlobServiceClient:
        return self._service

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        content: File[bytes] = super()._open(name, mode)
        with _translated(missing=FileNotFoundError):
            # django-storages downloads on first use, which would hide a missing blob until then.
            content.seek(0)
        return content

    def _save(self, name: str, content: "File[Any]") -> str:
        with _translated():
            return str(super()._save(name, content))

    def exists(self, name: str) -> bool:
        with _translated():
            return bool(super().exists(name))

    def size(self, name: str) -> int:
        with _translated(missing=FileNotFoundError):
            return int(super().size(name))

    def delete(self, name: str) -> None:
        with _translated():
            super().delete(name)

    def folders(self) -> list[str]:
        """List the top-level folders of the whole container."""
        with _translated():
            return [each.name.rstrip("/") for each in self.client.walk_blobs()]

    def list_all(self, path: str = "") -> list[str]:
        """List this placement only. django-storages lists the whole container for ""."""
        prefix = f"{self.location}/"
        with _translated():
            names = self.client.list_blob_names(name_starts_with=prefix + path)
            return [name.removeprefix(prefix) for name in names]


@contextmanager
def _translated(missing: type[Exception] = PlacementGone) -> Iterator[None]:
    try:
        yield
    except ResourceNotFoundError as error:
        raise missing("The blob or its container does not exist.") from error
    except AzureError as error:
        raise Unavailable(f"Blob Storage failed with {type(error).__name__}.") from error
