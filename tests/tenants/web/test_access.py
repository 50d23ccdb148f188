"""Sessions and API tokens, and what admitting them costs."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from tenants import Role, Tenant
from tenants.models import ApiToken


@pytest.fixture(autouse=True)
def views(configure):
    configure(WORKSPACE_URLCONF="tests.tenants.web.views")


def new_token(workspace, role=Role.MEMBER, **form):
    form = {"name": "Script", "access": "write", "days": 30, **form}
    page = workspace.browser(role).post(workspace.url("settings/tokens/"), form)
    assert "no-store" in page["Cache-Control"]
    secret = re.search(r"fh_[\w-]+", page.text)[0]
    return secret, Client(headers={"Authorization": f"Bearer {secret}"})


def test_a_page_costs_three_statements_and_an_api_call_two(acme, django_assert_num_queries):
    browser, api = acme.browser(), acme.api()
    with django_assert_num_queries(3):
        assert "owner@acme.example" in browser.get(acme.url("settings/")).text
    with django_assert_num_queries(2):
        assert api.get(acme.url("api/who")).text == "owner@acme.example"


def test_a_new_password_or_a_closed_account_ends_a_session(acme):
    browser, user = acme.browser(), acme.membership().user
    user.set_password("another long phrase")
    user.save()
    assert browser.get(acme.url("who/")).status_code == 302

    browser, api = acme.browser(), acme.api()
    User.objects.update(is_active=False)
    assert browser.get(acme.url("who/")).status_code == 302
    assert api.get(acme.url("api/who")).status_code == 401


def test_a_session_outlasts_a_rotation_of_the_secret_key(acme, settings):
    browser = acme.browser()
    settings.SECRET_KEY_FALLBACKS, settings.SECRET_KEY = [settings.SECRET_KEY], "the new key"
    assert browser.get(acme.url("who/")).text == "owner@acme.example"


def test_a_token_is_shown_once_and_stored_hashed(acme):
    secret, api = new_token(acme)
    assert api.post(acme.url("api/who")).text == "member@acme.example"
    assert secret not in acme.browser(Role.MEMBER).get(acme.url("settings/tokens/")).text
    assert secret not in str([*ApiToken.objects.values(), *acme.tenant.audit_events.values()])


def test_a_read_only_token_cannot_write(acme):
    _, api = new_token(acme, Role.OWNER, access="read")
    assert api.get(acme.url("api/who")).status_code == 200
    for method in ("POST", "PUT", "PATCH", "DELETE"):
        response = api.generic(method, acme.url("api/who"))
        assert response.status_code == 403
        assert response.json() == {"detail": "This API token is read-only."}


def test_a_token_expires(acme):
    _, api = new_token(acme, days=7)
    assert (ApiToken.objects.get().expires - timezone.now()).days == 6
    ApiToken.objects.update(expires=timezone.now() - timedelta(seconds=1))
    response = api.get(acme.url("api/who"))
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")
    assert "expired" in response.json()["detail"]


def test_only_its_member_or_an_admin_revokes_a_token(acme):
    _, api = new_token(acme)
    url = acme.url(f"settings/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert acme.browser(Role.VIEWER).post(url).status_code == 404
    acme.browser(Role.ADMIN).post(url)
    assert api.get(acme.url("api/who")).status_code == 401


@pytest.mark.parametrize("slug", ["nowhere", "ACME", "acme%00", "ac%0Ame", "é", "a" * 300])
def test_an_odd_address_is_not_found(acme, slug):
    assert acme.browser().get(f"/w/{slug}/who/").status_code == 404
    assert acme.api().get(f"/w/{slug}/api/who").status_code == 404


def test_the_api_refuses_in_json(acme, configure):
    api = acme.api()
    assert api.get(acme.url("api/nothing")).json()["detail"].startswith("There is nothing")
    configure(LARGEST_REQUEST=1024)
    response = api.post(acme.url("api/who"), {"text": "x" * 2000})
    assert response.status_code == 413
    assert "1.0\xa0KB" in response.json()["detail"]
    assert Client().post("/accounts/login/", {"text": "x" * 2000}).status_code == 413


@pytest.mark.parametrize(
    ("state", "status", "words"),
    [
        ({"state": "restoring"}, 503, "being restored"),
        ({"state": "deleting"}, 404, "nothing here"),
        ({"suspended": True, "suspension_reason": "Unpaid."}, 403, "suspended. Unpaid."),
        ({"delete_after": "2030-01-01T00:00Z"}, 403, "about to be deleted"),
    ],
)
def test_a_workspace_that_is_not_open_says_why(acme, state, status, words):
    browser, api = acme.browser(), acme.api()
    Tenant.objects.update(**state)
    for response in (browser.get(acme.url("who/")), api.get(acme.url("api/who"))):
        assert response.status_code == status
        assert words in response.text


def test_a_fragment_request_with_no_session_reloads_the_page(acme):
    assert Client().get(acme.url("who/"), headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_an_expired_session_opens_nothing(acme):
    browser = acme.browser()
    Session.objects.update(expire_date=timezone.now())
    assert browser.get(acme.url("who/")).status_code == 302
