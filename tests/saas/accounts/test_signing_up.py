import re
from datetime import timedelta

import pytest
from allauth.mfa.totp.internal.auth import (
    format_hotp_value,
    hotp_value,
    yield_hotp_counters_from_time,
)
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from saas.accounts.models import User
from tenants import Refused, Role, Tenant
from tenants.lifecycle import creation
from tenants.lifecycle.creation import resume_preparations
from tenants.workspaces import general
from tests.saas.accounts.people import PASSWORD, confirmed_browser

pytestmark = pytest.mark.django_db


def sign_up(email="new@example.com", **fields):
    client = Client()
    response = client.post("/accounts/signup/", {"email": email, "password1": PASSWORD, **fields})
    return client, response


def link_in(message):
    return re.search(r"http://testserver(/\S+)", message.body)[1]


def reset_password(email, mailoutbox):
    client = Client()
    client.post("/accounts/password/reset/", {"email": email})
    form = client.get(link_in(mailoutbox[-1])).url
    client.post(form, dict.fromkeys(["password1", "password2"], "the holder's own phrase"))
    return client


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("Café Société", "cafe-societe"),
        ("", "my-workspace"),
        ("名前", "workspace"),
        ("WWW", r"www-\w{6}"),
        ("Acme", r"acme-\w{6}"),
        ("x_" * 50, "(x-){15}x"),
    ],
)
def test_signing_up_leads_into_a_usable_workspace(acme, name, slug):
    client, response = sign_up(workspace=name)
    assert re.fullmatch(f"/w/{slug}/", response.url)
    assert client.get(response.url, follow=True).status_code == 200


def test_where_addresses_must_be_confirmed_the_workspace_waits_for_that(settings, mailoutbox):
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory"
    client, _ = sign_up(workspace="Team")
    assert not Tenant.objects.exists()
    assert client.post(link_in(mailoutbox[0])).url == "/w/team/"


def test_someone_on_their_way_to_an_invitation_gets_no_workspace():
    assert sign_up(next="/invitations/key/")[1].url == "/invitations/key/"
    assert not Tenant.objects.exists()


@pytest.mark.parametrize("slug", ["api", "xn--80ak6aa92e", "-a", "a_b", "ácme", "a" * 41, "acme"])
def test_a_reserved_malformed_or_taken_address_is_refused(acme, slug):
    page = acme.browser().post("/workspaces/new/", {"name": "Kept", "slug": slug}).text
    assert "invalid-feedback" in page
    assert 'value="Kept"' in page
    with pytest.raises(Refused):
        creation.register_tenant(slug, owner=acme.membership().user)


def test_slow_storage_is_prepared_by_a_worker_behind_a_waiting_page(monkeypatch, worker):
    monkeypatch.setattr(general, "is_instant", lambda placement: False)
    client, response = sign_up(workspace="Team")
    waiting = client.get(response.url)
    assert (waiting.status_code, "Getting Team ready" in waiting.text) == (503, True)
    worker.run()
    assert client.get(response.url, follow=True).status_code == 200


def test_a_preparation_whose_process_died_is_taken_up_again(worker):
    creation.register_tenant("team", owner=User.objects.create_user("owner@example.com"))
    Tenant.objects.update(created=timezone.now() - timedelta(minutes=1))
    resume_preparations()
    worker.run()
    assert Tenant.objects.get().state == Tenant.State.ACTIVE


def test_a_workspace_made_for_an_address_goes_only_to_the_mailbox(mailoutbox):
    squatter, _ = sign_up("boss@example.com")
    call_command("tenant", "create", "made", "--owner", "boss@example.com")
    assert "Confirm that it is yours" in squatter.get("/w/made/settings/").text
    added = squatter.post("/accounts/email/", {"email": "other@example.com", "action_add": ""})
    assert "before you add another" in added.text
    User.objects.get().socialaccount_set.create(provider="sso", uid="squatter")

    holder = reset_password("boss@example.com", mailoutbox)
    assert holder.get("/w/made/settings/").status_code == 200
    assert squatter.get("/w/made/settings/").status_code == 302
    assert not User.objects.get().socialaccount_set.exists()


def test_an_operator_can_vouch_for_an_address():
    client, _ = sign_up("boss@example.com")
    call_command("tenant", "create", "made", "--owner", "boss@example.com")
    call_command("confirm_address", "Boss@example.com")
    assert client.get("/w/made/settings/").status_code == 200


def test_an_owner_made_on_the_command_line_cannot_be_signed_up_as(mailoutbox):
    call_command("tenant", "create", "made", "--owner", "boss@example.com")
    latecomer, _ = sign_up("Boss@example.com")
    assert latecomer.get("/w/made/settings/").status_code == 302
    holder = reset_password("boss@example.com", mailoutbox)
    assert holder.get("/w/made/settings/").status_code == 200


def test_signing_up_signing_in_and_creating_workspaces_are_rate_limited(acme):
    assert [Client().post("/accounts/signup/").status_code for _ in range(21)][-2:] == [200, 429]

    wrong = {"login": "owner@acme.example", "password": "wrong"}
    pages = [Client().post("/accounts/login/", wrong).text for _ in range(6)]
    assert ["Too many failed login attempts" in page for page in pages[-2:]] == [False, True]

    owner = acme.browser()
    responses = [owner.post("/workspaces/new/", {"name": "More"}) for _ in range(11)]
    assert responses[-2].status_code == 302
    assert "Too many new workspaces" in responses[-1].text


def test_a_workspace_can_require_two_factor_login(acme, settings):
    # Or a code would fail whenever its thirty seconds ended on its way to the server.
    settings.MFA_TOTP_TOLERANCE = 1

    def turn_on(role):
        user = acme.membership(role).user
        user.emailaddress_set.create(email=user.email, verified=True, primary=True)
        browser = confirmed_browser(acme, role)
        secret = browser.get("/accounts/2fa/totp/activate/").context["form"].secret
        _, now, _ = yield_hotp_counters_from_time()
        code = format_hotp_value(hotp_value(secret, now))
        browser.post("/accounts/2fa/totp/activate/", {"code": code})
        assert "recovery" in browser.get("/accounts/2fa/recovery-codes/", follow=True).text.lower()
        return browser

    general, form = acme.url("settings/"), {"name": "acme", "second_factor": "on"}
    assert "your own account first" in acme.browser().post(general, form).text
    turn_on(Role.OWNER).post(general, form)
    turn_on(Role.ADMIN).post(general, {"name": "acme"})
    assert Tenant.objects.get().requires_second_factor

    api, projects = acme.api(Role.MEMBER), acme.url("api/v1/projects")
    assert "requires two-factor" in acme.browser(Role.MEMBER).get(general).text
    assert api.get(projects).status_code == 403
    member = turn_on(Role.MEMBER)
    assert member.get(general).status_code == api.get(projects).status_code == 200

    user = acme.membership(Role.MEMBER).user
    user.authenticator_set.all().delete()
    assert member.get(general).status_code == 403

    user = acme.membership().user
    client = Client()
    response = client.post("/accounts/login/", {"login": user.email, "password": PASSWORD})
    assert response.url == "/accounts/2fa/authenticate/"
    assert client.get(general).status_code == 302
