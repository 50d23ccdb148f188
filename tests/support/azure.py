"""One Azurite for the whole test session."""

import json
import os

import pytest

from tenants.testing.azurite import azurite, find_azurite
from tests.support.programs import need


@pytest.fixture(scope="session")
def storage_accounts(tmp_path_factory):
    """Each account's endpoints and key, by name. One named "shared" must be among them."""
    if elsewhere := os.environ.get("FREEHOLD_TEST_STORAGE_ACCOUNTS"):
        yield json.loads(elsewhere)
        return
    need(find_azurite(), "Azurite is missing: install Node.js and run scripts/test.")
    with azurite(tmp_path_factory.mktemp("azurite"), in_memory=True) as accounts:
        yield accounts
