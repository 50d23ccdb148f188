"""The console in Chromium, under the sample project's Content-Security-Policy."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, follow, inspect, sign_in

FLEET = """name,tenants,gigabytes,reads_per_second,writes_per_second,peak,own_throughput,own_key
small,5000,0.1,0.02,0.002,3,,
large,40,20,30,3,4,yes,
bank,3,50,20,2,1,yes,yes"""


@pytest.fixture
def console(page, demo):
    sign_in(page, demo, "operator@example.com")
    return page


def test_an_operator_finds_the_planner_and_forecasts_a_fleet(console, demo):
    console.goto(demo.url)
    console.get_by_label("Account and settings").click()
    follow(console.get_by_role("link", name="Operator console"))
    follow(console.get_by_role("link", name="Planner"))
    expect(console.get_by_role("heading", name="as metered")).to_be_visible()
    console.fill("textarea", FLEET.replace("5000", "lots"))
    follow(console.get_by_role("button", name="Forecast"))
    expect(console.get_by_text("Line 2: tenants is 'lots'")).to_be_visible()
    console.fill("textarea", FLEET.rpartition("\n")[0].replace("4,yes", "4,"))
    follow(console.get_by_role("button", name="Forecast"))
    widths = [bar.bounding_box()["width"] for bar in console.locator("rect.c1").all()]
    assert len(widths) == 6
    assert widths[0] < widths[1] < widths[2]
    inspect(console, "planner")
    console.fill("textarea", FLEET)
    follow(console.get_by_role("button", name="Forecast"))
    expect(console.get_by_label("Settings to paste")).to_contain_text('"customer_key": True')
    inspect(console, "planner-needs")
    console.set_viewport_size(PHONE)
    assert console.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_live_page_keeps_the_focus_and_notices_signing_out(console, demo):
    console.clock.install()
    console.goto(f"{demo.url}/console/")
    tile = console.get_by_role("link", name="to approve")
    tile.focus()
    tile.evaluate("link => link.dataset.old = 'yes'")
    console.clock.fast_forward(10_000)
    expect(tile).not_to_have_attribute("data-old", "yes")
    expect(tile).to_be_focused()
    console.context.clear_cookies()
    console.clock.fast_forward(10_000)
    expect(console.locator("[name=password]")).to_be_visible()


def test_a_workspaces_poll_notices_signing_out(page, demo):
    sign_in(page, demo)
    page.goto(f"{demo.url}/w/demo-free/settings/export/")
    page.context.clear_cookies()
    page.locator("#export").evaluate("""card => {
        const poll = {"hx-get": location.href, "hx-trigger": "every 1s", "hx-select": "#export"};
        for (const name in poll) card.setAttribute(name, poll[name]);
        htmx.process(card);
    }""")
    expect(page.locator("[name=password]")).to_be_visible()


def test_the_cost_and_capacity_pages_are_accessible(console, demo):
    for name in ("Balancer", "Pools", "Charges"):
        console.goto(f"{demo.url}/console/")
        follow(console.get_by_role("link", name=name, exact=True))
        inspect(console, f"console-{name.lower()}")


def test_a_key_to_a_shared_table_comes_with_an_example_and_no_offer_to_revoke(page, demos):
    site = demos("tables")
    sign_in(page, site)
    page.goto(f"{site.url}/w/demo-free/settings/direct-access/")
    page.get_by_label("Purpose").fill("A report")
    follow(page.get_by_role("button", name="Issue key"))
    expect(page.get_by_label("Example")).to_contain_text("TableClient")
    inspect(page, "valet-key")
    follow(page.get_by_role("link", name="All keys"))
    expect(page.get_by_text("and cannot be revoked")).to_be_visible()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
    inspect(page, "valet-keys")
