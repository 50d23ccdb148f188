"""What every engine must do, as checks that run on any of them: in tests, and on Azure itself.

A check is given a function that returns empty partitions, and raises ContractBroken.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from reprlib import repr as brief
from typing import Any, cast

from storage_backends import keys, limits
from storage_backends.contract import ANY_VERSION, IndexEntry, Partition, Record, Write
from storage_backends.errors import ConditionFailed, StorageError
from storage_backends.retry import with_retries

NewPartition = Callable[[], Partition]
Check = Callable[[NewPartition], None]

CHECKS: list[Check] = []
RACERS = 8


class ContractBroken(StorageError):
    """A store did what the contract forbids, so Freehold is not safe on it."""


def run(check: Check, new_partition: NewPartition) -> None:
    """Run a check, waiting out any throttling. What it writes is left in its partitions."""
    check(lambda: cast(Partition, _Retrying(new_partition())))


def check(function: Check) -> Check:
    CHECKS.append(function)
    return function


@check
def a_record_comes_back_whole_with_the_version_that_its_commit_gave(new: NewPartition) -> None:
    whole = record(
        "a", '{"é":"𝄞\\u0000"}', detail='{"d":1}', indexes={"x.-y": "1!"}, files=("f", "g")
    )
    insert(partition := new(), whole)
    for found in (partition.get("a!"), *partition.key_range("a", "b", 5)):
        expect((found, found and found.version), (whole, whole.version))
    expect(partition.get_many(["b!", "a!"]), [None, whole])


@check
def many_keys_are_answered_in_the_order_asked(new: NewPartition) -> None:
    stored = {each.key: each for each in (record(number) for number in range(0, 130, 3))}
    insert(partition := new(), *stored.values())
    wanted = [f"{number}!" for number in (3, *range(130, 0, -1), 3)]
    expect(partition.get_many(wanted), [stored.get(key) for key in wanted])
    expect(partition.get_many([]), [])


@check
def keys_use_the_whole_alphabet_and_sort_in_ascii_order(new: NewPartition) -> None:
    names = sorted(keys.join(["k", text]) for text in ["", " ", "'", "9", ":", "A", "_", "a", "é"])
    records = [Record(name, "{}", indexes={"i": name}) for name in names]
    insert(partition := new(), *reversed(records))
    expect(partition.key_range("k!", "k$", 50), records)
    expect([entry.position for entry in listed(partition, "i")], names)
    expect(partition.get_many(names), records)


@check
def a_range_includes_its_start_excludes_its_stop_and_respects_its_limit(new: NewPartition) -> None:
    insert(partition := new(), *(record(key, indexes={"i": f"{key}!"}) for key in "efghi"))
    for bounds in (("f!", "h!", 9), ("f!", "z", 2)):
        expect([found.key for found in partition.key_range(*bounds)], ["f!", "g!"])
        expect(partition.list_keys(*bounds), ["f!", "g!"])
        for index in (None, "i"):
            expect([entry.key for entry in partition.index_range(index, *bounds)], ["f!", "g!"])


@check
def a_range_is_filled_across_the_services_pages(new: NewPartition) -> None:
    insert(partition := new(), *(record(f"k{number:04}") for number in range(1100)))
    expect(len(partition.index_range(None, "k", "l", 1050)), 1050)


@check
def index_rows_follow_their_record(new: NewPartition) -> None:
    first = record("a", '{"n":1}', indexes={"i": "1!", "j": "1!", "k": "1!"})
    second = record("a", '{"n":2}', indexes={"i": "2!", "j": "1!"})
    insert(partition := new(), first)
    [second.version] = partition.commit([Write(first, second)])
    for index, position in (("i", "2!"), ("j", "1!"), (None, "a!")):
        expect(listed(partition, index), [IndexEntry(position, "a!", '{"n":2}')])
    expect(listed(partition, "k"), [])
    partition.commit([Write(second, None)])
    expect([listed(partition, index) for index in ("i", "j", None)], [[], [], []])


@check
def a_replaced_record_keeps_nothing_of_the_old_one(new: NewPartition) -> None:
    old = insert(partition := new(), record("a", detail=f'"{"x" * 40_000}"', files=("f",)))
    partition.commit([Write(old, record("a"))])
    expect(partition.get("a!"), record("a"))


@check
def one_failed_condition_fails_the_whole_commit_and_is_named(new: NewPartition) -> None:
    stale = insert(partition := new(), record("a", indexes={"i": "a!"}))
    current = replace(stale, value='{"n":2}')
    partition.commit([Write(stale, current)])
    missing = record("z", version=ANY_VERSION)
    for fault, failing in {
        "insert over": Write(None, record("a")),
        "stale update": Write(stale, record("a")),
        "stale delete": Write(stale, None),
        "update missing": Write(missing, missing),
        "delete missing": Write(missing, None),
    }.items():
        writes = [Write(None, record("b", indexes={"i": "b!"})), failing]
        expect((fault, failure(partition, writes)), (fault, 1))
        expect(partition.key_range("", keys.LAST, 9), [current])
        expect([entry.key for entry in listed(partition, "i")], ["a!"])


@check
def rewriting_a_record_unchanged_still_gives_a_new_version(new: NewPartition) -> None:
    first = insert(partition := new(), record("a"))
    anything = replace(first, version=ANY_VERSION)
    expect(partition.commit([Write(anything, anything)]) == [first.version], False)
    expect(failure(partition, [Write(first, first)]), 0)


@check
def a_version_does_not_come_back_with_a_recreated_record(new: NewPartition) -> None:
    first = insert(partition := new(), record("a"))
    partition.commit([Write(first, None)])
    insert(partition, record("a"))
    expect(failure(partition, [Write(first, None)]), 0)


@check
def of_concurrent_batches_one_wins_and_the_rest_leave_nothing(new: NewPartition) -> None:
    partition = new()
    for number in range(3):
        race(partition, f"insert{number}", None)
        race(partition, key := f"update{number}", insert(partition, record(key)))


@check
def the_largest_record_that_the_limits_allow_is_stored(new: NewPartition) -> None:
    key = "k" * limits.KEY_LENGTH
    names = [str(n).ljust(limits.INDEX_NAME_LENGTH, "n") for n in range(limits.INDEXES)]
    for character in ["x", "\\\\", "é", "𝄞"]:
        value, detail = (
            '"' + character * ((size - 2) // len(character.encode())) + '"'
            for size in (limits.VALUE_BYTES, limits.DETAIL_BYTES)
        )
        largest = Record(key, value, detail, dict.fromkeys(names, key))
        limits.check_record(largest)
        limits.check_commit([Write(None, largest)])
        insert(partition := new(), largest)
        expect(partition.get(key), largest)


@check
def a_commit_takes_a_hundred_operations(new: NewPartition) -> None:
    partition = new()
    partition.commit([Write(None, record(f"k{number}")) for number in range(100)])
    expect(len(partition.key_range("k", "l", 200)), 100)


@check
def partitions_never_see_each_other(new: NewPartition) -> None:
    insert(new(), record("a", indexes={"i": "a!"}))
    other = new()
    expect([other.get("a!"), listed(other, None), listed(other, "i")], [None, [], []])


def race(partition: Partition, key: str, old: Record | None) -> None:
    """Send batches at once that each write `key` and a record of their own. Only one may show."""
    batches = [
        [Write(old, record(key, str(number))), Write(None, record(f"{key}x{number}"))]
        for number in range(RACERS)
    ]
    with ThreadPoolExecutor(RACERS) as pool:
        failures = list(pool.map(partial(failure, partition), batches))
    expect(failures.count(None), 1)
    won = [write.new for write in batches[failures.index(None)]]
    expect(with_retries(partial(partition.key_range, key, f"{key}z", 2 * RACERS)), won)


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise ContractBroken(f"Expected {brief(wanted)}, and the store gave {brief(found)}.")


def record(key: object, value: str = "{}", **more: Any) -> Record:
    return Record(f"{key}!", value, **more)


def insert(partition: Partition, *records: Record) -> Record:
    """Insert records, give each its version, and return the first."""
    for batch in limits.batches([Write(None, each) for each in records], limits.share):
        versions = with_retries(partial(partition.commit, batch))
        for (_, new), version in zip(batch, versions, strict=True):
            cast(Record, new).version = version
    return records[0]


def failure(partition: Partition, writes: Sequence[Write]) -> int | None:
    """Commit, and return the position of the write whose condition failed, if one did."""
    try:
        with_retries(partial(partition.commit, writes))
    except ConditionFailed as error:
        return error.position
    return None


def listed(partition: Partition, index: str | None) -> list[IndexEntry]:
    return partition.index_range(index, "", keys.LAST, 100)


class _Retrying:
    def __init__(self, partition: Partition) -> None:
        self._partition = partition

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method = getattr(self._partition, name)
        return lambda *arguments: with_retries(partial(method, *arguments))
