"""The stand-in refuses what Azure refuses, so that passing against it means something."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from azure.core.exceptions import HttpResponseError
from azure.cosmos import CosmosClient, PartitionKey, ThroughputProperties

from storage_backends.cosmos import CosmosAccount, CredentialRefused
from tests.standins.cosmos import LOCAL_KEY, Refusal, Throughput

KEY = ["acme", "s"]
RANGE = "SELECT TOP @n * FROM c WHERE {0} >= @a AND {0} < @b ORDER BY {0}"
BOUNDS = [{"name": "@n", "value": 9}, {"name": "@a", "value": ""}, {"name": "@b", "value": "~"}]


@pytest.fixture
def database(site):
    return site.account.client().get_database_client("db")


@pytest.fixture
def container(database):
    return database.get_container_client("shared")


@contextmanager
def refused(status, match=None):
    with pytest.raises(HttpResponseError, match=match) as caught:
        yield
    assert caught.value.status_code == status


def create(id="a", **fields):
    return "create", ({"id": id, "tenant": "acme", "scope": "s", **fields},)


@pytest.mark.parametrize(
    ("batch", "key", "status"),
    [
        pytest.param([], KEY, 400, id="empty"),
        pytest.param([create(str(n)) for n in range(101)], KEY, 400, id="101 operations"),
        pytest.param([create(), create("b", data="x" * 1_200_000)], KEY, 413, id="too large"),
        pytest.param([create()], ["acme"], 400, id="partial key"),
        pytest.param([create(), create("b", scope="t")], KEY, 400, id="two partitions"),
        pytest.param([create(), create("b/c")], KEY, 400, id="slash in id"),
        pytest.param([create(), create("b" * 1024)], KEY, 400, id="long id"),
        pytest.param([create(), create()], KEY, 409, id="id twice"),
        pytest.param([create(), ("read", ("a",))], KEY, 400, id="unknown operation"),
    ],
)
def test_a_bad_batch_stores_nothing(site, container, batch, key, status):
    with refused(status):
        container.execute_item_batch(batch, key)
    assert site.standin.resources.items(site.name, "db", "shared") == []


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        (RANGE.format("c.data"), "excluded"),
        (RANGE.format("c.value"), "keyword"),
        ("SELECT * FROM c", "does not know"),
    ],
)
def test_a_query_needs_an_index_and_a_known_shape(container, query, reason):
    with refused(400, reason):
        list(container.query_items(query, parameters=BOUNDS, partition_key=KEY))


def test_a_changed_policy_indexes_what_is_already_stored(site, container):
    container.execute_item_batch([create(data="x")], KEY)
    policy = {"includedPaths": [{"path": "/*"}]}
    site.standin.resources.set_indexing_policy(site.name, "db", "shared", policy)
    found = container.query_items(RANGE.format("c.data"), parameters=BOUNDS, partition_key=KEY)
    assert [item["id"] for item in found] == ["a"]


def test_unknown_calls_and_headers_are_refused(container):
    with refused(400, "does not know"):
        container.upsert_item(create()[1][0])
    with refused(400, "does not know"):
        container.read_item("a", KEY, post_trigger_include="audit")


def test_only_the_accounts_own_keys_sign_and_only_while_keys_are_enabled(site):
    with pytest.raises(CredentialRefused):
        CosmosAccount(site.account.endpoint, LOCAL_KEY).client()
    site.update(local_auth=False)
    with pytest.raises(CredentialRefused):
        site.account.client()


@pytest.mark.parametrize("included", [[], [{"path": "/*"}, {"path": "/id/?"}], [{"path": "/a"}]])
def test_an_invalid_indexing_policy_is_refused(database, included):
    with refused(400):
        database.create_container(
            "c", PartitionKey("/k"), indexing_policy={"includedPaths": included}
        )


def test_25_containers_share_a_databases_throughput(site):
    database = site.account.client().create_database("pool", offer_throughput=400)
    for number in range(25):
        database.create_container(f"c{number}", PartitionKey("/k"))
    with refused(400, "25"):
        database.create_container("sharing", PartitionKey("/k"))
    database.create_container("own", PartitionKey("/k"), offer_throughput=400)
    assert database.get_throughput().offer_throughput == 400


def test_an_account_holds_500_resources(site):
    """https://github.com/MicrosoftDocs/azure-docs/issues/122487"""
    for number in range(497):
        site.standin.resources.create_database(site.name, f"d{number}")
    with refused(403, "500"):
        site.account.client().create_database("another")


def test_a_container_with_nothing_to_share_is_billed_for_its_own(container):
    """https://github.com/Azure/azure-cosmos-dotnet-v3/issues/1942"""
    assert container.get_throughput().offer_throughput == 400


def test_throughput_keeps_to_its_minimums(database, container):
    for too_little in (300, ThroughputProperties(auto_scale_max_throughput=400)):
        with refused(400, "at least"):
            database.create_container("c", PartitionKey("/k"), offer_throughput=too_little)
    container.replace_throughput(100_000)
    with refused(400, "at least 1000"):
        container.replace_throughput(900)


def test_changing_to_autoscale_takes_a_migration(site, container):
    resources, autoscale = site.standin.resources, Throughput(units=1000, autoscale=True)
    stored = resources.container(site.name, "db", "shared")
    with pytest.raises(Refusal, match="migration"):
        resources.set_throughput(site.name, stored, autoscale)
    resources.set_throughput(site.name, stored, autoscale, migrate=True)
    container.replace_throughput(ThroughputProperties(auto_scale_max_throughput=2000))
    assert container.get_throughput().auto_scale_max_throughput == 2000


def test_a_serverless_account_has_no_throughput(site):
    site.update(serverless=True)
    with refused(400, "serverless"):
        site.account.client().create_database("pool", offer_throughput=400)


def test_the_command_keeps_its_data_across_a_restart(tmp_path, pytestconfig):
    @contextmanager
    def running():
        command = [sys.executable, "-m", "tests.standins.cosmos", "--data", tmp_path]
        with subprocess.Popen(
            command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                yield CosmosClient(process.stdout.readline().strip(), LOCAL_KEY)
            finally:
                process.send_signal(signal.SIGTERM)
        assert process.returncode == 0

    with running() as client:
        container = client.create_database("db").create_container("c", PartitionKey("/scope"))
        [result] = container.execute_item_batch([create()], "s")
    with running() as client:
        container = client.get_database_client("db").get_container_client("c")
        assert container.read_item("a", "s")["_etag"] == result["eTag"]
