"""Reach storage accounts, which hold Tables tenants' records and every Azure tenant's files."""

import os
from functools import lru_cache
from typing import cast

from azure.core.credentials import AzureNamedKeyCredential
from django.utils.functional import SimpleLazyObject

from storage_backends.files.blob import BlobFiles
from storage_backends.tables import StorageAccount
from tenants.models import Placement
from tenants.stores.conf import Azure, ListedStorage, Stores
from tenants.stores.identity import credential

# More than a subscription may have. A client whose key was replaced falls out in time.
ACCOUNTS_KEPT = 2048


def storage_account(name: str) -> StorageAccount:
    """Return this process's clients for an account. Makes no call."""
    if listed := Stores.get().storage_accounts.get(name):
        return _by_key(listed.name or name, listed, listed.current_key())
    return _by_token(name, Azure.get())


def files_of(placement: Placement) -> BlobFiles:
    def files() -> BlobFiles:
        return blob_folder(placement.files_account, placement.home_name, placement.id)

    # Most requests touch no file.
    return cast(BlobFiles, SimpleLazyObject(files))


def blob_folder(account: str, container: str, path: str) -> BlobFiles:
    return BlobFiles(storage_account(account).blobs, container, path)


@lru_cache(ACCOUNTS_KEPT)
def _by_key(name: str, listed: ListedStorage, key: str) -> StorageAccount:
    return StorageAccount(listed.table_url, listed.blob_url, AzureNamedKeyCredential(name, key))


@lru_cache(ACCOUNTS_KEPT)
def _by_token(name: str, conf: Azure) -> StorageAccount:
    urls = conf.table_url.format(account=name), conf.blob_url.format(account=name)
    return StorageAccount(*urls, credential(), ca_file=conf.ca_file)


os.register_at_fork(after_in_child=_by_key.cache_clear)
os.register_at_fork(after_in_child=_by_token.cache_clear)
