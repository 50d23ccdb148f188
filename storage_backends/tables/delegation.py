"""User-delegation SAS for a table: signed under an Entra identity, with no account key.

The Tables SDK cannot do this, so it is written on the REST API.
"""

import base64
import hmac
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode
from xml.etree import ElementTree

from azure.core import PipelineClient
from azure.core.credentials import TokenCredential
from azure.core.exceptions import AzureError
from azure.core.pipeline.policies import BearerTokenCredentialPolicy
from azure.core.rest import HttpRequest

from storage_backends.errors import Unavailable
from storage_backends.transport import transport_for

VERSION = "2025-07-05"
# The parts of a delegation key, by their names in a token.
_KEY_PARTS = {
    "skoid": "SignedOid",
    "sktid": "SignedTid",
    "skt": "SignedStart",
    "ske": "SignedExpiry",
    "sks": "SignedService",
    "skv": "SignedVersion",
}
# What is signed, in order. A term that the token lacks is an empty line.
_SIGNED = (
    *("sp", "st", "se", "resource", *_KEY_PARTS, "skdutid", "sduoid"),
    *("sip", "spr", "sv", "spk", "srk", "epk", "erk"),
)

DelegationKey = dict[str, str]


def fetch_key(
    url: str, credential: TokenCredential, start: datetime, expiry: datetime, ca_file: str = ""
) -> DelegationKey:
    """Ask a table service for a key. That takes the role Storage Table Delegator."""
    request = HttpRequest(
        "POST",
        f"{url.removesuffix('/')}/?restype=service&comp=userdelegationkey",
        headers={"x-ms-version": VERSION, "Content-Type": "application/xml"},
        content=f"<KeyInfo><Start>{_time(start)}</Start><Expiry>{_time(expiry)}</Expiry></KeyInfo>",
    )
    policy = BearerTokenCredentialPolicy(credential, "https://storage.azure.com/.default")
    transport = transport_for(url, ca_file=ca_file, metered_as="tables")
    client: Any = PipelineClient(url, policies=[policy], transport=transport)
    try:
        reply = client.send_request(request)
    except AzureError as error:
        raise Unavailable(f"Table Storage failed with {type(error).__name__}.") from error
    if reply.status_code != 200:
        raise Unavailable(
            f"Table Storage answered {reply.status_code} when asked for a delegation key. Check "
            "that this service has the role Storage Table Delegator on the account."
        )
    return {part.tag: part.text or "" for part in ElementTree.fromstring(reply.content)}


def read_token(
    key: DelegationKey, account: str, table: str, first: str, last: str, expiry: datetime
) -> str:
    """Return a token that reads the partitions from `first` to `last`, both included."""
    terms = {"sv": VERSION, "tn": table, "sp": "r", "se": _time(expiry), "spr": "https"}
    terms |= {"spk": first, "epk": last} | {name: key[part] for name, part in _KEY_PARTS.items()}
    signed = terms | {"resource": f"/table/{account}/{table.lower()}"}
    text = "\n".join(signed.get(name, "") for name in _SIGNED)
    signature = hmac.digest(base64.b64decode(key["Value"]), text.encode(), "sha256")
    return urlencode(terms | {"sig": base64.b64encode(signature).decode()})


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
