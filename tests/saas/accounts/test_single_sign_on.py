import runpy

import pytest
import requests
from django.test import Client

from saas.accounts.models import User
from saas.settings import accounts
from tests.saas.accounts.people import confirmed_browser
from tests.saas.accounts.provider import CLIENT_ID, CLIENT_SECRET, running_provider

pytestmark = pytest.mark.django_db


@pytest.fixture
def provider(settings, monkeypatch):
    with running_provider() as provider:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("OIDC_SERVER_URL", provider.url)
        monkeypatch.setenv("OIDC_CLIENT_ID", CLIENT_ID)
        monkeypatch.setenv("OIDC_CLIENT_SECRET", CLIENT_SECRET)
        monkeypatch.setenv("OIDC_NAME", "Microsoft Entra")
        read = runpy.run_path(accounts.__file__)
        settings.SOCIALACCOUNT_PROVIDERS = read["SOCIALACCOUNT_PROVIDERS"]
        yield provider


def sign_in(provider, client, process="login", **claims):
    provider.claims = claims
    away = client.post(f"/accounts/oidc/sso/login/?process={process}").url
    return client.get(requests.get(away, allow_redirects=False).headers["Location"], follow=True)


def test_a_provider_signs_a_new_person_up_and_later_in(provider):
    assert "Continue with Microsoft Entra" in Client().get("/accounts/login/").text
    claims = {"sub": "1", "email": "staff@example.com", "email_verified": True, "name": "Staff"}
    for _ in range(2):
        assert "Create workspace" in sign_in(provider, Client(), **claims).text
    assert list(User.objects.values_list("email", "name")) == [("staff@example.com", "Staff")]


def test_a_provider_cannot_take_an_account_by_naming_its_address(provider, acme):
    client = Client()
    sign_in(provider, client, sub="2", email="owner@acme.example", email_verified=True)
    assert client.get(acme.url("settings/")).status_code == 302


def test_a_member_connects_the_provider_to_their_account(provider, acme):
    sign_in(provider, confirmed_browser(acme), "connect", sub="3", email="other@example.com")
    client = Client()
    sign_in(provider, client, sub="3", email="other@example.com")
    assert client.get(acme.url("settings/")).status_code == 200
