import pytest
from allauth.mfa.totp.internal.auth import (
    format_hotp_value,
    hotp_value,
    yield_hotp_counters_from_time,
)
from django.core.cache import cache
from django.test import Client

from saas import front
from saas.accounts.models import User
from saas.local.logins import LOGINS
from saas.local.management.commands import seed_demo
from tenants import Tenant
from tests.saas.accounts.people import PASSWORD, confirmed_browser
from tests.saas.accounts.test_signing_up import link_in, sign_up
from tests.support.forms import Page

pytestmark = pytest.mark.django_db

ACTIVATE, DEACTIVATE = "/accounts/2fa/totp/activate/", "/accounts/2fa/totp/deactivate/"


@pytest.fixture
def owner(acme):
    user = acme.membership().user
    user.emailaddress_set.create(email=user.email, verified=True, primary=True)
    return confirmed_browser(acme)


def turn_on_two_factor(browser):
    secret = browser.get(ACTIVATE).context["form"].secret
    _, now, _ = yield_hotp_counters_from_time()
    return browser.post(ACTIVATE, {"code": format_hotp_value(hotp_value(secret, now))}, follow=True)


def add_address(browser, email):
    return browser.post("/accounts/email/", {"email": email, "action_add": ""}, follow=True)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("fault", ["down", "refusing"])
def test_what_was_done_is_shown_as_done_when_its_mail_fails(owner, smtp, settings, fault, request):
    # The flush after this test leaves the cache's table, and the rate limits in it.
    request.addfinalizer(cache.clear)
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory"
    smtp.refuse = dict.fromkeys(["owner@acme.example", "new@example.com"], "550 No")
    if fault == "down":
        smtp.stop()
    new = {"oldpassword": PASSWORD, "password1": "another phrase", "password2": "another phrase"}
    signup = {"email": "new@example.com", "password1": PASSWORD}
    for page in (
        turn_on_two_factor(owner),
        owner.post("/accounts/password/change/", new, follow=True),
        Client().post("/accounts/password/reset/", {"email": "owner@acme.example"}, follow=True),
        Client().post("/accounts/signup/", signup, follow=True),
    ):
        assert (page.status_code, "could not be sent" in page.text) == (200, True), page.request
        assert "Confirmation email sent" not in page.text
        assert "We have sent" not in page.text
    user = User.objects.get(email="owner@acme.example")
    assert user.check_password("another phrase")
    assert user.tenant_profile.has_second_factor

    smtp.stop()
    smtp.refuse = {}
    smtp.start()
    Client().post("/accounts/login/", {"login": "new@example.com", "password": PASSWORD})
    assert "/accounts/confirm-email/" in smtp.to("new@example.com")[0]


def test_account_mail_goes_through_a_real_server(smtp):
    sign_up()
    assert "/accounts/confirm-email/" in smtp.to("new@example.com")[0]


def test_an_address_can_be_changed_with_two_factor_on(owner, mailoutbox):
    turn_on_two_factor(owner)
    add_address(owner, "new@example.com")
    owner.post(link_in(mailoutbox[-1]))
    owner.post("/accounts/email/", {"email": "new@example.com", "action_primary": ""})
    assert User.objects.get().email == "new@example.com"


def test_an_unconfirmed_claim_does_not_keep_an_address_from_its_holder(owner):
    turn_on_two_factor(owner)
    add_address(owner, "new@example.com")
    assert sign_up("new@example.com", workspace="Mine")[1].url == "/w/mine/"


def test_an_unconfirmed_account_cannot_turn_on_two_factor():
    browser, _ = sign_up()
    assert "Confirm new@example.com before" in browser.post(ACTIVATE, follow=True).text


def test_a_mistyped_address_can_be_replaced_by_a_free_one(acme, mailoutbox):
    browser, _ = sign_up("tpyo@example.com", workspace="Team")
    browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    assert "Another account has" in add_address(browser, "owner@acme.example").text
    add_address(browser, "typo@example.com")
    to_old, to_new = map(link_in, mailoutbox)
    address = User.objects.get(email="typo@example.com").emailaddress_set
    Client().post(to_old)
    assert not address.get().verified
    browser.post(to_new)
    assert address.get().verified
    assert "tpyo" not in browser.get("/w/team/settings/members/").text


def test_the_workspace_keeps_its_name_when_the_link_opens_in_another_browser(settings, mailoutbox):
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory"
    sign_up(workspace="Team")
    Client().post(link_in(mailoutbox[0]))
    login = {"login": "new@example.com", "password": PASSWORD}
    assert [Client().post("/accounts/login/", login).url for _ in range(2)] == ["/w/team/", "/"]
    assert Tenant.objects.get().name == "Team"


def test_an_owner_keeps_the_two_factor_login_that_their_workspace_requires(owner):
    turn_on_two_factor(owner)
    Tenant.objects.update(requires_second_factor=True)
    assert "Make it optional" in owner.post(DEACTIVATE).text
    Tenant.objects.update(requires_second_factor=False)
    owner.post(DEACTIVATE)
    assert not User.objects.get().tenant_profile.has_second_factor


def test_the_front_page_says_what_freehold_is_and_offers_no_login(client):
    page = Page(client, "/")
    assert "An issue tracker" in page.response.text
    assert (page.forms, "/accounts/signup/" in page.links) == ([], True)


def test_the_demos_front_page_signs_in_with_one_click(monkeypatch):
    monkeypatch.setattr(front, "DEMO", True)
    for position, name in enumerate(LOGINS):
        user, browser = seed_demo._user(name), Client(enforce_csrf_checks=True)
        Page(browser, "/").forms[position].send(browser)
        assert browser.get("/workspaces/").context["user"] == user
