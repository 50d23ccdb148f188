"""A large detail lies in an item of its own, and reads back as part of its record."""

import json
from dataclasses import replace

import pytest

from storage_backends import calls, keys, limits
from storage_backends.contract import Record, Write
from storage_backends.cosmos.items import overflow_id
from storage_backends.cosmos.placement import CosmosPartition
from storage_backends.errors import ConditionFailed


@pytest.fixture
def partition(place):
    return place("cosmos").partition(0)


def large(key="a", letter="é", serial=0):
    detail = json.dumps({"_history": [serial], "body": letter * 5000}, separators=(",", ":"))
    return Record(f"{key}!", "{}", detail, {"i": f"{key}!"})


def store(partition, old, new):
    [new.version] = partition.commit([Write(old, new)])
    return new


def overflow_of(partition, key="a!"):
    return partition._read(overflow_id(partition._layout.stored(key)))


def cost(call):
    with calls.listen((heard := []).append):
        call()
    return sum(each.request_units for each in heard)


def test_a_detail_reads_back_as_it_grows_changes_and_shrinks(partition):
    small, old = replace(large(), detail="{}"), None
    odd = [replace(large(), detail=text) for text in ("{" * 5000, '{"a": "%s"}' % ("x" * 5000))]
    for new in (small, large(), large(letter="b"), *odd, replace(small), large(serial=1)):
        old = store(partition, old, new)
        read = [partition.get("a!"), *partition.get_many(["a!"])]
        read += partition.key_range("", keys.LAST, 9)
        assert [(each, each.version) for each in read] == [(new, new.version)] * 3
        assert bool(overflow_of(partition)) == (new != small)
        assert partition.list_keys("", keys.LAST, 9) == ["a!"]
    partition.commit([Write(old, None)])
    assert overflow_of(partition) is None


def test_neither_a_listing_nor_an_edit_elsewhere_pays_for_it(partition):
    first, small = store(partition, None, large()), replace(large("b"), detail="{}")
    store(partition, None, small)
    listings = [cost(lambda k=k: partition.index_range("i", k, k + "~", 9)) for k in "ab"]
    assert listings[0] == pytest.approx(listings[1], abs=0.1)
    before = overflow_of(partition)
    store(partition, first, large(serial=1))
    assert overflow_of(partition) == before


def test_a_stale_write_fails_at_its_own_position_and_changes_neither_item(partition):
    stale = store(partition, None, large())
    current = store(partition, stale, large(letter="b"))
    with pytest.raises(ConditionFailed) as refused:
        partition.commit([Write(None, large("b")), Write(stale, large(letter="c"))])
    assert refused.value.position == 1
    assert partition.key_range("", keys.LAST, 9) == [current]


def test_details_stay_inline_where_the_batch_has_no_room(partition):
    records = [large(n, "x") for n in range(100, 160)]
    partition.commit([Write(None, each) for each in records])
    assert partition.key_range("", keys.LAST, 99) == records
    assert overflow_of(partition, "100!") is None


def test_the_limits_leave_room_to_delete_every_overflow_item(partition):
    for batch in limits.batches([Write(None, large(n, "x")) for n in range(60)], limits.share):
        partition.commit(batch)
    deletes = [Write(each, None) for each in partition.key_range("", keys.LAST, 99)]
    for batch in limits.batches(deletes, limits.share):
        partition.commit(batch)
    assert partition.get("0!") is overflow_of(partition, "0!") is None


@pytest.mark.parametrize("then", [large(letter="b", serial=1), None], ids=["edit", "delete"])
def test_a_commit_between_the_two_reads_gives_no_mixture_and_no_short_page(
    partition, monkeypatch, then
):
    first, second = store(partition, None, large()), store(partition, None, large("b"))
    look_up = CosmosPartition._look_up

    def interrupted(self, ids):
        monkeypatch.setattr(CosmosPartition, "_look_up", look_up)
        partition.commit([Write(first, then)])
        return look_up(self, ids)

    monkeypatch.setattr(CosmosPartition, "_look_up", interrupted)
    assert partition.key_range("", keys.LAST, 1) == [then or second]
