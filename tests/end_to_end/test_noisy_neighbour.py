"""The whole story, on a demo of its own so that no other test's load is in it."""

import subprocess

import pytest
from playwright.sync_api import expect

from saas.local import services
from saas.local.traffic import Client, NotLocal
from tests.support.browser import inspect, sign_in
from tests.support.demo import running_demo


@pytest.mark.parametrize("url", ["https://localhost", "http://localhost.example", "http://example"])
def test_no_client_is_made_for_a_site_that_is_not_local(url):
    with pytest.raises(NotLocal):
        Client(url, "acme", "token")


def test_noisy_tenant_is_throttled_flagged_moved_and_recovers(tmp_path, new_page):
    command = [*services.MANAGE, "simulate", "--quiet=1", "--seconds=2", "--manual"]
    with (
        running_demo(tmp_path) as site,
        subprocess.Popen(command, env=site.env, stdout=subprocess.PIPE, text=True) as simulation,
    ):
        console = new_page()
        sign_in(console, site, "operator@example.com")
        assert any(line.startswith("Press") for line in simulation.stdout)
        console.goto(f"{site.url}/console/")
        expect(console.get_by_role("heading", name="Dominates its pool")).to_be_visible()
        console.get_by_role("button", name="Move to").click()
        expect(console.get_by_text("Started a move")).to_be_visible()
        slug = console.locator("#content h1").inner_text()
        story = simulation.stdout.read()
        assert (simulation.wait(), "Recovered" in story) == (0, True), story

        console.reload()
        expect(console.locator("svg text", has_text="Moved to")).to_be_visible()
        assert console.locator("rect.refused").count()
        inspect(console, "console-workspace")
        # It refreshes itself, and would go on after the demo has stopped.
        console.close()

        owner = new_page()
        sign_in(owner, site)
        owner.goto(f"{site.url}/w/{slug}/settings/usage/")
        expect(owner.get_by_text("were over the budget")).to_be_visible()
        inspect(owner, "usage")
