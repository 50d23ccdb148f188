import re
from html import unescape

import pytest
from django.test import Client

from tenants import Quota, Role, Tenant, quotas
from tenants.operations.usage_scan import warn_owners
from tenants.profiles import PROFILES
from tenants.provisioning.checks import check_tiers
from tenants.tiers import Tier
from tenants.web import budgets
from tests.tenants.operations.usage import metered, state_usage


@pytest.fixture(autouse=True)
def _small_budget(configure):
    # Five requests, and then none for days.
    configure(TIER_OPTIONS={"free": {"request_rate": 0.00001, "request_burst": 5}})


def statuses(client, url, count):
    return [client.get(url).status_code for _ in range(count)]


def test_budget_is_the_tenants_and_spares_a_neighbour(acme, neighbour):
    url = acme.url("api/v1/books")
    assert statuses(acme.api(), url, 3) == [200] * 3
    assert statuses(acme.api(Role.MEMBER), url, 3) == [200, 200, 429]
    refusal = acme.api().get(url)
    assert int(refusal["Retry-After"]) >= 1
    assert "Free plan" in refusal.json()["detail"]
    assert statuses(neighbour.api(), neighbour.url("api/v1/books"), 5) == [200] * 5
    assert (metered(acme)["requests"], metered(acme)["rejected"]) == (5, 2)


def test_repeated_rejection_touches_neither_catalog_nor_store(acme, django_assert_num_queries):
    api, url = acme.api(), acme.url("api/v1/books")
    statuses(api, url, 6)
    calls = metered(acme)["calls"]
    with django_assert_num_queries(0):
        assert statuses(api, url, 20) == [429] * 20
    assert metered(acme)["calls"] == calls


def test_outsider_neither_spends_a_budget_nor_sees_it_spent(acme, neighbour):
    outsider, url = neighbour.api(), acme.url("api/v1/books")
    assert statuses(outsider, url, 10) == [404] * 10
    assert statuses(acme.api(), url, 6) == [200] * 5 + [429]
    assert (outsider.get(url).status_code, Client().get(url).status_code) == (404, 401)


def test_unlimited_tenant_has_no_budget(acme):
    Tenant.objects.update(unlimited=True)
    assert statuses(acme.api(), acme.url("api/v1/books"), 8) == [200] * 8


def test_refused_form_keeps_what_was_typed(acme):
    browser, typed = acme.browser(), "\nLine one\n</textarea><b>two</b>"
    statuses(browser, acme.url("settings/"), 5)
    form = {"body": typed, "label": ["a", '"b"'], "csrfmiddlewaretoken": "theirs"}
    page = browser.post(acme.url("settings/"), form)
    assert (page.status_code, page["Cache-Control"]) == (429, "no-store")
    assert unescape(re.search(r"<textarea.*?>\n(.*?)</textarea>", page.text, re.DOTALL)[1]) == typed
    hidden = re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', page.text)
    assert hidden == [("label", "a"), ("label", "&quot;b&quot;"), ("csrfmiddlewaretoken", "theirs")]


@pytest.fixture
def widgets(configure, monkeypatch):
    configure(TIER_OPTIONS={"free": {"limits": {"widgets": 10}}})
    monkeypatch.setattr(quotas, "registry", dict(quotas.declared()))
    made = []
    return made, Quota("widgets", lambda: len(made))


def test_owners_are_warned_once_when_nearly_full_and_once_when_full(
    widgets, acme, worker, mailoutbox
):
    made, quota = widgets
    for count in (7, 1, 1, 1):
        with acme.enter():
            quota.check(count)
            made += [None] * count
            worker.run()
            warn_owners()
    assert [mail.subject for mail in mailoutbox] == [
        "acme: 8 of 10 widgets used",
        "acme: 10 of 10 widgets used",
    ]


def test_usage_page_shows_a_workspace_its_own_use_against_its_limits(widgets, acme, neighbour):
    widgets[0].extend(range(9))
    state_usage(acme, requests=40, request_seconds=1, rejected=12, entities=900)
    state_usage(neighbour, requests=40, rejected=777)
    for period in ("now", "days", "month", "nonsense"):
        page = acme.browser().get(acme.url(f"settings/usage/?period={period}")).text
        assert "9 of its 10 widgets" in page
        assert "12 requests were over the budget" in page
        assert page.count('role="img"') == 3
        assert "style=" not in page


@pytest.mark.parametrize("cost", ["CPU_A_REQUEST", "SECONDS_A_REQUEST"])
def test_slow_request_counts_as_several(workspace, configure, monkeypatch, cost):
    configure(CHARGE_COSTS=True, TIER_OPTIONS={"free": {"request_rate": 1e-4, "request_burst": 50}})
    monkeypatch.setattr(budgets, "CPU_A_REQUEST", 1e9)
    monkeypatch.setattr(budgets, cost, 1e-9)
    served = statuses(workspace.api(), workspace.url("api/v1/books"), 12).count(200)
    assert served == {"CPU_A_REQUEST": 2, "SECONDS_A_REQUEST": 10}[cost]


@pytest.mark.parametrize("profile", ["cosmos"], indirect=True)
def test_request_is_charged_for_the_units_that_it_takes_from_its_pool(
    profile, acme, configure, monkeypatch
):
    configure(CHARGE_COSTS=True, TIER_OPTIONS={"free": {"request_rate": 1e-4, "request_burst": 50}})
    for name in ("CPU_A_REQUEST", "SECONDS_A_REQUEST"):
        monkeypatch.setattr(budgets, name, 1e9)
    monkeypatch.setattr(Tier, "fair_share", 1e-9)
    assert statuses(acme.api(), acme.url("api/v1/books"), 3) == [200, 200, 429]


@pytest.mark.parametrize("name", PROFILES)
def test_built_in_tiers_carry_their_budgets(name):
    assert all(tier["request_rate"] <= Tier(**tier).highest_rate for tier in PROFILES[name])


@pytest.mark.parametrize(("name", "rate"), [("cosmos", 100), ("tables", 1000)])
def test_check_refuses_a_tier_that_cannot_carry_its_budget(configure, name, rate):
    configure(PROFILE=name, TIER_OPTIONS={"bronze": {"request_rate": rate}})
    [mistake] = [error.msg for error in check_tiers() if "requests a second" in error.msg]
    assert mistake.startswith("Bronze allows")
