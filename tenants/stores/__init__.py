"""Reach a placement in its store. An engine's module, and so its SDK, loads on first use."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from storage_backends import contract
from tenants.models import Placement

if TYPE_CHECKING:
    from storage_backends.files.blob import BlobFiles


def connect(placement: Placement) -> contract.BasePlacement:
    """Return the placement in its store. Makes no call and no catalog statement."""
    stored: contract.BasePlacement = _module(placement.engine).connect(placement)
    return stored


def blob_folder(account: str, container: str, path: str) -> "BlobFiles":
    """Return a folder in Blob Storage. Makes no call."""
    folder: BlobFiles = _module("storage").blob_folder(account, container, path)
    return folder


def download_url(placement: Placement, name: str, content_type: str, disposition: str) -> str:
    """Return a short-lived link to a file in Blob Storage, or "" if none can be signed."""
    if not placement.files_account:
        return ""
    return str(
        _module("delegation").delegated_url(placement, name, content_type, disposition) or ""
    )


@cache
def _module(name: str) -> Any:
    return import_module(f"{__name__}.{name}")
