"""Tokens for a table, by account key or by delegation. Unlike on Azurite, their range holds."""

import base64
import hmac
import json
import re
from datetime import UTC, datetime
from urllib.parse import unquote
from xml.etree import ElementTree

from tests.standins.cosmos.models import new_key
from tests.standins.management.wire import Reply


class TableTokens:
    def __init__(self):
        # Who has the role Storage Table Delegator, which the deployment template gives.
        self.delegators = set()
        self._policies, self._delegation_key = {}, new_key()

    def delegation_key(self, principal, body):
        asked = ElementTree.fromstring(body)
        parts = {
            "SignedOid": principal,
            "SignedTid": "directory",
            "SignedStart": asked.findtext("Start"),
            "SignedExpiry": asked.findtext("Expiry"),
            "SignedService": "t",
            "SignedVersion": "2025-07-05",
            "Value": self._delegation_key,
        }
        inner = "".join(f"<{name}>{text}</{name}>" for name, text in parts.items())
        return Reply(200, f"<UserDelegationKey>{inner}</UserDelegationKey>".encode())

    def set_policies(self, table, body):
        self._policies[table] = {
            each.findtext("Id"): {
                "sp": each.findtext("AccessPolicy/Permission"),
                "se": each.findtext("AccessPolicy/Expiry"),
            }
            for each in (ElementTree.fromstring(body) if body else ())
        }
        return Reply(204)

    def allows(self, method, account, account_key, table, path, terms):
        who, key = "si", account_key
        if "skoid" in terms:
            who, key = "skoid sktid skt ske sks skv skdutid sduoid", self._delegation_key
        names = f"sp st se resource {who} sip spr sv spk srk epk erk".split()
        signed = terms | {"resource": f"/table/{account}/{table.lower()}"}
        text = "\n".join(signed.get(name, "") for name in names)
        signature = hmac.digest(base64.b64decode(key), text.encode(), "sha256")
        granted = self._policies.get(table, {}).get(terms["si"], {}) if "si" in terms else terms
        named = re.search(r"PartitionKey='(.*?)'", unquote(path))
        return (
            base64.b64encode(signature).decode() == terms["sig"]
            and (method, granted.get("sp")) == ("GET", "r")
            and min(granted["se"], terms.get("ske", "9")) > f"{datetime.now(UTC):%FT%TZ}"
            and (not named or self.in_range(terms, named[1]))
        )

    def in_range(self, terms, partition):
        return terms.get("spk", "") <= partition <= terms.get("epk", "~")

    def visible(self, terms, content):
        """Leave out of a query's reply the rows that lie outside the token's range."""
        reply = json.loads(content)
        if "value" in reply:
            rows = reply["value"]
            reply["value"] = [row for row in rows if self.in_range(terms, row["PartitionKey"])]
        return json.dumps(reply).encode()
