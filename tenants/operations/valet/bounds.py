"""Use a valet key as its holder would, to see that the service holds it to its bounds."""

from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode

from azure.core.credentials import AzureSasCredential
from azure.core.exceptions import AzureError, HttpResponseError
from azure.data.tables import TableClient

from storage_backends import Unavailable
from storage_backends.contract import Record
from storage_backends.tables.entities import RECORD_PREFIX
from storage_backends.transport import transport_for
from tenants.errors import Refused
from tenants.stores.conf import Azure


class Holder:
    def __init__(self, url: str) -> None:
        self._address, _, token = url.partition("?")
        self._terms = dict(parse_qsl(token))
        # Left in the URL, a token would lose the terms that the SDK does not know.
        self._table = TableClient.from_table_url(
            self._address,
            credential=AzureSasCredential(token),
            transport=transport_for(self._address, ca_file=Azure.get().ca_file),
            retry_total=0,
        )

    def reads(self, canary: Record, partition: str = "") -> bool:
        """Say whether the key reads a record, by default in its own first partition."""
        partition, row = partition or self._terms["spk"], RECORD_PREFIX + canary.key
        return _succeeds(lambda: self._table.get_entity(partition, row))

    def check(self, canary: Record, other_prefix: str) -> None:
        """Raise Refused unless the key reads its own canary, and can do no more."""
        theirs, own_row = f"{other_prefix}0", {"PartitionKey": self._terms["spk"], "RowKey": "x"}
        if not self.reads(canary):
            raise Refused("The key cannot read its own workspace's rows.")
        widened = Holder(f"{self._address}?{urlencode(self._terms | {'spk': theirs})}")
        query = self._table.query_entities("PartitionKey eq @key", parameters={"key": theirs})
        breaches = {
            "read another workspace's row": self.reads(canary, theirs),
            "listed another workspace's rows": _succeeds(lambda: list(query)),
            "worked with its bounds altered": widened.reads(canary),
            "wrote a row": _succeeds(lambda: self._table.create_entity(own_row)),
        }
        if found := [breach for breach, happened in breaches.items() if happened]:
            raise Refused(
                f"The key {' and '.join(found)}. Issue no valet keys on this account. Azurite is "
                "known to ignore a key's range."
            )


def _succeeds(call: Callable[[], object]) -> bool:
    try:
        return bool(call())
    except AzureError as error:
        # Any other failure says nothing about what the key allows.
        if isinstance(error, HttpResponseError) and error.status_code in (403, 404):
            return False
        raise Unavailable(f"Table Storage failed with {type(error).__name__}.") from error
