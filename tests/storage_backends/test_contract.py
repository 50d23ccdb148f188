"""What every engine must do, word for word the same."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from django.core.files.base import ContentFile

from storage_backends import calls, keys, limits
from storage_backends.contract import ANY_VERSION, IndexEntry, Record, Write
from storage_backends.errors import ConditionFailed
from storage_backends.retry import with_retries


@pytest.fixture
def partition(place, engine):
    return place(engine).partition(3)


def record(key, value="{}", **more):
    return Record(f"{key}!", value, **more)


def insert(partition, *records):
    for batch in limits.batches([Write(None, each) for each in records], limits.share):
        for write, version in zip(batch, partition.commit(batch), strict=True):
            write.new.version = version
    return records[0]


def listed(partition, index):
    return partition.index_range(index, "", keys.LAST, 100)


def test_a_record_comes_back_whole_with_the_version_that_its_commit_gave(partition):
    whole = record(
        "a", '{"é":"𝄞\\u0000"}', detail='{"d":1}', indexes={"x.-y": "1!"}, files=("f", "g")
    )
    insert(partition, whole)
    assert partition.get("a!") == whole
    assert partition.get("a!").version == whole.version
    assert partition.key_range("a", "b", 5)[0].version == whole.version
    assert partition.get_many(["b!", "a!"]) == [None, whole]


def test_many_keys_are_answered_in_the_order_asked(partition):
    stored = {each.key: each for each in (record(number) for number in range(0, 130, 3))}
    insert(partition, *stored.values())
    wanted = [f"{number}!" for number in (3, *range(130, 0, -1), 3)]
    assert partition.get_many(wanted) == [stored.get(key) for key in wanted]
    assert partition.get_many([]) == []


def test_keys_use_the_whole_alphabet_and_sort_in_ascii_order(partition):
    names = sorted(keys.join(["k", text]) for text in ["", " ", "'", "9", ":", "A", "_", "a", "é"])
    insert(partition, *(Record(name, "{}", indexes={"i": name}) for name in reversed(names)))
    assert [found.key for found in partition.key_range("k!", "k$", 50)] == names
    assert [entry.position for entry in listed(partition, "i")] == names
    assert all(partition.get_many(names))


def test_a_range_includes_its_start_excludes_its_stop_and_respects_its_limit(partition):
    insert(partition, *(record(key, indexes={"i": f"{key}!"}) for key in "abcde"))
    assert [found.key for found in partition.key_range("b!", "d!", 9)] == ["b!", "c!"]
    assert [found.key for found in partition.key_range("b!", "z", 2)] == ["b!", "c!"]
    for index in (None, "i"):
        assert [entry.key for entry in partition.index_range(index, "b!", "d!", 9)] == ["b!", "c!"]
        assert len(partition.index_range(index, "", keys.LAST, 3)) == 3
    assert partition.list_keys("b!", "d!", 9) == partition.list_keys("b!", "z", 2) == ["b!", "c!"]


def test_a_range_is_filled_across_the_services_pages(partition):
    insert(partition, *(record(f"k{number:04}") for number in range(1100)))
    assert len(partition.index_range(None, "k", "l", 1050)) == 1050


def test_index_rows_follow_their_record(partition):
    first = insert(partition, record("a", '{"n":1}', indexes={"i": "1!", "j": "1!", "k": "1!"}))
    second = record("a", '{"n":2}', indexes={"i": "2!", "j": "1!"})
    [second.version] = partition.commit([Write(first, second)])
    assert listed(partition, "i") == [IndexEntry("2!", "a!", '{"n":2}')]
    assert listed(partition, "j") == [IndexEntry("1!", "a!", '{"n":2}')]
    assert listed(partition, "k") == []
    assert listed(partition, None) == [IndexEntry("a!", "a!", '{"n":2}')]
    partition.commit([Write(second, None)])
    assert listed(partition, "i") == listed(partition, "j") == listed(partition, None) == []


def test_a_replaced_record_keeps_nothing_of_the_old_one(partition):
    old = insert(partition, record("a", detail=f'"{"x" * 40_000}"', files=("f",)))
    partition.commit([Write(old, record("a"))])
    assert partition.get("a!") == record("a")


@pytest.mark.parametrize(
    "fault", ["insert over", "stale update", "stale delete", "update missing", "delete missing"]
)
def test_one_failed_condition_fails_the_whole_commit_and_is_named(partition, fault):
    stale = insert(partition, record("a", indexes={"i": "a!"}))
    current = replace(stale, value='{"n":2}')
    partition.commit([Write(stale, current)])
    missing = record("z", version=ANY_VERSION)
    failing = {
        "insert over": Write(None, record("a")),
        "stale update": Write(stale, record("a")),
        "stale delete": Write(stale, None),
        "update missing": Write(missing, missing),
        "delete missing": Write(missing, None),
    }[fault]
    with pytest.raises(ConditionFailed) as caught:
        partition.commit([Write(None, record("b", indexes={"i": "b!"})), failing])
    assert caught.value.position == 1
    assert partition.key_range("", keys.LAST, 9) == [current]
    assert [entry.key for entry in listed(partition, "i")] == ["a!"]


def test_rewriting_a_record_unchanged_still_gives_a_new_version(partition):
    first = insert(partition, record("a"))
    anything = replace(first, version=ANY_VERSION)
    assert partition.commit([Write(anything, anything)]) != [first.version]
    with pytest.raises(ConditionFailed):
        partition.commit([Write(first, first)])


def test_a_version_does_not_come_back_with_a_recreated_record(partition):
    first = insert(partition, record("a"))
    partition.commit([Write(first, None)])
    insert(partition, record("a"))
    with pytest.raises(ConditionFailed):
        partition.commit([Write(first, None)])


def test_of_racing_writers_exactly_one_wins(partition):
    old = insert(partition, record("a"))

    def race(number):
        try:
            return bool(
                with_retries(lambda: partition.commit([Write(old, record("a", str(number)))]))
            )
        except ConditionFailed:
            return False

    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(race, range(8)))
    assert won.count(True) == 1
    assert partition.get("a!").value == str(won.index(True))


@pytest.mark.parametrize("character", ["x", "\\\\", "é", "𝄞"])
def test_the_largest_record_that_the_limits_allow_is_stored(partition, character):
    def filled(size):
        return '"' + character * ((size - 2) // len(character.encode())) + '"'

    key = "k" * limits.KEY_LENGTH
    names = [str(n).ljust(limits.INDEX_NAME_LENGTH, "n") for n in range(limits.INDEXES)]
    largest = Record(
        key, filled(limits.VALUE_BYTES), filled(limits.DETAIL_BYTES), dict.fromkeys(names, key)
    )
    limits.check_record(largest)
    limits.check_commit([Write(None, largest)])
    insert(partition, largest)
    assert partition.get(key) == largest


def test_a_commit_takes_a_hundred_operations(partition):
    partition.commit([Write(None, record(f"k{number}")) for number in range(100)])
    assert len(partition.key_range("k", "l", 200)) == 100


def test_slots_and_placements_never_see_each_other(place, engine):
    ours, theirs = place(engine), place(engine)
    insert(ours.partition(1), record("a", indexes={"i": "a!"}))
    ours.files.save("secret", ContentFile(b"x"))
    for other in (ours.partition(0), ours.partition(15), theirs.partition(1)):
        assert other.get("a!") is None
        assert listed(other, None) == listed(other, "i") == []
    assert ours.files.listdir("") == ([], ["secret"])
    assert theirs.files.listdir("") == ([], [])


def test_every_round_trip_is_reported_failures_included(partition, engine):
    insert(partition, record("a"))
    heard = []
    with calls.listen(heard.append), pytest.raises(ConditionFailed):  # noqa: PT012
        partition.get("a!")
        listed(partition, None)
        insert(partition, record("a"))
    assert [(call.engine, call.operation) for call in heard] == [
        (engine, "get"),
        (engine, "range"),
        (engine, "commit"),
    ]
