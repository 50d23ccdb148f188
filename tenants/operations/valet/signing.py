"""Sign table tokens: by account key in the provisioning worker, or by delegation anywhere."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from azure.core.credentials import AzureNamedKeyCredential
from azure.core.exceptions import AzureError, ResourceNotFoundError
from azure.data.tables import TableAccessPolicy, TableClient, generate_table_sas

from storage_backends import Unavailable
from storage_backends.slots import SLOTS
from storage_backends.tables import delegation
from storage_backends.transport import transport_for
from tenants.operations.models import ValetKey
from tenants.stores import identity, tables
from tenants.stores.conf import Azure

CLOCK_SKEW = timedelta(minutes=15)


def signed_url(
    key: ValetKey, table: TableClient, prefix: str, credential: AzureNamedKeyCredential
) -> str:
    """Return the URL of a table, with a token for the partitions that start with `prefix`."""
    first, last = _bounds(prefix)
    # Terms that are left to a stored policy end when the policy is removed.
    terms = {"policy_id": key.pk.hex} if key.revocable else _terms(key)
    token = generate_table_sas(
        credential,
        table.table_name,
        start_pk=first,
        end_pk=last,
        protocol="https" if table.url.startswith("https:") else None,
        **terms,
    )
    return f"{table.url.removesuffix('/')}/{table.table_name}?{token}"


def delegated_url(key: ValetKey) -> str:
    """As signed_url(), under this process's own identity. No stored policy can revoke it."""
    stored, account = tables.connect(key.placement), key.placement.account
    url, table = stored.table.url.removesuffix("/"), stored.table.table_name
    signer = _delegation_key(url, int(time.time() // 3600))
    token = delegation.read_token(signer, account, table, *_bounds(stored.key_prefix), key.expires)
    return f"{url}/{table}?{token}"


def set_policies(
    table: TableClient, credential: AzureNamedKeyCredential, keys: Sequence[ValetKey]
) -> None:
    """Azure replaces a table's policies all at once, so give every key that should still work."""
    policies: Any = {key.pk.hex: TableAccessPolicy(**_terms(key)) for key in keys}
    # A client of its own, since Azure accepts only the account key for this call.
    transport = transport_for(table.url, ca_file=Azure.get().ca_file, metered_as="tables")
    client = TableClient(table.url, table.table_name, credential=credential, transport=transport)
    try:
        # A table that has been purged took its policies with it.
        with suppress(ResourceNotFoundError):
            client.set_table_access_policy(policies, retry_total=0)
    except AzureError as error:
        raise Unavailable(f"Table Storage failed with {type(error).__name__}.") from error


@lru_cache(256)
def _delegation_key(url: str, hour: int) -> delegation.DelegationKey:
    """Fetch one key an hour for each account, good for the last token signed in that hour."""
    start = datetime.fromtimestamp(hour * 3600, UTC)
    life = start - CLOCK_SKEW, start + timedelta(hours=2) + CLOCK_SKEW
    return delegation.fetch_key(url, identity.credential(), *life, Azure.get().ca_file)


def _bounds(prefix: str) -> tuple[str, str]:
    # An empty bound would open that side of the table.
    assert prefix
    return f"{prefix}{SLOTS[0]:x}", f"{prefix}{SLOTS[-1]:x}"


def _terms(key: ValetKey) -> dict[str, Any]:
    # The SDK writes any time with a Z, unconverted.
    start, expiry = key.issued.astimezone(UTC) - CLOCK_SKEW, key.expires.astimezone(UTC)
    return {"permission": "r", "start": start, "expiry": expiry}
