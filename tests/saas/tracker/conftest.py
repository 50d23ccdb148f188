import pytest

from tenants import Role, Tenant
from tests.saas.tracker.clients import Api


@pytest.fixture
def api(acme):
    """The owner's client of the API, in an unlimited workspace with the project WEB."""
    Tenant.objects.filter(pk=acme.tenant.pk).update(unlimited=True)
    client = Api(acme)
    client.post("projects", {"key": "WEB", "name": "Website"}, expect=201)
    return client


@pytest.fixture
def colleague(acme, api):
    return Api(acme, Role.MEMBER)
