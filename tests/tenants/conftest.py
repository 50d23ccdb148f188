import pytest
from django.test import Client

from saas.accounts.models import User
from tenants.accounts import update_profile
from tenants.operations import metering
from tenants.web import budgets


@pytest.fixture(autouse=True)
def _forget_other_tests():
    metering._tallies.clear()
    budgets._refused.clear()


@pytest.fixture
def operator(db):
    client = Client()
    user = User.objects.create_superuser("operator@example.com", None)
    update_profile(user, has_second_factor=True)
    client.force_login(user)
    return client


@pytest.fixture
def tables(configure, storage_accounts):
    """Name this before any workspace fixture, as with `cosmos`."""
    configure(PROFILE="tables", STORAGE_ACCOUNTS=storage_accounts)


@pytest.fixture
def cosmos(configure, keyed_accounts):
    configure(PROFILE="cosmos")
