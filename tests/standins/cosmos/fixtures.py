"""Fixtures for Cosmos DB.

With FREEHOLD_TEST_COSMOS_ENDPOINT and FREEHOLD_TEST_COSMOS_KEY, `cosmos_account` and
`cosmos_placements` use that server, in a database that they create and delete.
"""

import math
import os
import secrets
from urllib.parse import urlsplit

import pytest
from azure.cosmos import PartitionKey

from storage_backends.cosmos import Container, CosmosAccount, CosmosPlacement, container_definition
from tests.standins.cosmos import LOCAL_ACCOUNT, LOCAL_KEY, CosmosStandIn


@pytest.fixture(scope="session")
def cosmos_standin():
    with CosmosStandIn() as standin:
        standin.resources.create_account(LOCAL_ACCOUNT, keys=[LOCAL_KEY])
        yield standin


@pytest.fixture(scope="session")
def cosmos_account(request):
    if endpoint := os.environ.get("FREEHOLD_TEST_COSMOS_ENDPOINT"):
        is_emulator = urlsplit(endpoint).hostname in ("localhost", "127.0.0.1")
        account = CosmosAccount(endpoint, os.environ["FREEHOLD_TEST_COSMOS_KEY"], is_emulator)
    else:
        standin = request.getfixturevalue("cosmos_standin")
        account = CosmosAccount(standin.endpoint(LOCAL_ACCOUNT), LOCAL_KEY)
    yield account
    account.disconnect()


@pytest.fixture(scope="session")
def cosmos_placements(cosmos_account):
    """Yield `make(id, files, shared)`. Placements are empty, unpaced, and cost no metadata call.

    Keys hold the placement's id, so one container of each kind serves every test.
    """
    client = cosmos_account.client()
    database = client.create_database(f"freehold-test-{secrets.token_hex(4)}")
    containers = {}
    for name, shared in (("shared", True), ("dedicated", False)):
        definition = container_definition(shared=shared)
        key = definition["partitionKey"]
        database.create_container(
            name,
            PartitionKey(key["paths"] if shared else key["paths"][0], kind=key["kind"]),
            indexing_policy=definition["indexingPolicy"],
        ).read()
        containers[shared] = Container(cosmos_account, database.id, name, shared, math.inf)

    def make(id, files, shared):
        return CosmosPlacement(id, files, container=containers[shared], tenant=f"tenant-{id}")

    yield make
    client.delete_database(database)
