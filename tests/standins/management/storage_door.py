"""The data plane of the storage accounts made here: check each call, then pass it to Azurite."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import requests
from azure.data import tables
from azure.storage import blob

from tests.standins.management.table_tokens import TableTokens
from tests.standins.management.wire import Reply

_NOT_PASSED_ON = {"authorization", "host", "connection", "content-length", "transfer-encoding"}


class StorageDoor:
    def __init__(self, state, azurite, unusable_keys):
        self._state = state
        self._unusable_keys = unusable_keys
        self._urls = {"table": azurite.table_url, "blob": azurite.blob_url}
        self.tokens = TableTokens()
        self._session = requests.Session()
        self._session.trust_env = False
        key, expiry = azurite.credential, datetime.now(UTC) + timedelta(days=365)
        everything = tables.ResourceTypes(service=True, object=True, container=True)
        self._signatures = {
            "table": tables.generate_account_sas(key, everything, "rwdlacu", expiry),
            "blob": blob.generate_account_sas(*key.named_key, "sco", "rwdlac", expiry),
        }

    def close(self):
        self._session.close()

    def serve(self, method, url, headers, body):
        root, service, name, rest = re.fullmatch(r"(.*?/(table|blob)/(\w+))(.*)", url).groups()
        # A transaction names its table only in its parts.
        named = body.decode().partition(root)[2] if rest == "/$batch" else rest
        resource = re.match(r"/?([\w-]*)", named)[1]
        principal = headers.get("Authorization", "").removeprefix("Bearer ")
        path, _, query = rest.partition("?")
        terms, account = dict(parse_qsl(query)), self._state.accounts.get(name)
        if service == "table" and terms.get("comp") == "userdelegationkey":
            if principal in self.tokens.delegators:
                return self.tokens.delegation_key(principal, body)
        elif terms.get("comp") == "acl" and principal.startswith(f"SharedKey {name}:"):
            return self.tokens.set_policies(resource, body)
        elif service == "table" and "sig" in terms and account:
            if not self.tokens.allows(method, name, account.keys[0], resource, path, terms):
                return _refuse(service, 403, "AuthorizationFailure")
            # A delegated token can do no more than its signer.
            principal = terms.get("skoid")
            rest = "?".join([path, "&".join(re.findall(r"(?:\$|%24)[^&]+", query))])
        if refusal := self._refusal(service, name, resource, principal):
            return _refuse(service, *refusal)
        target = self._urls[service]
        reply = self._session.request(
            method,
            f"{target}{rest}{'&' if '?' in rest else '?'}{self._signatures[service]}",
            headers=_passed_on(headers),
            data=body.replace(root.encode(), target.encode()) if rest == "/$batch" else body,
        )
        passed = _passed_on(reply.headers)
        if method == "HEAD":
            passed["Content-Length"] = reply.headers.get("Content-Length", 0)
        content = self.tokens.visible(terms, reply.content) if "spk" in terms else reply.content
        return Reply(reply.status_code, content, passed)

    def _refusal(self, service, name, resource, principal):
        account = self._state.accounts.get(name)
        if account is None:
            return 403, "AuthenticationFailed"
        if principal is not None and not any(
            (role.account, role.role, role.principal) == (name, service, principal)
            and role.resource in ("", resource)
            for role in list(self._state.roles.values())
        ):
            return 403, "AuthorizationPermissionMismatch"
        if account.key_uri in self._unusable_keys:
            services = account.description["properties"]["encryption"].get("services", {})
            # Tables are under the customer's key only if that was asked for at creation.
            if service == "blob" or services.get("table") == {"keyType": "Account"}:
                return 403, "KeyVaultEncryptionKeyNotFound"
        if resource not in account.holds[service]:
            return 404, "TableNotFound" if service == "table" else "ContainerNotFound"
        return None


def _passed_on(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _NOT_PASSED_ON}


def _refuse(service, status, code):
    headers = {"x-ms-error-code": code}
    if service == "table":
        return Reply(status, {"odata.error": {"code": code, "message": {"value": code}}}, headers)
    body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
    return Reply(status, body, headers | {"Content-Type": "application/xml"})
