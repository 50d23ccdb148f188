"""The site and the settings in Chromium, on a phone with a slow network."""

import re

from playwright.sync_api import expect

from tests.support.browser import PHONE, TOUCH, slow_down
from tests.support.stores import new_id

LONG = "Wolfeschlegelsteinhausenbergerdorff" * 2
SETTINGS = [
    "",
    "members/",
    "plan/",
    "plan/to/bronze/",
    "usage/",
    "tokens/",
    "audit/",
    "export/",
    "delete/",
]
ACCOUNT = ["profile/", "email/", "password/change/", "2fa/"]


def fits(page, url):
    page.goto(url)
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def tap_twice(page, name):
    """Send the form again while the first request is on its way, as an impatient finger does."""
    button = page.get_by_role("button", name=name, exact=True)
    # submit() skips the page's own guard against a second tap.
    button.evaluate("b => { b.form.submit(); setTimeout(() => b.form.submit(), 250) }")


def test_the_front_page_signs_in_with_one_tap(demo, slow_phone):
    assert fits(slow_phone, demo.url)
    slow_phone.get_by_role("button", name="Enter as member").tap()
    expect(slow_phone.get_by_role("heading", level=1)).to_have_text("Your workspaces")


def test_double_taps_act_once_and_long_names_fit(demo, new_page):
    page, team = slow_down(new_page(**TOUCH)), f"t{new_id()}"
    page.goto(f"{demo.url}/accounts/signup/")
    typed = {
        "Your name": LONG,
        "Email": f"{LONG[:50]}@{team}.example",
        "Password": "a long enough phrase",
        "Workspace name": f"{team}{LONG}",
    }
    for label, text in typed.items():
        page.get_by_label(label).fill(text)
    tap_twice(page, "Sign up")
    expect(page).to_have_url(re.compile(f"/w/{team}"))
    slug = page.url.split("/")[4]
    settings = f"{demo.url}/w/{slug}/settings/"

    page.goto(f"{settings}members/")
    page.get_by_label("Email addresses").fill(guest := f"guest{LONG[:50].lower()}@{team}.example")
    tap_twice(page, "Send invitations")
    expect(page.get_by_text("Sent 1 invitation.")).to_be_visible()
    assert "".join(demo.mail()).count(f"To: {guest}") == 1
    invitation = page.get_by_role("link", name="link", exact=True).get_attribute("href")

    page.goto(f"{settings}tokens/")
    page.get_by_label("Name").fill(LONG)
    tap_twice(page, "Create token")
    secret = page.get_by_label("Your new token").input_value()
    page.reload()
    expect(page.get_by_label("Your new token")).to_have_value(secret)
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)

    urls = [settings + path for path in SETTINGS] + [f"{demo.url}/accounts/{p}" for p in ACCOUNT]
    urls += [f"{demo.url}/workspaces/", f"{demo.url}/workspaces/{slug}/leave/", invitation]
    unhurried = page.context.new_page()
    assert [url for url in urls if not fits(unhurried, url)] == []
