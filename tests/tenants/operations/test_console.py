import pytest
from django.contrib.admin.models import LogEntry
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from tenants import Tenant, tenant_task
from tenants.lifecycle.creation import register_tenant
from tenants.models import Job, Move, Pool
from tenants.models.moves import STALLED_AFTER
from tenants.moves.actions import start_move
from tenants.operations import advisor, drains, tasks
from tenants.operations.console.site import console
from tenants.operations.models import Charge, Drain, Finding
from tenants.workspaces.models import PlanRequest
from tests.tenants.operations.usage import Memo, home, state_flood

SECRET = "words that only members may read"


@tenant_task
def stumble():
    raise ValueError(SECRET)


def lists():
    models = [model._meta for model in console._registry]
    return [reverse(f"console:{each.app_label}_{each.model_name}_changelist") for each in models]


def url_of(row, action):
    return reverse(
        f"console:{row._meta.app_label}_{row._meta.model_name}_act", args=[row.pk, action]
    )


def act(operator, row, action, **form):
    """Do it as a person would, and check that it is audited."""
    logged = LogEntry.objects.count()
    assert operator.get(url_of(row, action)).status_code == 200
    assert LogEntry.objects.count() == logged
    response = operator.post(url_of(row, action), form)
    assert response.status_code == 302, response.context["form"].errors
    assert LogEntry.objects.count() == logged + 1


def test_console_is_for_staff_and_has_no_login_of_its_own(acme):
    reverse("console:index")
    pages = ["/console/", *lists(), reverse("console:tenant", args=[acme.tenant.pk])]
    owner = acme.browser()
    for url in [*pages, url_of(acme.tenant, "suspend")]:
        assert owner.post(url, follow=True).status_code == 403
        assert Client().get(url)["Location"].startswith("/console/login/")
    user = acme.membership().user
    user.is_staff = True
    user.set_password("the right password")
    user.save()
    stranger = Client()
    response = stranger.post(
        "/console/login/", {"username": user.email, "password": "the right password"}
    )
    assert response["Location"] == "/accounts/login/?next=/console/"
    assert stranger.get("/console/").status_code == 302


def test_every_page_works_and_none_opens_a_workspace(acme, neighbour, operator, worker):
    with acme.enter():
        Memo(number=1, text=SECRET).save()
        stumble.delay()
    with pytest.raises(ValueError, match=SECRET):
        worker.run()
    unready = register_tenant("unready", owner=acme.membership().user)
    PlanRequest.objects.create(tenant=acme.tenant, tier="gold")
    state_flood(acme)
    advisor.review_load()
    start_move(neighbour.tenant, "gold")
    Move.objects.update(heartbeat=timezone.now() - STALLED_AFTER)
    tasks.recalculate_charges()

    details = [reverse("console:tenant", args=[each.pk]) for each in (acme.tenant, unready)]
    overviews = [f"/console/?period={name}&by=entities" for name in ("now", "days", "month", "x")]
    pages = {url: operator.get(url) for url in [*overviews, *details, *lists()]}
    assert {url for url, page in pages.items() if page.status_code != 200} == set()
    assert not any(SECRET in page.text or " style=" in page.text for page in pages.values())
    assert "ValueError<br>test_console.py" in pages["/console/tenants/job/"].text
    assert "No worker has taken this move up" in pages[overviews[0]].text
    assert operator.get(acme.url()).status_code == 404
    assert operator.get("/console/auth/user/").status_code == 404

    act(operator, Job.objects.get(task=stumble.name), "retry")
    assert Job.objects.get(task=stumble.name).failed is None


def test_operator_moves_cancels_suspends_and_resumes(acme, operator, worker):
    act(operator, acme.tenant, "move", tier="gold")
    again = operator.post(url_of(acme.tenant, "move"), {"tier": "silver"})
    assert again.context["form"].non_field_errors()
    act(operator, Move.objects.get(), "cancel")
    worker.run()
    assert home(acme).tier == "free"
    act(operator, acme.tenant, "suspend", reason="Unpaid")
    assert Tenant.objects.get().suspension_reason == "Unpaid"
    act(operator, acme.tenant, "resume")
    assert acme.tenant.audit_events.filter(actor="operator@example.com").count() == 4


def test_one_click_follows_the_advisor(acme, neighbour, operator, worker):
    state_flood(acme, rate=30)
    advisor.review_load()
    url = url_of(Finding.objects.get(), "follow")
    assert f'action="{url}"' in operator.get("/console/").text
    operator.post(url)
    worker.run()
    assert home(acme).tier == "bronze"


def test_operator_approves_and_declines_plans(acme, neighbour, operator, worker):
    act(operator, PlanRequest.objects.create(tenant=acme.tenant, tier="silver"), "approve")
    declined = PlanRequest.objects.create(tenant=neighbour.tenant, tier="gold")
    act(operator, declined, "decline", reason="Not yet")
    worker.run()
    assert (home(acme).tier, home(neighbour).tier) == ("silver", "free")


def test_operator_changes_throughput_and_buckets(cosmos, acme, make_workspace, operator, worker):
    pool, alone = home(acme).pool, make_workspace("alone", tier="silver")
    refused = operator.post(url_of(pool, "pool_throughput"), {"mode": "manual", "units": 50})
    assert "at least 400 RU/s" in refused.text
    act(operator, pool, "pool_throughput", mode="autoscale", units=6000)
    act(operator, alone.tenant, "own_throughput", mode="autoscale", units=5000)
    act(operator, acme.tenant, "bucket", bucket=2)
    worker.run()
    assert (home(acme).throughput, home(acme).throughput_bucket) == (6000, 2)
    assert home(alone).throughput == 5000


def test_drain_empties_a_pool_a_few_at_a_time(make_workspace, operator, worker, monkeypatch):
    monkeypatch.setattr(drains, "AT_ONCE", 2)
    workspaces = [make_workspace(f"t{number}") for number in range(5)]
    pool = Pool.objects.get()
    act(operator, pool, "drain")
    for _ in range(4):
        tasks.advance_drains()
        assert Move.objects.filter(ended=None).count() <= 2
        worker.run()
    [(tier, new_pool)] = {(home(each).tier, home(each).pool) for each in workspaces}
    assert (tier, new_pool != pool, Drain.objects.exists()) == ("free", True, False)


def test_edited_price_is_audited_and_charged(
    acme, operator, worker, django_capture_on_commit_callbacks
):
    url = "/console/tenants_operations/price/"
    formset = operator.get(url).context["cl"].formset
    form = {field.html_name: field.value() for each in formset for field in each}
    form |= {field.html_name: field.value() for field in formset.management_form}
    [field] = [name.replace("item", "amount") for name in form if form[name] == "sqlite_file"]
    assert operator.post(url, {**form, field: -1, "_save": ""}).context["cl"].formset.errors
    with django_capture_on_commit_callbacks(execute=True):
        assert operator.post(url, {**form, field: 730, "_save": ""}).status_code == 302
    worker.run()
    assert LogEntry.objects.get().change_message == "Changed the price from 1.000000 to 730"
    assert Charge.objects.get(statement=timezone.now().date().replace(day=1)).total >= 1
