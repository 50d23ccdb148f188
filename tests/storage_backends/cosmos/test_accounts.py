"""Clients, credentials and consistency."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from azure.cosmos.exceptions import CosmosHttpResponseError

from storage_backends.cosmos import CosmosAccount, CredentialRefused, WeakConsistency
from storage_backends.retry import with_retries
from tests.standins.cosmos import DummyCredential, RoleAssignment
from tests.standins.cosmos.models import new_key
from tests.storage_backends.cosmos.records import insert

self_signed = pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")


def clients(site):
    return {each.headers["x-ms-client-id"] for each in site.served("get", "metadata")}


def test_building_a_placement_makes_no_call(site):
    site.partition()
    assert site.served("metadata") == []


def test_requests_share_one_client_and_read_metadata_once(site, heard):
    """https://github.com/adobe/aio-lib-state/issues/77"""

    def request(number):
        partition = site.partition(id=f"p{number}", account=replace(site.account))
        insert(partition, "a")
        return partition.get("a"), partition.index_range("i", "", "~", 5)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(request, range(16)))
    assert len(clients(site)) == 1
    assert [each.path for each in site.served("metadata") if each.path != "/"] == [
        "/dbs/db/colls/shared"
    ]
    request(16)
    assert [call.operation for call in heard] == ["commit", "get", "range"]


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_forked_worker_makes_its_own_client(site, partition):
    child = multiprocessing.get_context("fork").Process(target=insert, args=[partition, "a"])
    child.start()
    child.join()
    assert partition.get("a") is not None
    assert len(clients(site)) == 2


def test_a_rotated_key_needs_no_restart(site):
    keys = [site.key]
    asked = []
    account = CosmosAccount(site.account.endpoint, lambda: asked.append(1) or keys[-1])
    partition = site.partition(account=account)
    record = insert(partition, "a")
    partition.get("a")
    assert len(asked) == 1

    rotated = new_key()
    site.update(keys=[rotated])
    with pytest.raises(CredentialRefused, match="doctor"):
        partition.get("a")
    keys.append(rotated)
    assert with_retries(lambda: partition.get("a")) == record


def test_upkeep_gets_a_client_with_the_current_key(site, partition):
    rotated = replace(site.account, credential=new_key())
    site.update(keys=[rotated.credential])
    assert [database["id"] for database in rotated.client().list_databases()] == ["db"]


def test_a_key_is_never_printed(site):
    assert site.key not in repr(site.placement().container)


@self_signed
def test_a_token_reaches_only_the_container_of_its_role(site):
    account = CosmosAccount(site.standin.endpoint(site.name, tls=True), DummyCredential("web"))
    with pytest.raises(CredentialRefused):
        site.partition(account=account).get("a")
    role = RoleAssignment(principal="web", scope="/dbs/db/colls/shared")
    site.standin.resources.assign_role(site.name, "1", role)
    assert insert(site.partition(account=account), "a").version
    with pytest.raises(CredentialRefused):
        site.partition(account=account, shared=False).get("a")


@self_signed
def test_the_backend_needs_no_right_to_create_anything(site):
    """https://github.com/Azure/azure-sdk-for-python/issues/40120"""
    account = CosmosAccount(site.standin.endpoint(site.name, tls=True), DummyCredential("web"))
    site.standin.resources.assign_role(site.name, "1", RoleAssignment(principal="web"))
    with pytest.raises(CosmosHttpResponseError) as caught:
        account.client().create_database("another")
    assert (caught.value.status_code, caught.value.sub_status) == (403, 5300)
    partition = site.partition(account=account)
    assert [insert(partition, "a")] == partition.key_range("", "~", 5)


@pytest.mark.parametrize("level", ["BoundedStaleness", "Session", "Eventual"])
def test_an_account_weaker_than_strong_is_refused_until_it_is_mended(site, level):
    site.update(consistency=level)
    with pytest.raises(WeakConsistency, match="--default-consistency-level Strong"):
        insert(site.partition(), "a")
    site.update(consistency="Strong")
    assert site.partition().get("a") is None


def test_an_account_weakened_while_in_use_is_refused(site, partition):
    site.update(consistency="Session")
    with pytest.raises(WeakConsistency):
        partition.get("a")


def test_a_single_node_emulator_is_exempt_only_when_declared(site):
    site.update(consistency="Session")
    partition = site.partition(account=replace(site.account, single_node=True))
    assert insert(partition, "a") == partition.get("a")
    with pytest.raises(WeakConsistency):
        site.partition().get("a")
