"""What an operator is told, and what an action keeps."""

from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.utils import timezone

from tenants import Refused
from tenants.models import Job, Move, Placement, Pool
from tenants.moves.actions import start_move
from tenants.operations import advisor, tasks
from tenants.operations.models import Finding
from tenants.provisioning import actions
from tenants.provisioning.throughput import scale
from tenants.workspaces import plans
from tenants.workspaces.models import PlanRequest
from tests.tenants.operations.test_console import act, url_of
from tests.tenants.operations.usage import home, state_flood

POOLS = "/console/tenants/pool/"


@pytest.fixture
def finish(worker, django_capture_on_commit_callbacks):
    def finish():
        with django_capture_on_commit_callbacks(execute=True):
            worker.run()

    return finish


def page_of(operator, workspace):
    return operator.get(f"/console/tenants/tenant/{workspace.tenant.pk}/").text


def log_of(workspace):
    return "\n".join(workspace.tenant.audit_events.values_list("summary", flat=True))


def test_a_drain_keeps_a_workspaces_throughput_and_bucket(cosmos, make_workspace, operator, finish):
    silver = make_workspace("silver", tier="silver")
    act(operator, silver.tenant, "own_throughput", mode="autoscale", units=7000)
    act(operator, silver.tenant, "bucket", bucket=3)
    act(operator, pool := home(silver).pool, "drain")
    assert "is moving" in operator.post(url_of(silver.tenant, "bucket"), {"bucket": 1}).text
    finish()
    now = home(silver)
    assert (now.pool != pool, now.throughput, now.throughput_bucket) == (True, 7000, 3)
    assert "Moved from Silver to other Silver storage" in log_of(silver)
    warning = operator.post(url_of(silver.tenant, "move"), {"tier": "gold"}).text
    assert "7,000 RU/s give way" in warning
    assert "leaves throughput bucket 3" in warning


def test_a_drain_keeps_a_pools_throughput(cosmos, acme, make_workspace, operator, finish):
    act(operator, pool := home(acme).pool, "pool_throughput", mode="autoscale", units=6000)
    Pool.objects.update(is_open=False)
    make_workspace("on-less")
    act(operator, pool, "drain")
    finish()
    assert (home(acme).pool != pool, home(acme).pool.throughput) == (True, 6000)


@pytest.mark.parametrize("by_advisor", [False, True])
def test_leaving_a_region_or_a_key_must_be_confirmed(tables, make_workspace, operator, by_advisor):
    gold = make_workspace("gold", tier="gold")
    Placement.objects.update(region="westeurope", key_uri="https://a.vault.azure.net/keys/k")
    url = url_of(gold.tenant, "move")
    if by_advisor:
        advice = {"placement": home(gold).pk, "tier": "silver", "cost_now": 2, "cost_after": 1}
        url = url_of(Finding.objects.create(tenant=gold.tenant, kind="idle", **advice), "follow")
    for form in ({}, {"confirmed": "bronze"}):
        page = operator.post(url, {"tier": "silver", **form}).text
        assert "leave the region westeurope" in page
        assert "no longer be encrypted with your own key" in page
    assert not Move.objects.exists()
    operator.post(url, {"tier": "silver", "confirmed": "silver"})
    assert Move.objects.get().to_tier == "silver"
    assert "leave the region westeurope" in log_of(gold)


def test_a_drain_takes_nobody_out_of_their_region(tables, acme, operator):
    for model in (Pool, Placement):
        model.objects.update(region="westeurope")
    act(operator, home(acme).pool, "drain")
    assert not Move.objects.exists()
    assert "would have to leave westeurope" in operator.get(POOLS).text


@pytest.mark.parametrize(("tier", "state"), [("gold", "declined"), ("bronze", "approved")])
def test_a_move_settles_the_plan_request_that_it_overtakes(acme, operator, finish, tier, state):
    asked = PlanRequest.objects.create(tenant=acme.tenant, tier="bronze")
    act(operator, acme.tenant, "move", tier=tier)
    finish()
    assert PlanRequest.objects.get().state == state
    PlanRequest.objects.update(state="pending")
    with pytest.raises(Refused, match="a move overtook it"):
        plans.approve(asked)


def test_a_plan_request_outlasts_a_drain(acme, operator, finish):
    asked = PlanRequest.objects.create(tenant=acme.tenant, tier="bronze")
    act(operator, home(acme).pool, "drain")
    finish()
    act(operator, asked, "approve")


def test_reasons_are_in_both_audit_logs(acme, operator):
    act(
        operator,
        PlanRequest.objects.create(tenant=acme.tenant, tier="gold"),
        "decline",
        reason="Soon",
    )
    act(operator, acme.tenant, "suspend", reason="Unpaid")
    for log in (log_of(acme), str(list(LogEntry.objects.values_list("change_message")))):
        assert (": Soon" in log, ": Unpaid" in log) == (True, True)


def test_a_drain_says_that_a_move_was_cancelled(acme, operator, finish):
    act(operator, pool := home(acme).pool, "drain")
    act(operator, Move.objects.get(), "cancel")
    finish()
    tasks.advance_drains()
    for url in ("/console/", POOLS):
        assert "The move of acme was cancelled" in operator.get(url).text
    act(operator, pool, "drain")
    assert "was cancelled." not in operator.get(POOLS).text


LONG_AGO = timezone.now() - timedelta(hours=1)


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"failed": LONG_AGO, "cause": "Azure said no."}, "throughput failed. Azure said no."),
        ({"created": LONG_AGO, "started": LONG_AGO, "lane": 0}, "Its call has hung for 1"),
        ({"created": LONG_AGO}, "No worker on the queue"),
    ],
)
def test_provisioning_trouble_shows_where_the_operator_looks(acme, operator, facts, words):
    for subject in (home(acme), home(acme).pool):
        actions.request(scale, subject, throughput={}, tier="")
        Job.objects.update(**facts)
        assert words in page_of(operator, acme)
        assert words in operator.get("/console/").text
        assert (words in operator.get(POOLS).text) == isinstance(subject, Pool)
        Job.objects.all().delete()


def test_a_finding_offers_no_move_during_or_after_one(acme, neighbour, operator, finish):
    state_flood(acme)
    advisor.review_load()
    assert "/follow/" in page_of(operator, acme)
    start_move(acme.tenant, "gold")
    assert "/follow/" not in page_of(operator, acme)
    finish()
    assert "/follow/" not in page_of(operator, acme)


def test_only_an_operators_menu_links_to_the_console(acme):
    assert "/console/" not in acme.browser().get(acme.url("settings/")).text
    user = acme.membership().user
    user.is_staff = user.is_superuser = True
    user.save()
    assert 'href="/console/"' in acme.browser().get(acme.url("settings/")).text
