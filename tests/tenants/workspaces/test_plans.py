import pytest
from django.contrib.auth.models import User

from tenants import Refused, Role
from tenants.models import Move, Placement, Route
from tenants.workspaces import plans
from tenants.workspaces.models import PlanRequest

KEY = "https://acme.vault.azure.net/keys/main"

pytestmark = pytest.mark.django_db(transaction=True)


def ask(workspace, tier, **form):
    url = workspace.url(f"settings/plan/to/{tier}/")
    return workspace.browser().post(url, form, follow=True).text


def plan_page(workspace):
    return workspace.browser().get(workspace.url("settings/plan/")).text


def tier_of(workspace):
    return Route.objects.get(tenant=workspace.tenant).source.tier


def test_a_change_waits_for_the_operator_and_the_owner_is_told(acme, configure, worker, mailoutbox):
    configure(OPERATOR_EMAIL="operator@example.com")
    assert "Silver is waiting for approval" in ask(acme, "silver")
    assert "already waiting" in ask(acme, "gold")
    worker.run()
    assert not Move.objects.exists()

    plans.approve(
        PlanRequest.objects.get(), by=User.objects.create_user("operator", "operator@example.com")
    )
    worker.run()
    assert tier_of(acme) == "silver"
    assert [(each.to[0], each.subject) for each in mailoutbox] == [
        ("operator@example.com", "acme asks for the silver plan"),
        ("owner@acme.example", "acme: the change to Silver was approved"),
        ("owner@acme.example", "acme: now on Silver"),
    ]
    events = acme.tenant.audit_events.filter(action__startswith="plan").order_by("pk")
    assert list(events.values_list("action", "actor")) == [
        ("plan.requested", "owner@acme.example"),
        ("plan.approved", "operator@example.com"),
        ("plan.move_done", ""),
    ]


def test_a_declined_request_shows_the_reason(acme, mailoutbox):
    ask(acme, "silver")
    plans.decline(PlanRequest.objects.get(), note="The card was refused.")
    assert "The card was refused." in plan_page(acme)
    assert "The card was refused." in mailoutbox[0].body


def test_a_withdrawn_request_cannot_be_approved(acme):
    ask(acme, "silver")
    seen_by_operator = PlanRequest.objects.get()
    acme.browser().post(acme.url("settings/plan/withdraw/"))
    with pytest.raises(Refused, match="withdrawn"):
        plans.approve(seen_by_operator)
    assert "Choose Silver" in plan_page(acme)


def test_the_billing_hook_approves_or_declines_at_once(acme, configure, worker):
    def bill(plan_request):
        if plan_request.tier == "gold":
            raise Refused("Add a card first.")
        return True

    configure(BILLING_HOOK=bill)
    assert "Add a card first." in ask(acme, "gold")
    ask(acme, "bronze")
    worker.run()
    assert tier_of(acme) == "bronze"
    assert list(PlanRequest.objects.values_list("state", flat=True)) == ["approved", "declined"]


def test_over_its_limit_after_a_downgrade_a_workspace_keeps_all_and_cannot_add(
    configure, make_workspace, worker
):
    configure(
        BILLING_HOOK="tenants.workspaces.plans.approve_at_once",
        TIER_OPTIONS={"free": {"limits": {"members": 2}}},
    )
    team = make_workspace("team", tier="silver")
    members = [team.browser(role) for role in Role]
    preview = team.browser().get(team.url("settings/plan/to/free/")).text
    for words in ("workspaces share", "Up to 2", "you have 4", "keep them all", "A few seconds"):
        assert words in preview

    ask(team, "free")
    worker.run()
    assert tier_of(team) == "free"
    assert {each.get(team.url("settings/")).status_code for each in members} == {200}
    form = {"emails": "more@example.com", "role": Role.MEMBER}
    assert "allows 2 members" in team.browser().post(team.url("settings/members/"), form).text


def test_giving_up_a_region_or_key_needs_confirming(make_workspace):
    gold = make_workspace("gold", tier="gold")
    Placement.objects.update(region="swedencentral", key_uri=KEY)
    preview = gold.browser().get(gold.url("settings/plan/to/silver/")).text
    assert "leave the region swedencentral" in preview
    assert "no longer be encrypted with your own key" in preview
    assert "Confirm this to go on" in ask(gold, "silver")
    assert "waiting for approval" in ask(gold, "silver", confirmed="on")


def test_a_region_and_key_can_be_chosen_where_the_tier_offers_them(acme, configure):
    tiers = [
        {"name": "free", "engine": "sqlite", "isolation": "shared_file"},
        {"name": "gold", "engine": "tables", "isolation": "account", "customer_key": True},
    ]
    configure(TIERS=tiers, REGIONS=["westeurope", "eastus"], AZURE_KEY_IDENTITY="/ids/keys")
    assert "Your choice of region" in plan_page(acme)
    assert "Select a valid choice" in ask(acme, "gold", region="mars")
    assert "key&#x27;s identifier" in ask(acme, "gold", region="eastus", key_uri="a key")
    ask(acme, "gold", region="eastus", key_uri=KEY)
    assert list(PlanRequest.objects.values_list("region", "key_uri")) == [("eastus", KEY)]
