"""Sub-issues, links, following and the issue's page, in Chromium against the demo."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.saas.tracker.clients import ISSUES
from tests.support.browser import follow, inspect, sign_in

BODY = "- [ ] Plan\n- [ ] Build\n\n| Item | Cost |\n|---|--:|\n| Logo | 5 |"


@pytest.fixture(scope="module")
def workspace(demos):
    site = demos("embedded")
    slug = site.workspace("--no-limits")
    api = site.api(slug)
    api.post("projects", json={"key": "WEB", "name": "Website"})
    api.post(ISSUES, json={"title": "Relaunch the site", "body": "First draft"})
    api.patch(f"{ISSUES}/1", json={"body": BODY, "due": "2030-06-01"})
    api.post(ISSUES, json={"title": "Draw the logo", "status": "done", "assignee": "me"})
    api.post(ISSUES, json={"title": "Renew the certificate before it runs out again this year"})
    return f"{site.url}/w/{slug}/{ISSUES}/1/"


def test_relating_and_following_on_a_slow_phone(demo, workspace, slow_phone):
    page = slow_phone
    sign_in(page, demo)
    page.goto(workspace)
    page.get_by_text("Add a sub-issue or link").tap()
    for kind, key in {"Is the parent of": "WEB-2", "Is blocked by": "WEB-3"}.items():
        page.get_by_label("This issue").select_option(label=kind)
        page.get_by_label("The other issue's key").fill(key)
        page.get_by_role("button", name="Link", exact=True).tap()
        expect(page.get_by_role("button", name=f"Unlink {key}")).to_be_visible()
    page.get_by_role("button", name="Stop following").tap()
    expect(page.get_by_role("button", name="Follow", exact=True)).to_be_visible()
    follow(page.get_by_role("link", name="New sub-issue"))
    page.get_by_label("Title").fill("Write the copy")
    page.get_by_role("button", name="Create issue").tap()
    page.wait_for_url("**/issues/4/")
    inspect(page, "sub-issue")
    page.goto(workspace)
    expect(page.get_by_text("1 of 2 done")).to_be_visible()
    expect(page.get_by_role("cell", name="5")).to_have_css("text-align", "right")
    page.get_by_text("Add a sub-issue or link").tap()
    inspect(page, "relations")
    follow(page.get_by_role("link", name="earlier text"))
    expect(page.get_by_text("First draft")).to_be_visible()
    inspect(page, "earlier")
    page.goto(f"{workspace}following/")
    inspect(page, "following")


def test_two_readers_tick_different_boxes_and_each_has_their_own_day(demo, workspace, new_page):
    pages = [new_page(timezone_id=zone) for zone in ("Asia/Tokyo", "America/Chicago")]
    for page, due in zip(pages, ("Was due 1 Jun", "Due 1 Jun"), strict=True):
        sign_in(page, demo)
        page.clock.set_fixed_time(datetime(2030, 6, 1, 20, tzinfo=UTC))
        page.goto(workspace)
        expect(page.locator(".due")).to_contain_text(due)
    for place, page in enumerate(pages):
        page.locator(".prose input").nth(place).check()
        expect(page.locator(".prose input[checked]")).to_have_count(place + 1)
