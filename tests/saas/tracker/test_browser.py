"""The main flows in Chromium, against the demo."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.saas.tracker.clients import PNG
from tests.support.browser import follow, inspect, sign_in

PASTE = """(box, bytes) => {
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([new Uint8Array(bytes)], "shot.png", { type: "image/png" }));
  box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""
_keys = (f"P{number}" for number in count(1))


@pytest.fixture(scope="module")
def workspace(demos):
    site = demos("embedded")
    slug = site.workspace("--no-limits")
    return f"{site.url}/w/{slug}/", site.api(slug)


@pytest.fixture
def project(workspace):
    """A new project with three issues: its address, the API, and its issues' path in the API."""
    (root, api), key = workspace, next(_keys)
    api.post("projects", json={"key": key, "name": "Project"})
    for title in ("First", "Second", "Third"):
        api.post(f"projects/{key}/issues", json={"title": title, "body": "Text"})
    return f"{root}projects/{key}/", api, f"projects/{key}/issues"


def test_from_a_new_project_to_a_restored_issue(demo, workspace, page):
    sign_in(page, demo)
    page.goto(workspace[0])
    inspect(page, "projects-empty")
    follow(page.get_by_role("link", name="New project"))
    page.get_by_label("Name").fill("Website")
    expect(page.get_by_label("Key", exact=True)).to_have_value("WEB")
    inspect(page, "project-new")
    page.get_by_role("button", name="Create project").click()
    page.wait_for_url("**/WEB/")
    inspect(page, "issues-empty")

    page.keyboard.press("c")
    page.wait_for_url("**/new/")
    page.get_by_label("Title").fill("Menu overlaps the logo")
    page.get_by_label("Description").fill("It is **bad**\n\n- [ ] Fix\n\n")
    page.get_by_label("Description").evaluate(PASTE, list(PNG))
    expect(page.get_by_label("Description")).to_have_value(re.compile("attachment:"))
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".editor strong")).to_have_text("bad")
    inspect(page, "issue-new")
    page.get_by_label("Title").press("Control+Enter")
    page.wait_for_url("**/issues/1/")
    assert page.locator("#description img").evaluate("i => i.decode().then(() => i.naturalWidth)")

    page.get_by_label("Comment", exact=True).fill("Half a thought")
    page.get_by_label("Done", exact=True).click()
    expect(page.locator(".timeline")).to_contain_text("ticked Fix")
    expect(page.get_by_label("Done", exact=True)).to_be_checked()
    page.locator("#labels").click()
    page.get_by_placeholder("New label").fill("bug")
    page.keyboard.press("Enter")
    expect(page.locator("#labels")).to_contain_text("bug")
    expect(page.locator("#labels")).to_be_focused()
    for key in ("s", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#status")).to_contain_text("In progress")
    expect(page.get_by_label("Comment", exact=True)).to_have_value("Half a thought")
    page.get_by_role("button", name="Comment", exact=True).click()
    expect(page.locator(".comment")).to_contain_text("Half a thought")
    expect(page.get_by_label("Comment", exact=True)).to_have_value("")
    page.get_by_label("Edit comment").click()
    page.get_by_label("Your comment").fill("A whole thought")
    inspect(page, "issue-busy")
    page.get_by_label("Your comment").press("Control+Enter")
    expect(page.locator(".comment header")).to_contain_text("edited")

    page.get_by_role("button", name="Delete issue").click()
    page.get_by_role("link", name="Deleted").click()
    page.wait_for_url("**/deleted/")
    inspect(page, "deleted")
    follow(page.get_by_label("Restore WEB-1"))
    expect(page.locator(".timeline")).to_contain_text("restored this issue")
    page.keyboard.press("/")
    page.keyboard.type("whole\n")
    expect(page.locator(".issue-row")).to_contain_text("Menu overlaps the logo")


def test_bulk_edit_filters_and_the_board(demo, project, page):
    address, api, issues = project
    sign_in(page, demo)
    page.goto(address)
    for key in "jxjx":
        page.keyboard.press(key)
    expect(page.locator("#bulk")).to_contain_text("2 selected")
    page.get_by_label("New priority").select_option("high")
    inspect(page, "bulk")
    page.get_by_role("button", name="Apply").click()
    page.get_by_label("Priority", exact=True).select_option("high")
    expect(page.locator(".issue-title")).to_have_text(["Third", "Second"])

    page.goto(f"{address}board/")
    page.locator(".issue-card", has_text="First").drag_to(page.locator("[data-status=done]"))
    expect(page.locator("[data-status=done] .issue-title")).to_be_focused()
    page.keyboard.press("Shift+ArrowLeft")
    expect(page.locator("[data-status=in_progress] .issue-title")).to_have_text("First")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert api.get(f"{issues}/1").json()["status"] == "in_progress"


def test_typed_text_survives_a_refusal_a_reload_and_a_conflict(demo, project, new_page):
    address, api, issues = project
    page = new_page(allow=["409", "429", "503"])
    sign_in(page, demo)
    page.goto(f"{address}issues/1/")
    page.keyboard.press("e")
    box, save = page.get_by_label("Description"), page.get_by_role("button", name="Save").first
    box.fill("My text")
    for status in (429, 503):
        reply = {"status": status, "json": {"detail": f"Refused with {status}."}}
        page.route("**/edit/", lambda route, _, reply=reply: route.fulfill(**reply), times=1)
        save.click()
        expect(page.locator("#edit [data-error]")).to_have_text(f"Refused with {status}.")

    api.patch(f"{issues}/1", json={"body": "Their text"})
    page.reload()
    page.keyboard.press("e")
    expect(box).to_have_value("My text")
    save.click()
    expect(page.locator(".theirs")).to_contain_text("Their text")
    expect(box).to_have_value("My text")
    inspect(page, "conflict")
    save.click()
    expect(page.locator("#description > .prose")).to_have_text("My text")


def test_assigning_and_mentioning_a_colleague_mails_them(demo, page):
    sign_in(page, demo)
    page.goto(f"{demo.url}/w/demo-bronze/projects/WEB/issues/4/")
    page.locator("#assignee").click()
    page.get_by_role("button", name="Demo Member").click()
    expect(page.locator("#assignee")).to_contain_text("Demo Member")
    expect(page.locator("#assignee")).to_be_focused()
    page.keyboard.press("m")
    page.keyboard.type("Ask @vi")
    expect(page.locator(".editor .dropdown-item")).to_have_count(1)
    page.keyboard.press("Enter")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".comment strong")).to_have_text("@viewer")
    deadline = time.monotonic() + 60
    while not all(deed in "".join(demo.mail()) for deed in ("assigned you", "mentioned you")):
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_an_issue_is_written_and_assigned_without_javascript(demo, new_page):
    page = new_page(java_script_enabled=False)
    sign_in(page, demo)
    page.goto(f"{demo.url}/w/demo-bronze/projects/WEB/new/")
    page.get_by_label("Title").fill("No script")
    page.get_by_role("button", name="Create issue").click()
    page.locator("#assignee").click()
    page.locator("noscript a").click()
    page.get_by_role("button", name="Demo Member").click()
    expect(page.locator("#assignee")).to_contain_text("Demo Member")


def test_sixteen_clients_of_several_web_processes_get_distinct_numbers(project):
    _, api, issues = project

    def create(client):
        return [client.post(issues, json={"title": "x"}).json()["number"] for _ in range(5)]

    with ThreadPoolExecutor(16) as pool:
        batches = list(pool.map(create, [api.another() for _ in range(16)]))
    assert sorted(number for batch in batches for number in batch) == list(range(4, 84))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_sample_pages_are_accessible_and_fit_a_phone(demo, new_page, scheme):
    page = new_page(color_scheme=scheme, viewport={"width": 390, "height": 800})
    sign_in(page, demo)
    paths = {
        "projects": "",
        "mine": "mine/",
        "search": "search/?q=the",
        "issues": "projects/WEB/",
        "board": "projects/WEB/board/",
        "issue": "projects/WEB/issues/12/",
        "project-settings": "projects/WEB/settings/",
    }
    for name, path in paths.items():
        page.goto(f"{demo.url}/w/demo-gold/{path}")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
        inspect(page, f"{name}-{scheme}")
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).not_to_have_attribute("data-bs-theme", scheme)


def test_the_api_documentation_loads_from_this_site_alone(demo, workspace, page):
    sign_in(page, demo)
    page.goto(f"{workspace[0]}api-docs/")
    expect(page.get_by_text("Create Issue", exact=True)).to_be_visible()
    inspect(page, "api-docs")
