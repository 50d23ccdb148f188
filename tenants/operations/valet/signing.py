"""Sign table tokens. Only the provisioning worker comes here, since it takes the account key."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, timedelta
from typing import Any

from azure.core.credentials import AzureNamedKeyCredential
from azure.core.exceptions import AzureError, ResourceNotFoundError
from azure.data.tables import TableAccessPolicy, TableClient, generate_table_sas

from storage_backends import Unavailable
from storage_backends.slots import SLOTS
from storage_backends.transport import transport_for
from tenants.operations.models import ValetKey
from tenants.stores.conf import Azure

CLOCK_SKEW = timedelta(minutes=15)


def signed_url(
    key: ValetKey, table: TableClient, prefix: str, credential: AzureNamedKeyCredential
) -> str:
    """Return the URL of a table, with a token for the partitions that start with `prefix`."""
    # The SDK drops an empty bound, which would open that side of the table.
    assert prefix
    # Terms that are left to a stored policy end when the policy is removed.
    terms = {"policy_id": key.pk.hex} if key.revocable else _terms(key)
    token = generate_table_sas(
        credential,
        table.table_name,
        start_pk=f"{prefix}{SLOTS[0]:x}",
        end_pk=f"{prefix}{SLOTS[-1]:x}",
        protocol="https" if table.url.startswith("https:") else None,
        **terms,
    )
    return f"{table.url.removesuffix('/')}/{table.table_name}?{token}"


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


def _terms(key: ValetKey) -> dict[str, Any]:
    # The SDK writes any time with a Z, unconverted.
    start, expiry = key.issued.astimezone(UTC) - CLOCK_SKEW, key.expires.astimezone(UTC)
    return {"permission": "r", "start": start, "expiry": expiry}
