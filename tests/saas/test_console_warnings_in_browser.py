"""What the console tells an operator, in Chromium.

The site is served from this process, so that a test can hold the worker back or have Azure refuse.
"""

from datetime import date, timedelta

import pytest
from django.contrib.auth import get_user_model
from django.utils import timezone
from playwright.sync_api import expect

from tenants import Refused
from tenants.accounts import update_profile
from tenants.models import Job, Move, Placement
from tenants.operations import advisor, tasks
from tenants.operations.models import Charge, Finding, Statement
from tenants.provisioning import actions
from tenants.provisioning.throughput import scale
from tests.support.browser import follow, inspect
from tests.tenants.operations.usage import home, state_flood

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(scope="module", autouse=True)
def _database_beside_playwright():
    """Django takes Playwright's event loop for async code, though these tests are not."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield


@pytest.fixture
def console(transactional_db, live_server, configure, client, new_page):
    configure(SITE_URL=live_server.url)
    user = get_user_model().objects.create(
        email="operator@example.com", is_staff=True, is_superuser=True
    )
    update_profile(user, has_second_factor=True)
    client.force_login(user)
    page = new_page(base_url=live_server.url)
    page.context.add_cookies(
        [
            {"name": name, "value": cookie.value, "url": live_server.url}
            for name, cookie in client.cookies.items()
        ]
    )
    return page


def page_of(workspace):
    return f"/console/tenants/tenant/{workspace.tenant.pk}/"


def open_list(console, name):
    follow(console.get_by_label("Console").get_by_role("link", name=name, exact=True))


def confirm(console, action):
    follow(console.get_by_role("link", name=action, exact=True))
    follow(console.get_by_role("button", name=action, exact=True))


def test_a_move_that_loses_a_region_and_a_key_waits_for_a_tick(console, make_workspace):
    gold = make_workspace("gold", tier="gold")
    Placement.objects.update(region="westeurope", key_uri="https://a.vault.azure.net/keys/k")
    console.goto(page_of(gold))
    follow(console.get_by_role("link", name="Move", exact=True))
    console.get_by_label("Silver:").check()
    follow(console.get_by_role("button", name="Move"))
    expect(console.get_by_text("leave the region westeurope")).to_be_visible()
    expect(console.get_by_text("no longer be encrypted with your own key")).to_be_visible()
    inspect(console, "console-move-warning")
    assert not Move.objects.exists()
    console.get_by_label("Move to Silver all the same").check()
    follow(console.get_by_role("button", name="Move"))
    expect(console.get_by_text("Started a move to Silver, having confirmed")).to_be_visible()
    assert Move.objects.get().to_tier == "silver"


def test_the_advisors_one_click_warns_of_the_same_losses(console, make_workspace):
    gold = make_workspace("gold", tier="gold")
    Placement.objects.update(region="westeurope", key_uri="https://a.vault.azure.net/keys/k")
    advice = {"placement": home(gold).pk, "tier": "silver", "cost_now": 2, "cost_after": 1}
    Finding.objects.create(tenant=gold.tenant, kind="idle", **advice)
    console.goto(page_of(gold))
    follow(console.get_by_role("article").get_by_role("button", name="Move to"))
    expect(console.get_by_text("leave the region westeurope")).to_be_visible()
    expect(console.get_by_text("no longer be encrypted with your own key")).to_be_visible()
    assert not Move.objects.exists()


def test_a_hung_provisioning_call_shows_on_each_page(console, acme):
    actions.request(scale, home(acme).pool, throughput={}, tier="")
    long_ago = timezone.now() - timedelta(hours=1)
    Job.objects.update(created=long_ago, started=long_ago, lane=0)
    for url in ("/console/", "/console/tenants/pool/", page_of(acme)):
        console.goto(url)
        expect(console.get_by_text("Its call has hung for 1")).to_be_visible()


def test_a_refused_throughput_change_shows_on_each_page(console, acme, worker, monkeypatch):
    def refuse(*arguments):
        raise Refused("Azure said no.")

    monkeypatch.setattr("tenants.provisioning.engines.cosmos.scale", refuse)
    actions.request(scale, home(acme).pool, throughput={"mode": "manual", "units": 400}, tier="")
    worker.run()
    for url in ("/console/", "/console/tenants/pool/", page_of(acme)):
        console.goto(url)
        expect(console.get_by_text("the throughput failed. Azure said no.")).to_be_visible()
    inspect(console, "console-refused-throughput")


def test_a_drain_shows_that_its_move_was_cancelled(console, acme, worker):
    console.goto("/console/tenants/pool/")
    confirm(console, "Drain")
    open_list(console, "Moves")
    confirm(console, "Cancel move")
    worker.run()
    tasks.advance_drains()
    for name in ("Overview", "Pools"):
        open_list(console, name)
        expect(console.get_by_text("The move of acme was cancelled. Drain again")).to_be_visible()
    inspect(console, "console-cancelled-drain")


def test_a_finding_offers_no_move_while_one_runs(console, acme, neighbour):
    state_flood(acme)
    advisor.review_load()
    card = console.get_by_role("article").filter(has_text="Dominates its pool")
    console.goto("/console/")
    follow(card.get_by_role("button", name="Move to"))
    assert Move.objects.get().ended is None
    for url in (page_of(acme), "/console/", "/console/tenants_operations/finding/"):
        console.goto(url)
        expect(card.get_by_text("The workspace is moving.")).to_be_visible()
        expect(card.get_by_role("button")).to_have_count(0)
    inspect(console, "console-finding-moving")


def test_a_workspaces_month_is_totalled_over_its_resources(console, acme, neighbour):
    june = Statement.objects.create(month=date(2020, 6, 1), calculated=timezone.now())
    for payer, resource, cost in [
        (acme, "pool", 1.25),
        (acme, "file", 2.5),
        (neighbour, "pool", 7),
    ]:
        Charge.objects.create(
            statement=june,
            tenant_id=payer.tenant.pk,
            workspace=payer.tenant.slug,
            resource=resource,
            capacity=cost,
            total=cost,
        )
    console.goto("/console/tenants_operations/charge/")
    expect(console.get_by_role("cell", name="3.750000")).to_have_count(2)
    follow(console.get_by_role("link", name="acme", exact=True).first)
    month = console.get_by_role("row", name="June 2020 In all")
    expect(month.locator("th").last).to_have_text("3.750000")
    inspect(console, "console-month-total")
