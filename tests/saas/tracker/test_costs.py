"""What the common requests ask of the store and of the catalog."""

import pytest

from benchmarks import mix
from saas.tracker import listing, projects, reading
from saas.tracker.documents import Issue, Project
from saas.tracker.values import Person
from storage_backends import bulk_save, gather
from storage_backends.calls import listen
from tenants import Tenant, members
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

    for module in (listing, projects, reading):
        monkeypatch.setattr(module, "gather", gather_as_one)

    def count(request):
        calls.clear()
        with listen(calls.append):
            request()
        return len(calls)

    return count


def test_list_detail_and_create_take_few_round_trips_and_no_member_list(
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
        (4, 3, lambda: browser.post(f"{web}new/", {"title": "New", "idempotency_key": "1"})),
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


@pytest.mark.parametrize("assignee", ["none", "former"])
def test_the_few_issues_of_nobody_or_of_former_members_are_found_without_a_scan(
    acme, api, worker, assignee
):
    def rows_read(query, expected):
        with listen((calls := []).append):
            assert sorted(api.numbers(f"assignee={assignee}&{query}")) == expected
        return sum(call.entities for call in calls)

    with acme.enter():
        member = Person.of(members()[0])
        bulk_save(Issue(project="WEB", title="Common", assignee=member) for _ in range(1500))
        worker.run()
    assert rows_read("q=common", []) < 900
    with acme.enter():
        for name in ("Aa", "zz"):
            person = Person(name=name) if assignee == "former" else None
            Issue(project="WEB", title="Rare", assignee=person).save()
    for query in ("sort=updated", "sort=newest", "status=all"):
        assert rows_read(query, [1501, 1502]) < 400


def test_the_default_lists_read_one_range(api):
    for status in ("backlog", "todo", "in_progress") * 3:
        api.create(status=status)
    for query in ("", "sort=newest"):
        with listen((calls := []).append):
            api.get(f"{ISSUES}?limit=2&{query}")
        # The project, and the page with one more to tell whether it is the last.
        assert [len(calls), sum(call.entities for call in calls)] == [2, 4]


def test_creating_and_closing_leave_the_project_alone(acme, api):
    with acme.enter():
        before = Project.objects.get(key="WEB").revision
    api.create(labels=["bug"])
    api.patch(f"{ISSUES}/1", {"status": "done"})
    with acme.enter():
        assert Project.objects.get(key="WEB").revision == before


@pytest.mark.parametrize("sort", ["newest", "number", "updated", "priority"])
def test_my_issues_reads_only_the_projects_that_have_some(acme, api, sort):
    def mine():
        with listen((calls := []).append):
            found = api.get(f"issues?assignee=me&sort={sort}")["items"]
        return sorted(issue["key"] for issue in found), len(calls), sum(c.entities for c in calls)

    api.post("projects", {"key": "OPS", "name": "Operations"}, expect=201)
    api.post("projects/OPS/issues", {"title": "Mine", "assignee": "me"}, expect=201)
    api.create(assignee="me")
    api.create(assignee="me", status="done")
    before = mine()
    assert before[0] == ["OPS-1", "WEB-1"]
    with acme.enter():
        bulk_save(Project(key=f"P{n}", name="Other") for n in range(30))
        bulk_save(Issue(project=f"P{n}", title="Other") for n in range(30))
    assert mine() == before
    api.delete("projects/OPS")
    assert mine()[0] == ["WEB-1"]


def test_a_rare_status_is_found_without_a_scan(acme, api):
    with acme.enter():
        bulk_save(Issue(project="WEB", title="Other") for _ in range(600))
    api.create(status="backlog")
    with listen((calls := []).append):
        assert api.numbers("status=backlog") == [601]
    assert sum(call.entities for call in calls) < 200


def test_a_days_mix_costs_at_most_fifteen_request_units_a_request(cosmos, acme):
    Tenant.objects.filter(pk=acme.tenant.pk).update(unlimited=True)
    units = mix.play(mix.Tracker(acme), size=60, rounds=6).averages("request_units")
    assert units["mix"] <= 15
    assert all(units[name] > 0 for name in mix.WEIGHTS)


def test_a_page_that_is_shown_again_reads_only_the_head(cosmos, acme, api):
    api.create(labels=["bug"])
    browser = acme.browser()
    for path in ("projects/WEB/", "projects/WEB/issues/1/"):
        browser.get(acme.url(path))
        with listen((calls := []).append):
            assert browser.get(acme.url(path)).status_code == 200
        assert [call.operation for call in calls] == ["get"]
    api.delete("projects/WEB")
    assert browser.get(acme.url(path)).status_code == 404


def test_a_write_learns_from_the_head_whether_its_project_is_there(api):
    api.create()
    with listen((calls := []).append):
        api.patch(f"{ISSUES}/1", {"status": "done"})
    # The head, the issue and the commit.
    assert len(calls) == 3
    api.delete("projects/WEB")
    api.patch(f"{ISSUES}/1", {"title": "Changed"}, expect=404)
    for key in ("WEB", "NONE"):
        api.post(f"projects/{key}/issues", {"title": "New"}, expect=404)
