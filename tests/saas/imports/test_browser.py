"""The import pages in Chromium, against the demo and its real worker."""

from playwright.sync_api import expect

from tests.support.browser import inspect, sign_in

FILE = (
    "Work,State,Owner,Due,Tags,Cost\n"
    'Plan the launch,Simmering,The boss,3/4/2024,"launch, <b>bold</b>",10\n'
    "Book the room,Done,,5/6/2024,,20\n"
    ",Done,,,,30\n"
)


def open_upload_page(page, demo):
    slug = demo.workspace()
    api = demo.api(slug)
    assert api.post("projects", json={"key": "WEB", "name": "Website"}).status_code == 201
    sign_in(page, demo)
    page.goto(f"{demo.url}/w/{slug}/projects/WEB/imports/")
    return api


def upload(page, content):
    file = {"name": "launch.csv", "mimeType": "text/csv", "buffer": content.encode()}
    page.get_by_label("CSV or Excel file").set_input_files(file)
    page.get_by_role("button", name="Upload and preview").click()


def test_a_user_corrects_the_preview_and_imports(page, demo):
    api = open_upload_page(page, demo)
    upload(page, 'Title\n"Never closed\n')
    expect(page.get_by_text("Row 2 has a cell that opens with a quote")).to_be_visible()
    inspect(page, "import-upload")

    upload(page, FILE)
    expect(page.locator("#preview [role=alert]")).to_contain_text("No column holds the title")
    page.get_by_label("Work", exact=True).select_option("Title")
    expect(page.locator("#preview [role=alert]")).to_contain_text("ambiguous")
    inspect(page, "import-question")
    page.get_by_label("Numeric dates").select_option("DMY")
    expect(page.get_by_role("cell", name="3 Apr 2024")).to_be_visible()
    expect(page.get_by_role("cell", name="launch, <b>bold</b>")).to_be_visible()
    inspect(page, "import-preview")
    page.get_by_label("Simmering").select_option("Backlog")
    expect(page.get_by_role("cell", name="Backlog")).to_be_visible()
    page.get_by_label("The boss").select_option("owner@example.com")
    page.get_by_role("button", name="Import 3 rows").click()

    expect(page.get_by_role("heading", name="Imported 2 issues")).to_be_visible()
    expect(page.get_by_role("row", name="4 Not imported: it has no title.")).to_be_visible()
    inspect(page, "import-done")
    issue = api.get("projects/WEB/issues/1").json()
    assert (issue["status"], issue["due"]) == ("backlog", "2024-04-03")
    assert "owner@example.com" in str(issue["assignee"])


def test_importing_needs_no_javascript(new_page, demo):
    page = new_page(java_script_enabled=False)
    open_upload_page(page, demo)
    upload(page, FILE)
    page.get_by_role("button", name="Discard").click()
    expect(page.get_by_text("Nothing has been imported")).to_be_visible()

    upload(page, FILE)
    page.get_by_label("Work", exact=True).select_option("Title")
    page.get_by_role("button", name="Import 3 rows").click()
    expect(page.locator("#preview [role=alert]")).to_contain_text("ambiguous")
    page.get_by_label("Numeric dates").select_option("MDY")
    page.get_by_role("button", name="Update preview").click()
    expect(page.get_by_role("cell", name="4 Mar 2024")).to_be_visible()
    page.get_by_role("button", name="Import 3 rows").click()
    expect(page.get_by_role("heading", name="Imported 2 issues")).to_be_visible()


def test_dates_with_and_without_a_time_have_one_format(new_page, demo):
    page = new_page(locale="en-US", timezone_id="America/Los_Angeles")
    open_upload_page(page, demo)
    issues = page.url.removesuffix("imports/")
    upload(page, "Title,Created\nDay,2022-11-12\nMoment,2019-03-05 12:00\n")
    page.get_by_role("button", name="Import 2 rows").click()
    expect(page.get_by_role("heading", name="Imported 2 issues")).to_be_visible()
    page.goto(issues)
    for text in ("Nov 12, 2022", "Mar 5, 2019"):
        expect(page.get_by_text(text)).to_be_visible()
