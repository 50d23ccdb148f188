from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from azure.storage.blob import BlobServiceClient, UserDelegationKey
from django.core.files.base import ContentFile

from storage_backends import DoesNotExist, save_file
from storage_backends.tables import StorageAccount
from tenants import serve_file
from tenants.stores import delegation
from tenants.testing.azurite import KEY
from tests.standins.cosmos import DummyCredential
from tests.tenants.operations.usage import home


def test_file_is_streamed_where_there_is_no_entra_identity(profile, acme, neighbour):
    with acme.enter():
        name = save_file(ContentFile(b"<script>"))
        response = serve_file(name, filename="résumé.html")
    assert response.getvalue() == b"<script>"
    assert response["Content-Disposition"] == "attachment; filename*=utf-8''r%C3%A9sum%C3%A9.html"
    with neighbour.enter(), pytest.raises(DoesNotExist):
        serve_file(name, filename="a")


def test_under_entra_a_download_is_a_brief_link_to_one_blob(tables, acme, monkeypatch):
    """This Azurite cannot check such a link, so the test reads its signed terms."""
    asked = []

    def delegation_key(service, start, expiry):
        asked.append((start, expiry))
        key = UserDelegationKey()
        key.signed_oid, key.signed_tid, key.value = "identity", "directory", KEY
        return key

    account = StorageAccount("", "https://files.blob.example", DummyCredential("identity"))
    monkeypatch.setattr(BlobServiceClient, "get_user_delegation_key", delegation_key)
    monkeypatch.setattr(delegation, "storage_account", lambda name: account)
    with acme.enter():
        name = save_file(ContentFile(b"bytes"))
        links = [serve_file(name, filename="a.pdf")["Location"] for _ in range(3)]
        assert serve_file(name, filename="a.png", inline=True).getvalue() == b"bytes"
        with pytest.raises(DoesNotExist):
            serve_file("../elsewhere", filename="a")

    link = urlsplit(links[0])
    signed = dict(parse_qsl(link.query))
    assert link.path == f"/{home(acme).home_name}/{home(acme).pk}/{name}"
    assert [signed[term] for term in ("sr", "sp", "spr", "skoid")] == [
        "b",
        "r",
        "https",
        "identity",
    ]
    assert signed["rscd"] == 'attachment; filename="a.pdf"'
    expiry = datetime.fromisoformat(signed["se"])
    assert expiry <= datetime.now(UTC) + timedelta(minutes=5)
    assert len(asked) < 3
    assert expiry < asked[0][1]
