import pytest

from tests.tenants.contrib import shop


@pytest.fixture(autouse=True)
def _shop(configure):
    configure(WORKSPACE_URLCONF=shop.__name__)


@pytest.fixture
def inside(acme):
    with acme.enter():
        yield


@pytest.fixture
def ann(inside):
    return shop.Buyer.objects.create(name="Ann", email="ann@example.com", notes="Likes tea")
