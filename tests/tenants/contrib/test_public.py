from uuid import uuid4

import pytest
from django.test import Client
from django.utils import timezone

from tenants import Tenant, workspace_url
from tests.tenants.contrib.shop import Order, Stage


@pytest.fixture
def link(ann):
    return workspace_url("pay", Order.objects.create(buyer=ann, total=5).token)


def test_a_link_serves_anyone_in_its_own_workspace_alone(profile, link, neighbour):
    assert Client().get(link).json() == neighbour.browser().post(link).json() == {"total": "5"}
    assert Order.objects.get().stage is Stage.SENT
    assert Client().get(link.replace("acme", "acme-two")).status_code == 404
    assert Client(enforce_csrf_checks=True).post(link).status_code == 403


def test_only_what_is_declared_is_open(acme):
    paths = ["hello/open/", "hello/closed/", "hello/both/", "class/open/", "class/closed/"]
    paths += ["class/child/", "api/ninja/open", "api/buyers/", "settings/", "nothing/"]
    opened = [path for path in paths if Client().get(acme.url(path)).status_code == 200]
    assert opened == ["hello/open/", "class/open/", "api/ninja/open"]
    assert Client().post(acme.url("api/ninja/open")).status_code == 401


@pytest.mark.parametrize(
    "closed",
    [
        {"suspended": True, "suspension_reason": "Unpaid"},
        {"delete_after": timezone.now()},
        {"state": Tenant.State.DELETING},
        {"state": Tenant.State.RESTORING},
    ],
)
def test_a_closed_workspace_and_a_wrong_link_look_like_no_workspace(acme, link, closed):
    unknown = Client().get(link.replace("acme", "nobody"))
    assert Client().get(acme.url(f"pay/{uuid4()}/")).content == unknown.content
    Tenant.objects.update(**closed)
    response = Client().get(link)
    assert (response.status_code, response.content) == (404, unknown.content)


def test_neither_the_layout_nor_an_error_shows_the_workspace(acme):
    Tenant.objects.update(name="Secret Ltd")
    assert "Secret Ltd" in acme.browser().get(acme.url("hello/closed/")).text
    assert "Secret" not in Client().get(acme.url("hello/open/")).text
    refused = Client().get(acme.url("full/"))
    assert refused.status_code == 403
    assert not any(text in refused.text for text in ("Secret", "secret things", "Free plan"))


def test_visitors_have_a_budget_of_their_own(configure, acme, neighbour):
    configure(PUBLIC_REQUESTS=3, TIER_OPTIONS={"free": {"request_rate": 0.01, "request_burst": 2}})
    statuses = [Client().get(acme.url("class/open/")).status_code for _ in range(5)]
    assert statuses == [200, 200, 200, 429, 429]
    assert acme.browser().get(acme.url("class/closed/")).status_code == 200
    assert Client().get(neighbour.url("class/open/")).status_code == 200


def test_a_link_works_on_a_workspaces_own_host(configure, settings, acme):
    configure(RESOLVERS=["subdomain"])
    settings.ALLOWED_HOSTS = ["*"]
    visitor = Client(headers={"Host": "acme.testserver"})
    assert [visitor.get(f"/class/{each}/").status_code for each in ("open", "closed")] == [200, 302]
