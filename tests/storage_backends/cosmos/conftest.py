import secrets

import pytest

from storage_backends import calls
from storage_backends.cosmos import Container, CosmosAccount, CosmosPlacement, container_definition
from tests.standins.cosmos import CosmosStandIn


class Site:
    """An account of its own on the stand-in, with one container of each kind."""

    def __init__(self, standin):
        self.standin = standin
        self.name = f"test-{secrets.token_hex(4)}"
        self.key = standin.resources.create_account(self.name).keys[0]
        self.account = CosmosAccount(standin.endpoint(self.name), self.key)
        standin.resources.create_database(self.name, "db")
        self.create_container("shared")
        self.create_container("dedicated")

    def create_container(self, name):
        resource = {"id": name, **container_definition(shared=name == "shared")}
        self.standin.resources.create_container(self.name, "db", resource, None)

    def placement(self, id="p1", *, account=None, shared=True, **options):
        name = "shared" if shared else "dedicated"
        container = Container(account or self.account, "db", name, shared, **options)
        return CosmosPlacement(id, None, container=container, tenant="acme")

    def partition(self, **options):
        return self.placement(**options).partition(0)

    def update(self, **settings):
        self.standin.resources.update_account(self.name, **settings)

    def served(self, *kinds):
        log = list(self.standin.log)
        return [each for each in log if each.account == self.name and each.kind in kinds]


@pytest.fixture(scope="package")
def standin():
    with CosmosStandIn() as standin:
        yield standin


@pytest.fixture
def site(standin):
    site = Site(standin)
    yield site
    standin.faults.clear()
    site.account.disconnect()


@pytest.fixture
def partition(site):
    """A partition whose client is warm."""
    partition = site.partition()
    partition.get("warm")
    return partition


@pytest.fixture
def heard():
    heard = []
    with calls.listen(heard.append):
        yield heard
