"""Request units, priorities and pacing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest

from storage_backends import calls, limits, pacing
from storage_backends.contract import Record, Write
from storage_backends.errors import ConditionFailed
from storage_backends.retry import with_retries
from tests.standins.cosmos import Fault
from tests.storage_backends.cosmos.records import insert


def test_each_thread_hears_exactly_what_the_server_charged_it(site):
    """https://github.com/Azure/azure-sdk-for-python/pull/46616"""

    def work(slot):
        heard = []
        partition = site.placement().partition(slot)
        with calls.listen(heard.append):
            for key in "abcab":
                with suppress(ConditionFailed):
                    with_retries(lambda key=key: insert(partition, key, detail="1" * 3000 * slot))
                with_retries(lambda: partition.get_many(["a", "missing"]))
                with_retries(lambda: partition.index_range("i", "", "~", 9))
        return heard

    before = site.standin.request_units
    site.standin.faults.inject(Fault(429, times=5), Fault(449, on="batch", times=5))
    site.standin.faults.shorten_pages(*[0, 1] * 10)
    with ThreadPoolExecutor(8) as pool:
        by_slot = list(pool.map(work, range(8)))

    total = sum(call.request_units for heard in by_slot for call in heard)
    assert total == pytest.approx(site.standin.request_units - before)
    for slot, heard in enumerate(by_slot):
        charged = {
            each.headers["x-ms-activity-id"]: each.charge
            for each in site.served("get", "query", "batch")
            if f"p1-{slot:02}" in each.headers["x-ms-documentdb-partitionkey"]
        }
        assert charged == {
            c.request_id: c.request_units for c in heard if c.operation != "metadata"
        }


def test_a_failed_batch_is_reported_with_its_cause_and_its_charge(partition, heard):
    insert(partition, "a", "b")
    with pytest.raises(ConditionFailed):
        insert(partition, "c", "a")
    assert [(call.status, call.entities) for call in heard] == [(200, 2), (409, 0)]
    assert all(call.request_units > 0 for call in heard)


@pytest.mark.parametrize(
    ("priorities", "expected"), [(True, [None, "Low", "Low", "Low"]), (False, [None] * 4)]
)
def test_background_calls_go_last_where_the_account_allows(site, priorities, expected):
    partition = site.partition(priorities=priorities, throughput_bucket=2)
    insert(partition, "b")
    with calls.in_background():
        insert(partition, "a")
        partition.get("a")
        partition.key_range("", "~", 1)
    headers = [each.headers for each in site.served("get", "query", "batch")]
    assert [each.get("x-ms-cosmos-priority-level") for each in headers] == expected
    assert {each["x-ms-cosmos-throughput-bucket"] for each in headers} == {"2"}


def test_slots_rest_for_what_background_work_spent_between_them(site, partition, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 1000.0)
    monkeypatch.setattr(pacing, "time", clock)
    placement = site.placement(background_rate=2)
    first, second = map(placement.partition, (0, 1))
    insert(first, "user")
    assert placement.pacer.owed() == 0

    heard = []
    with calls.in_background(), calls.listen(heard.append):
        insert(first, *"abc")
        insert(second, *"abc")
    owed = sum(call.request_units for call in heard) / 2 - heard[0].seconds
    assert placement.pacer.owed() == pytest.approx(owed)
    clock.monotonic = lambda: 1001.0 + owed
    assert placement.pacer.owed() == 0


def test_a_background_batch_costs_about_a_second_of_its_rate(site, heard):
    partition = site.partition(background_rate=200)
    writes = [Write(None, Record(str(n), "1" * 500, indexes={"i": str(n)})) for n in range(97)]
    with calls.in_background():
        partition.commit(next(limits.batches(writes, partition.share)))
    assert 150 < heard[-1].request_units < 250


def test_a_replys_headers_do_not_grow_while_another_thread_may_be_reading_them(site):
    client, at_first = site.account.client(), []
    container = client.get_database_client("db").get_container_client("shared")
    rows = container.query_items(
        "SELECT TOP @limit * FROM c WHERE c.id >= @start AND c.id < @stop ORDER BY c.id",
        parameters=[
            {"name": name, "value": value}
            for name, value in {"@limit": 1, "@start": "a", "@stop": "b"}.items()
        ],
        partition_key=["tenant", "scope"],
        response_hook=lambda headers, _: at_first.append(set(headers)),
    )
    assert list(rows) == []
    assert at_first == [set(client.client_connection.last_response_headers)]
