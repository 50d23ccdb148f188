"""Real Chromium. A console error fails the test that caused it."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from saas.local import CHECKOUT
from tests.support.demo import PASSWORD
from tests.support.programs import need

AXE = CHECKOUT / ".tools/node_modules/axe-core/axe.min.js"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
TOUCH = {"viewport": PHONE, "has_touch": True, "is_mobile": True}
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


# Not for the session: while Playwright's event loop runs, Django refuses database calls.
@pytest.fixture(scope="module")
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    found = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    path = need(found, "Chromium is missing: install it, or set CHROMIUM to its path.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def new_page(chromium):
    """Open a page in a fresh browser context. `allow` lists the console errors it expects."""
    contexts, errors = [], []

    def open_page(allow=(), **options):
        contexts.append(chromium.new_context(**{"viewport": DESKTOP, **options}))
        page = contexts[-1].new_page()

        def note(message):
            if message.type == "error" and not any(text in message.text for text in allow):
                errors.append(f"{page.url}: {message.text}")

        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(f"{page.url}: {error}"))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def slow_phone(new_page):
    """A page on a touch screen of a phone's width, whose every request takes 400 ms longer."""
    return slow_down(new_page(**TOUCH))


def slow_down(page, latency=400):
    """Add latency, in milliseconds, to each of the page's requests. Returns the page."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    devtools.send("Network.emulateNetworkConditions", {"latency": latency, **unlimited})
    return page


_sessions = {}


def sign_in(page, site, email="owner@example.com"):
    """Sign in as a demo user. The session is reused, since logins are slow and rate-limited."""
    if (site.url, email) not in _sessions:
        page.goto(f"{site.url}/accounts/login/")
        page.fill("[name=login]", email)
        page.fill("[name=password]", PASSWORD)
        with page.expect_navigation():
            page.press("[name=password]", "Enter")
        _sessions[site.url, email] = page.context.cookies()
    page.context.add_cookies(_sessions[site.url, email])


def follow(control):
    """Click a link or button that leads to another page, and wait until its scripts have run."""
    with control.page.expect_navigation():
        control.click()


def inspect(page, name):
    """Fail on a serious axe-core finding. With SCREENSHOTS=DIR, save the page at two widths."""
    need(AXE.exists(), "axe-core is missing: install Node.js and run scripts/test.")
    page.wait_for_load_state()
    page.evaluate(AXE.read_text())
    violations = page.evaluate("axe.run().then(result => result.violations)")
    serious = {
        violation["id"]: [node["html"] for node in violation["nodes"][:3]]
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    }
    if folder := os.environ.get("SCREENSHOTS"):
        original = page.viewport_size
        for label, size in {"phone": PHONE, "desktop": DESKTOP}.items():
            page.set_viewport_size(size)
            page.screenshot(
                path=Path(folder, f"{name}-{label}.png"), full_page=True, caret="initial"
            )
        page.set_viewport_size(original)
    assert not serious, f"{name}: {json.dumps(serious, indent=2)}"
