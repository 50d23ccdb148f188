from django.core.files.uploadedfile import SimpleUploadedFile

from saas.tracker.values import ATTACHMENT_BYTES
from tenants import Role
from tests.saas.tracker.clients import ISSUES, PNG


def attach(api, name, content):
    upload = SimpleUploadedFile(name, content)
    return api.client.post(f"{api.root}{ISSUES}/1/attachments", {"file": upload})


def test_only_members_download_and_only_while_the_issue_exists(profile, acme, neighbour, api):
    api.create()
    attachment = attach(api, "скриншот.png", PNG).json()
    address = acme.url(f"projects/WEB/files/{attachment['id']}/")
    viewer = acme.browser(Role.VIEWER)
    image = viewer.get(address)
    assert (image["Content-Type"], image.getvalue()) == ("image/png", PNG)
    assert image["Content-Disposition"].startswith("inline")
    assert neighbour.browser().get(address).status_code == 404

    api.delete(f"{ISSUES}/1")
    assert viewer.get(address).status_code == 404
    api.post(f"{ISSUES}/1/restore")
    assert api.get(f"{ISSUES}/1/attachments")["items"] == [attachment]
    api.delete(f"projects/WEB/attachments/{attachment['id']}")
    assert viewer.get(address).status_code == 404


def test_a_file_that_could_run_script_is_only_downloaded(api):
    api.create()
    for name in ("page.html", "drawing.svg", "disguised.png"):
        attachment = attach(api, name, b"<svg onload='x()'/>").json()
        response = api.client.get(f"{api.root}projects/WEB/attachments/{attachment['id']}")
        assert response.getvalue() == b"<svg onload='x()'/>"
        assert response["Content-Type"] == "application/octet-stream"
        assert response["Content-Disposition"].startswith("attachment")
        assert response["X-Content-Type-Options"] == "nosniff"
        assert "sandbox" in response["Content-Security-Policy"]


def test_the_size_limit_is_exact_and_a_refusal_stores_nothing(api):
    api.create()
    refused = attach(api, "large.bin", bytes(ATTACHMENT_BYTES + 1))
    assert (refused.status_code, "25 MB" in refused.json()["detail"]) == (413, True)
    assert api.get(f"{ISSUES}/1/attachments")["items"] == []
    assert attach(api, "large.bin", bytes(ATTACHMENT_BYTES)).status_code == 201


def test_a_pasted_file_joins_the_issue_whose_text_shows_it(acme, api):
    browser = acme.browser()
    upload = {"file": SimpleUploadedFile("a [b].png", PNG)}
    markdown = browser.post(acme.url("projects/WEB/files/"), upload).json()["markdown"]
    api.create(body=markdown)
    [attachment] = api.get(f"{ISSUES}/1/attachments")["items"]
    address = acme.url(f"projects/WEB/files/{attachment['id']}/")
    assert f'<img src="{address}"' in browser.get(acme.url("projects/WEB/issues/1/")).text
