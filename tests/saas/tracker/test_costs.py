"""What the common requests ask of the store and of the catalog."""

import pytest

from saas.tracker import batch, listing, reading
from saas.tracker.documents import Issue
from storage_backends import bulk_save, gather
from storage_backends.calls import listen
from tests.saas.tracker.clients import ISSUES


@pytest.fixture
def round_trips(monkeypatch):
    """Count a request's store calls, with all those of one gather() as one."""
    calls = []

    def gather_as_one(*reads):
        before = len(calls)
        results = gather(*reads)
        del calls[before + 1 :]
        return results

    for module in (batch, listing, reading):
        monkeypatch.setattr(module, "gather", gather_as_one)

    def count(request):
        calls.clear()
        with listen(calls.append):
            request()
        return len(calls)

    return count


def test_list_detail_and_create_take_two_round_trips_and_no_member_list(
    acme, api, round_trips, django_assert_max_num_queries
):
    api.create(labels=["bug"], assignee="me", body="See WEB-1")
    api.comment(1, "Hello")
    browser, web = acme.browser(), acme.url("projects/WEB/")
    requests = [
        (1, 2, lambda: api.get(ISSUES)),
        (1, 2, lambda: api.get(f"{ISSUES}/1")),
        (2, 2, lambda: api.create(labels=["bug"], assignee="me")),
        (1, 3, lambda: browser.get(web)),
        (1, 3, lambda: browser.get(f"{web}issues/1/")),
        (1, 3, lambda: browser.get(f"{web}new/")),
        (2, 3, lambda: browser.post(f"{web}new/", {"title": "New", "idempotency_key": "1"})),
    ]
    for trips, statements, request in requests:
        with django_assert_max_num_queries(statements):
            assert round_trips(request) == trips


@pytest.mark.parametrize(
    "query",
    [
        "sort=number",
        "sort=newest",
        "sort=updated",
        "sort=priority",
        "sort=due",
        "sort=newest&label=rare",
        "sort=newest&priority=urgent",
        "sort=newest&assignee=me",
    ],
)
def test_a_list_reads_no_more_as_other_issues_pile_up(api, query):
    def rows_read():
        calls = []
        with listen(calls.append):
            assert api.get(f"{ISSUES}?limit=1&{query}")["items"]
        return sum(call.entities for call in calls)

    for _ in range(2):
        api.create(labels=["rare"], priority="urgent", assignee="me", due="2030-01-01")
    before = rows_read()
    for status in ("todo", "done") * 3:
        api.create(status=status)
    assert rows_read() == before


def test_a_rare_label_assignee_or_priority_is_found_in_any_order_without_a_scan(acme, api):
    for status in ("todo", "backlog", "todo"):
        api.create(status=status, labels=["rare"], priority="urgent", assignee="me")
    with acme.enter():
        bulk_save(Issue(project="WEB", number=n, title="Other") for n in range(4, 600))
    for narrowing in ("label=rare", "priority=urgent", "assignee=me", "assignee=me&label=rare"):
        for query, expected in {"sort=updated": [3, 2, 1], "status=all": [1, 2, 3]}.items():
            with listen((calls := []).append):
                assert api.numbers(f"{query}&{narrowing}") == expected
            assert sum(call.entities for call in calls) < 400
