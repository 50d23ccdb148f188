"""User-delegation SAS: links to one blob, signed under the application's own Entra identity."""

import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from azure.core.credentials import AzureNamedKeyCredential
from azure.core.exceptions import AzureError
from azure.storage.blob import BlobServiceClient, UserDelegationKey, generate_blob_sas

from storage_backends import Unavailable
from tenants.models import Placement
from tenants.stores.storage import storage_account

# Long enough for a download to start, and for Azure's clock to differ from this one.
LIFE = timedelta(minutes=5)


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
        expiry=datetime.now(UTC) + LIFE,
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
        return service.get_user_delegation_key(start - LIFE, start + timedelta(hours=1) + 2 * LIFE)
    except AzureError as error:
        raise Unavailable(f"Blob Storage failed with {type(error).__name__}.") from error
