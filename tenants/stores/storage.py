"""Reach storage accounts, which hold Tables tenants' records and every Azure tenant's files."""

import os
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import cast

from azure.core.credentials import AzureNamedKeyCredential
from azure.core.exceptions import AzureError
from azure.storage.blob import BlobServiceClient, UserDelegationKey, generate_blob_sas
from django.utils.functional import SimpleLazyObject

from storage_backends import Unavailable
from storage_backends.files.blob import BlobFiles
from storage_backends.tables import StorageAccount
from tenants.models import Placement
from tenants.stores.conf import Azure, ListedStorage, Stores
from tenants.stores.identity import credential

# More than a subscription may have. A client whose key was replaced falls out in time.
ACCOUNTS_KEPT = 2048
# Long enough for a download to start, and for Azure's clock to differ from this one.
LINK_LIFE = timedelta(minutes=5)


def storage_account(name: str) -> StorageAccount:
    """Return this process's clients for an account. Makes no call."""
    if listed := Stores.get().storage_accounts.get(name):
        return _by_key(listed.name or name, listed, listed.current_key())
    return _by_token(name, Azure.get())


def files_of(placement: Placement) -> BlobFiles:
    def files() -> BlobFiles:
        blobs = storage_account(placement.files_account).blobs
        return BlobFiles(blobs, placement.home_name, placement.id)

    # Most requests touch no file.
    return cast(BlobFiles, SimpleLazyObject(files))


@lru_cache(ACCOUNTS_KEPT)
def _by_key(name: str, listed: ListedStorage, key: str) -> StorageAccount:
    return StorageAccount(listed.table_url, listed.blob_url, AzureNamedKeyCredential(name, key))


@lru_cache(ACCOUNTS_KEPT)
def _by_token(name: str, conf: Azure) -> StorageAccount:
    urls = conf.table_url.format(account=name), conf.blob_url.format(account=name)
    return StorageAccount(*urls, credential(), ca_file=conf.ca_file)


os.register_at_fork(after_in_child=_by_key.cache_clear)
os.register_at_fork(after_in_child=_by_token.cache_clear)


def delegated_url(
    placement: Placement, name: str, content_type: str, disposition: str | None
) -> str | None:
    """Return None for an account that is reached by its key, as an emulator is."""
    account = storage_account(placement.files_account)
    if isinstance(account.credential, AzureNamedKeyCredential):
        return None
    blob = account.blobs.get_blob_client(placement.home_name, f"{placement.id}/{name}")
    token = generate_blob_sas(
        placement.files_account,
        blob.container_name,
        blob.blob_name,
        user_delegation_key=_delegation_key(account.blobs, int(time.time() // 3600)),
        permission="r",
        expiry=datetime.now(UTC) + LINK_LIFE,
        protocol="https",
        content_type=content_type,
        content_disposition=disposition,
    )
    return f"{blob.url}?{token}"


@lru_cache(256)
def _delegation_key(service: BlobServiceClient, hour: int) -> UserDelegationKey:
    """Fetch one key an hour for each account, good for the last link signed in that hour."""
    start = datetime.fromtimestamp(hour * 3600, UTC)
    try:
        return service.get_user_delegation_key(
            start - LINK_LIFE, start + timedelta(hours=1) + 2 * LINK_LIFE
        )
    except AzureError as error:
        raise Unavailable(f"Blob Storage failed with {type(error).__name__}.") from error
