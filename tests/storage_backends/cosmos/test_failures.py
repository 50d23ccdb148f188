"""Each failure gets its exact name, and the SDK never resends a commit that may have landed."""

import pytest
from azure.cosmos import PartitionKey

from storage_backends.cosmos import (
    Container,
    CosmosPlacement,
    CredentialRefused,
    KeyRevoked,
    accounts,
)
from storage_backends.errors import PlacementGone, ReplyLost, Throttled, Unavailable
from tests.standins.cosmos import CosmosStandIn, Fault
from tests.storage_backends.cosmos.conftest import Site
from tests.storage_backends.cosmos.records import insert
from tests.support.stores import new_id

every_call = pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda partition: partition.get("a"), id="get"),
        pytest.param(lambda partition: partition.key_range("", "~", 5), id="range"),
        pytest.param(lambda partition: insert(partition, "a"), id="commit"),
    ],
)


@every_call
@pytest.mark.parametrize(("status", "retry_after"), [(429, 0.04), (449, 0), (410, 0)])
def test_throttling_is_left_to_the_layer_above(site, partition, heard, call, status, retry_after):
    site.standin.faults.inject(Fault(status, retry_after_ms=40))
    with pytest.raises(Throttled) as caught:
        call(partition)
    assert caught.value.retry_after == retry_after
    assert [each.status for each in heard] == [status]
    assert partition.get("a") is None


@pytest.mark.parametrize("outcome", [408, 500, 503, "dropped", "stalled", "garbled"])
def test_an_applied_commit_without_a_verdict_is_never_resent(site, monkeypatch, outcome):
    """A resend would meet its own write: https://github.com/DataBiosphere/toil/issues/579"""
    if outcome == "stalled":
        monkeypatch.setattr(accounts, "READ_TIMEOUT", 1)
    partition = site.partition()
    site.standin.faults.inject(Fault(outcome, applied=True))
    with pytest.raises(ReplyLost):
        insert(partition, "a")
    assert len(site.served("batch")) == 1
    assert partition.get("a") is not None


@pytest.mark.parametrize("outcome", [408, 503, "dropped"])
def test_a_read_without_an_answer_may_be_repeated(site, partition, outcome):
    site.standin.faults.inject(Fault(outcome, times=9))
    with pytest.raises(Throttled):
        partition.get("a")
    assert len(site.served("get")) <= 3


def test_a_commit_that_fails_before_it_is_sent_may_be_repeated(site):
    site.account.client()
    site.standin.faults.inject(Fault("dropped", on="metadata", account=site.name, times=9))
    with pytest.raises(Throttled):
        insert(site.partition(), "a")
    assert site.served("batch") == []


def test_a_commit_that_could_not_connect_may_be_repeated(heard):
    with CosmosStandIn() as standin:
        partition = Site(standin).partition()
        partition.get("a")
    with pytest.raises(Throttled):
        insert(partition, "a")
    assert (heard[-1].operation, heard[-1].status) == ("commit", 0)


def test_a_moving_write_region_is_not_waited_for_long(site, partition):
    site.standin.faults.inject(Fault(403, substatus=3, times=200))
    with pytest.raises(Throttled):
        insert(partition, "a")
    assert len(site.served("batch")) == 3


def test_a_region_that_has_left_the_account_is_routed_around(site, partition, heard):
    record = insert(partition, "a")
    site.standin.faults.inject(Fault(403, substatus=1008))
    assert partition.get("a") == record
    assert [each.status for each in heard if each.operation == "get"] == [403, 200]


@every_call
@pytest.mark.parametrize("substatus", [1002, 1013])
def test_a_container_that_is_not_served_yet_is_not_gone(site, partition, call, substatus):
    """A purge takes a container that has gone to be empty."""
    site.standin.faults.inject(Fault(404, substatus=substatus, times=9))
    with pytest.raises(Throttled):
        call(partition)


@every_call
@pytest.mark.parametrize("warm", [True, False])
@pytest.mark.parametrize(
    ("delete", "names"), [("container", ["db", "shared"]), ("database", ["db"])]
)
def test_a_missing_container_is_not_a_missing_record(site, call, warm, delete, names):
    partition = site.partition()
    if warm:
        partition.get("a")
    getattr(site.standin.resources, f"delete_{delete}")(site.name, *names)
    with pytest.raises(PlacementGone):
        call(partition)


def test_a_missing_account_is_not_a_missing_record(site, partition):
    site.standin.resources.delete_account(site.name)
    with pytest.raises(Unavailable):
        partition.get("a")


@every_call
def test_the_server_under_test_shows_that_a_container_has_gone(cosmos_account, call):
    client = cosmos_account.client()
    database = client.create_database(f"freehold-test-{new_id()}")
    try:
        database.create_container("gone", PartitionKey("/scope"))
        container = Container(cosmos_account, database.id, "gone", shared=False)
        partition = CosmosPlacement("p1", None, container=container, tenant="acme").partition(0)
        assert partition.get("a") is None
        database.delete_container("gone")
        with pytest.raises(PlacementGone):
            call(partition)
    finally:
        client.delete_database(database)


@pytest.mark.parametrize("substatus", [0, 1003])
def test_a_missing_container_is_known_with_or_without_its_substatus(site, partition, substatus):
    site.standin.faults.inject(Fault(404, substatus=substatus, times=9))
    with pytest.raises(PlacementGone):
        partition.get("a")
    with pytest.raises(PlacementGone):
        partition.get_many(["a", "b"])


def test_a_container_restored_under_its_name_is_found(site, partition):
    site.standin.resources.delete_container(site.name, "db", "shared")
    site.create_container("shared")
    assert insert(partition, "a") == partition.get("a")


@every_call
@pytest.mark.parametrize("warm", [True, False])
def test_a_revoked_key_says_what_to_do_until_it_is_restored(site, call, warm):
    partition = site.partition()
    if warm:
        partition.get("a")
    site.update(key_revoked=True)
    with pytest.raises(KeyRevoked, match="In Key Vault, check"):
        call(partition)
    site.update(key_revoked=False)
    call(partition)


@pytest.mark.parametrize(
    ("status", "substatus", "error"),
    [(401, 0, CredentialRefused), (403, 1014, Unavailable), (403, 4004, Throttled)],
)
def test_refusals_are_told_apart(site, partition, status, substatus, error):
    site.standin.faults.inject(Fault(status, substatus=substatus, times=9))
    with pytest.raises(Unavailable) as caught:
        insert(partition, "a")
    assert caught.type is error
    assert caught.value.__cause__.status_code == status
