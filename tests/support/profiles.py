"""Point this process at a profile's stores."""

from contextlib import suppress

import pytest
from azure.cosmos.exceptions import CosmosResourceNotFoundError
from django.db.models.signals import post_save

from tenants.models import Placement, Pool


@pytest.fixture(params=["embedded", "tables", "cosmos"])
def profile(request, configure):
    """Run a test once on each engine. Name it before any workspace fixture."""
    if request.param == "tables":
        configure(STORAGE_ACCOUNTS=request.getfixturevalue("storage_accounts"))
    elif request.param != "embedded":
        request.getfixturevalue("keyed_accounts")
    configure(PROFILE=request.param)
    return request.param


@pytest.fixture
def keyed_accounts(configure, storage_accounts, cosmos_account):
    """List Azurite's accounts, and one Cosmos DB server under several names, in the settings."""
    server = {
        "endpoint": cosmos_account.endpoint,
        "key": cosmos_account.credential,
        "single_node": cosmos_account.single_node,
    }
    own = {f"dedicated{number}": server | {"workload": "dedicated"} for number in range(1, 5)}
    configure(
        STORAGE_ACCOUNTS=storage_accounts,
        COSMOS_ACCOUNTS={"shared": server, **own},
        COSMOS_BACKGROUND_SHARE=1000,
    )
    databases = set()

    def note(instance, **signal):
        if isinstance(instance, Pool | Placement) and instance.engine == "cosmos":
            databases.add(instance.name if isinstance(instance, Pool) else instance.own_name)

    post_save.connect(note)
    yield
    post_save.disconnect(note)
    # The account outlives the test, and holds only 500 databases and containers.
    for name in databases:
        with suppress(CosmosResourceNotFoundError):
            cosmos_account.client().delete_database(name)


@pytest.fixture
def tables(configure, storage_accounts):
    """Name this before any workspace fixture, as with `cosmos`."""
    configure(PROFILE="tables", STORAGE_ACCOUNTS=storage_accounts)


@pytest.fixture
def cosmos(configure, keyed_accounts):
    configure(PROFILE="cosmos")
