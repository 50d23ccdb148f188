"""The stand-in as a loopback server."""

import json
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread
from urllib.parse import parse_qs, urlsplit

from azure.core.credentials import AzureNamedKeyCredential

from storage_backends.tables import StorageAccount
from tests.standins import cosmos
from tests.standins.certificate import certificate, server_context
from tests.standins.management import identity
from tests.standins.management.cosmos_accounts import CosmosAccounts
from tests.standins.management.operations import CODES, Operations
from tests.standins.management.storage_accounts import State, StorageAccounts
from tests.standins.management.storage_door import StorageDoor
from tests.standins.management.wire import Refusal, Reply, listing, require, unknown


class ManagementStandIn:
    def __init__(self, cosmos_standin, azurite, directory):
        """`azurite` is one account's endpoints and key. What must last is kept in `directory`."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket.listen(256)
        self._server.standin = self
        self.url = f"https://127.0.0.1:{self._server.server_port}"
        self._file, self._lock = directory / "storage-accounts.json", Lock()
        self.state = State()
        if self._file.exists():
            self.state = State.model_validate_json(self._file.read_text())
        self.log, self.faults, self._unusable_keys = deque(maxlen=10_000), deque(), set()
        self.operations = Operations(self.url)
        self.data_plane = cosmos_standin
        self.cosmos = CosmosAccounts(cosmos_standin.resources, self.operations, self._unusable_keys)
        key = AzureNamedKeyCredential(azurite.get("name", "shared"), azurite["key"])
        backing = StorageAccount(azurite["table_url"], azurite["blob_url"], key)
        self.storage = StorageAccounts(self.state, backing, self.operations, self._unusable_keys)
        self._door = StorageDoor(self.state, backing, self._unusable_keys)
        self.table_tokens = self._door.tokens
        (directory / "loopback.pem").write_bytes(certificate())
        self.settings = {
            "AZURE_SUBSCRIPTION": identity.SUBSCRIPTION,
            "AZURE_RESOURCE_GROUP": identity.GROUP,
            "AZURE_PRINCIPALS": [identity.APPLICATION],
            "AZURE_KEY_IDENTITY": identity.KEY_IDENTITY,
            "AZURE_CREDENTIAL": f"{identity.__name__}.Credential",
            "AZURE_CA_FILE": str(directory / "loopback.pem"),
            "AZURE_MANAGEMENT_URL": self.url,
            "AZURE_COSMOS_URL": cosmos_standin.endpoint("{account}", tls=True),
            "AZURE_TABLE_URL": f"{self.url}/table/{{account}}",
            "AZURE_BLOB_URL": f"{self.url}/blob/{{account}}",
        }

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        self._door.close()

    def set_key_usable(self, uri, usable):
        (self._unusable_keys.discard if usable else self._unusable_keys.add)(uri)
        for name, account in self.data_plane.resources.accounts.items():
            if account.notes.get("properties", {}).get("keyVaultKeyUri") == uri:
                self.data_plane.resources.update_account(name, key_revoked=not usable)

    def serve(self, method, target, headers, body):
        if target.startswith(("/table/", "/blob/")):
            return self._door.serve(method, self.url + target, headers, body)
        with self._lock:
            try:
                self.operations.tick()
                return self._manage(method, urlsplit(target), headers, json.loads(body or "null"))
            except Refusal as refusal:
                return refusal.reply()
            except cosmos.Refusal as refusal:
                return Reply(
                    refusal.status, {"code": CODES[refusal.status], "message": str(refusal)}
                )
            finally:
                draft = self._file.with_suffix(".part")
                draft.write_text(self.state.model_dump_json())
                draft.replace(self._file)

    def _manage(self, method, url, headers, body):
        path = "/" + url.path.lstrip("/").replace("/resourcegroups/", "/resourceGroups/")
        self.log.append((method, path, body))
        if self.faults and (fault := self.faults.popleft()):
            raise fault
        if headers.get("Authorization") != f"Bearer {identity.PROVISIONER}":
            raise Refusal(403, "AuthorizationFailed", "The client has no role for this action.")
        if path.startswith("/operations/"):
            return self.operations.status(*path.split("/")[2:])
        require("api-version" in parse_qs(url.query), "The api-version is missing.")
        if not path.startswith(identity.PROVIDERS):
            raise Refusal(404, "ResourceGroupNotFound", "The resource group could not be found.")
        match path.removeprefix(identity.PROVIDERS).split("/")[1:]:
            case "Microsoft.DocumentDB", "databaseAccounts" if method == "GET":
                return listing(self.data_plane.resources.accounts)
            case "Microsoft.Storage", "storageAccounts" if method == "GET":
                return listing(self.state.accounts)
            case "Microsoft.DocumentDB", "databaseAccounts", name, "sqlDatabases" if (
                method == "GET"
            ):
                return listing(self.data_plane.resources.account(name).databases)
            case "Microsoft.DocumentDB", "databaseAccounts", name, *rest:
                return self.cosmos.serve(method, name, rest, body)
            case "Microsoft.Storage", "storageAccounts", name, *rest:
                return self.storage.serve(method, name, rest, body)
            case "Microsoft.Authorization", "permissions":
                return Reply(200, {"value": self.permissions})
        raise unknown(path)

    # What the provisioner's roles allow, as Azure would list it. Calls are not checked against it.
    permissions = (
        {"actions": ["Microsoft.DocumentDb/databaseAccounts/*"], "notActions": []},
        {"actions": ["Microsoft.Storage/storageAccounts/*"], "notActions": []},
        {"actions": ["Microsoft.Authorization/roleAssignments/*", "*/read"], "notActions": []},
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        self.request = server_context().wrap_socket(
            self.request, server_side=True, do_handshake_on_connect=False
        )
        super().setup()

    def handle(self):
        # A client may hang up at any point.
        with self.request, suppress(OSError):
            super().handle()

    def _answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.standin.serve(self.command, self.path, self.headers, body)
        content = reply.content()
        headers = {"content-type": "application/json"} if content else {}
        headers["content-length"] = len(content)
        self.send_response_only(reply.status)
        for name, value in (headers | {k.lower(): v for k, v in reply.headers.items()}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = _answer  # noqa: N815
