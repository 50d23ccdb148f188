"""An owner's way out, in Chromium, with a real worker."""

from playwright.sync_api import expect

from tests.support.browser import inspect, sign_in


def test_an_owner_exports_deletes_and_thinks_again(demo, page, tmp_path):
    slug = demo.workspace("--name", "Design team")
    api = demo.api(slug)
    api.post("projects", json={"key": "WEB", "name": "Website"})
    issue = api.post("projects/WEB/issues", json={"title": "Keep me", "body": "Text"}).json()
    sign_in(page, demo)
    page.goto(f"{demo.url}/w/{slug}/settings/delete/")
    page.get_by_label("to confirm").fill("yes")
    page.get_by_role("button", name="Delete this workspace").click()
    expect(page.get_by_text("That is not this workspace")).to_be_visible()
    inspect(page, "delete")
    page.get_by_label("to confirm").fill(slug)
    page.get_by_role("button", name="Delete this workspace").click()
    expect(page.get_by_text("will be deleted on")).to_be_visible()
    inspect(page, "delete-pending")
    assert api.get("projects").status_code == 403

    page.goto(f"{demo.url}/w/{slug}/settings/export/")
    page.get_by_role("button", name="Make an export").click()
    with page.expect_download(timeout=60_000) as download:
        page.get_by_role("link", name="Download").click(timeout=60_000)
    download.value.save_as(archive := tmp_path / download.value.suggested_filename)
    inspect(page, "export")

    page.goto(f"{demo.url}/w/{slug}/settings/delete/")
    page.get_by_role("button", name="Cancel the deletion").click()
    expect(page.get_by_text("The deletion is cancelled.")).to_be_visible()
    assert api.get("projects").status_code == 200

    demo.manage("tenant", "restore", archive, "--as", f"{slug}-2", "--owner", "new@example.com")
    copy = demo.api(f"{slug}-2", "new@example.com")
    assert copy.get("projects/WEB/issues/1").json() == issue
    assert copy.post("projects/WEB/issues", json={"title": "Next"}).json()["number"] == 2
