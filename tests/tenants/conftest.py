import pytest
from django.contrib.auth.models import User
from django.test import Client

from tenants.accounts import update_profile
from tenants.operations import metering
from tenants.web import budgets

pytest_plugins = ["tests.support.plugin"]


@pytest.fixture(autouse=True)
def _forget_other_tests():
    metering._tallies.clear()
    budgets._refused.clear()


@pytest.fixture
def operator(db):
    client = Client()
    user = User.objects.create_superuser("operator", "operator@example.com")
    update_profile(user, has_second_factor=True)
    client.force_login(user)
    return client
