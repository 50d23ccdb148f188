"""What is stored, how it is paged, and how large a batch gets."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from storage_backends import limits
from storage_backends.contract import ANY_VERSION, Record, Write
from storage_backends.cosmos import items
from storage_backends.errors import ConditionFailed, StorageError, TooLarge
from storage_backends.moves import journal
from tests.standins.cosmos import indexing
from tests.storage_backends.cosmos.records import insert


def test_the_stored_format_is_pinned(site):
    record = Record("a!", '{"n":1}', '{"d":2}', {"Issue.-updated": "9!"}, ("f",))
    site.placement().partition(3).commit([Write(None, record)])
    [item] = site.standin.resources.items(site.name, "db", "shared")
    assert {name: value for name, value in item.items() if not name.startswith("_")} == {
        "id": "p1-03-a!",
        "tenant": "acme",
        "scope": "p1-03",
        "format": 1,
        "data": '{"n":1}',
        "detail": '{"d":2}',
        "indexes": {"Issue.-updated": "p1-03-9!"},
        "files": ["f"],
    }
    policy = site.standin.resources.container(site.name, "db", "shared").indexing_policy
    indexed = {path for path, _ in indexing.terms(policy, item)}
    assert indexed == {"/tenant", "/scope", "/indexes/Issue.-updated"}


def test_an_item_from_a_later_release_is_refused(partition, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(items, "WHOLE_FORMAT", items.FORMAT + 1)
        insert(partition, "a")
    with pytest.raises(StorageError, match="Upgrade"):
        partition.get("a")
    with pytest.raises(StorageError, match="Upgrade"):
        partition.index_range("i", "", "~", 1)


@pytest.mark.parametrize(("shared", "key"), [(True, ["acme", "p1-00"]), (False, ["p1-00"])])
def test_every_call_names_a_whole_partition_key(site, shared, key):
    """Prefixes of a hierarchical key fail in ways that whole keys do not.

    https://github.com/AzureCosmosDB/HierarchicalPartitionKeysFeedbackGroup/issues/14
    """
    partition = site.partition(shared=shared)
    record = insert(partition, "a")
    assert partition.key_range("", "~", 5) == [partition.get("a")] == [record]
    served = site.served("get", "query", "batch")
    assert [json.loads(each.headers["x-ms-documentdb-partitionkey"]) for each in served] == [
        key
    ] * 3


def test_a_record_that_is_only_required_still_guards_its_commit(partition):
    """A conditional read would not: https://github.com/Azure/azure-cosmos-dotnet-v3/issues/1581"""
    stale = insert(partition, "guard")
    partition.commit([Write(stale, stale)])
    with pytest.raises(ConditionFailed):
        partition.commit([Write(stale, stale), Write(None, Record("a", "{}"))])
    assert partition.get("a") is None


@pytest.mark.parametrize("shared", [True, False])
def test_the_server_under_test_honours_etags_in_a_batch(cosmos_placements, shared):
    """https://github.com/Azure/azure-cosmos-db-emulator-docker/issues/319"""
    partition = cosmos_placements("etags", None, shared).partition(0)
    stale = insert(partition, "a")
    writes = [Write(stale, replace(stale, value="1"))]
    partition.commit(writes)
    # The same list again, since the SDK strips the conditions from operations that it has sent.
    with pytest.raises(ConditionFailed):
        partition.commit(writes)


def test_a_record_without_a_version_overwrites_nothing(partition):
    insert(partition, "a")
    with pytest.raises(ConditionFailed):
        partition.commit([Write(Record("a", "{}"), None)])


def test_short_and_empty_pages_do_not_end_a_range(site, partition):
    insert(partition, *"abcdefg")
    site.standin.faults.shorten_pages(0, 2, 0, 0, 1)
    assert [entry.key for entry in partition.index_range("i", "", "~", 6)] == list("abcdef")
    site.standin.faults.shorten_pages(3, 0)
    assert [record.key for record in partition.key_range("b", "~", 50)] == list("bcdefg")


def test_a_range_takes_one_round_trip_full_or_not(partition, heard):
    insert(partition, *"abc")
    heard.clear()
    assert [len(partition.key_range(start, "~", 2)) for start in "acz"] == [2, 1, 0]
    assert [call.entities for call in heard] == [2, 1, 0]


def test_a_hundred_keys_take_one_call_and_only_a_lone_miss_takes_two(partition, heard):
    keys = [f"{number:03}" for number in range(150)]
    insert(partition, *keys[::2])
    heard.clear()
    assert [bool(record) for record in partition.get_many(keys)] == [True, False] * 75
    assert sorted(call.entities for call in heard) == [25, 50]
    heard.clear()
    assert partition.get("000")
    assert partition.get("001") is None
    assert [call.status for call in heard] == [200, 404, 200]


def test_short_and_empty_pages_lose_none_of_many_keys(site, partition):
    insert(partition, *"abcdefg")
    site.standin.faults.shorten_pages(0, 2, 0, 0, 1, 3)
    found = partition.get_many(list("gxabcadef"))
    assert "".join(record.key if record else "-" for record in found) == "g-abcadef"


def test_threads_paging_at_once_keep_their_own_places(site):
    """https://github.com/Azure/azure-sdk-for-python/pull/46616"""
    partitions = [site.placement().partition(slot) for slot in range(8)]
    keys = [[f"{slot}-{number:02}" for number in range(20 + slot)] for slot in range(8)]
    for partition, own in zip(partitions, keys, strict=True):
        insert(partition, *own)
    site.standin.faults.shorten_pages(*[3, 0, 2] * 60)
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda partition: partition.index_range("i", "", "~", 99), partitions)
    assert [[entry.key for entry in entries] for entries in found] == keys


@pytest.mark.parametrize("character", ["\\\\", '\\"', "é", "𝄞"])
def test_the_largest_commit_that_the_limits_allow_fits_a_batch(site, character):
    partition = site.placement("p" * 36).partition(0)
    count = limits.COMMIT_OPERATIONS
    room = limits.COMMIT_BYTES // count - limits.KEY_LENGTH - 2
    value = f'"{character * (room // len(character.encode()))}"'
    keys = [str(number).ljust(limits.KEY_LENGTH, "k") for number in range(count)]
    old = Record("", "{}")
    versions = partition.commit([Write(None, replace(old, key=key)) for key in keys])
    writes = [
        Write(replace(old, key=key, version=version), Record(key, value))
        for key, version in zip(keys, versions, strict=True)
    ]
    limits.check_commit(writes)
    controls = [Write(None, Record(name, json.dumps("x" * 2000))) for name in ("pass", "receipt")]
    partition.commit([*writes, journal.entry(1, writes), *controls])
    assert limits.COMMIT_BYTES < site.served("batch")[-1].size < 1_200_000


def test_a_movers_batches_count_no_index_rows_and_fit(site, partition):
    def pack(count, detail):
        indexes = {str(number): "k" for number in range(limits.INDEXES)}
        writes = [Write(None, Record(f"{count}-{n}", "{}", detail, indexes)) for n in range(count)]
        batches = list(limits.batches(writes, partition.share))
        for batch in batches:
            partition.commit(batch)
        return len(batches)

    assert pack(180, "") == 2
    assert pack(5, json.dumps("\\" * 100_000)) == 3


def test_a_batch_past_the_services_limit_is_too_large(partition):
    with pytest.raises(TooLarge):
        insert(partition, *"abcd", detail="1" * limits.DETAIL_BYTES)


def test_any_version_needs_the_record_to_exist(partition):
    anything = replace(insert(partition, "a"), version=ANY_VERSION)
    assert partition.commit([Write(anything, None)]) == [""]
    with pytest.raises(ConditionFailed):
        partition.commit([Write(anything, anything)])
