from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from django.db import connections

from saas.tracker.api.replies import IssueOut
from tenants import Role
from tests.saas.tracker.clients import ISSUES, Api


def test_an_issue_is_created_edited_deleted_and_restored(profile, api):
    issue = api.create("Broken link", body="On the front page", labels=["bug"])
    assert IssueOut.model_validate(issue).key == "WEB-1"
    assert (issue["status"], issue["reporter"]["email"]) == ("todo", "owner@acme.example")
    assert datetime.fromisoformat(issue["created"]).tzinfo
    assert api.get(f"{ISSUES}/1") == issue

    done = api.patch(f"{ISSUES}/1", {"status": "done", "revision": issue["revision"]})
    assert (done["status"], done["body"]) == ("done", "On the front page")
    api.patch(f"{ISSUES}/1", {"title": "Stale", "revision": issue["revision"]}, expect=409)
    api.comment(1, "Fixed")

    api.delete(f"{ISSUES}/1")
    api.get(f"{ISSUES}/1", expect=404)
    api.post(f"{ISSUES}/1/comments", {"body": "Too late"}, expect=404)
    assert api.numbers("status=all") == api.numbers("status=all&label=bug&sort=newest") == []
    assert [each["number"] for each in api.get("projects/WEB/deleted-issues")["items"]] == [1]
    assert api.create()["number"] == 2

    assert api.post(f"{ISSUES}/1/restore")["body"] == "On the front page"
    assert api.numbers("status=done&label=bug&sort=newest") == [1]
    assert [each["body"] for each in api.get(f"{ISSUES}/1/comments")["items"]] == ["Fixed"]
    history = api.get(f"{ISSUES}/1/history")["items"]
    assert [event["changes"][0]["field"] for event in history] == ["status", "deleted", "restored"]
    assert history[0]["changes"] == [{"field": "status", "old": "todo", "new": "done"}]
    counts = api.get("projects/WEB")["counts"]
    assert counts == {"backlog": 0, "todo": 1, "in_progress": 0, "done": 1, "cancelled": 0}


def test_lists_filter_sort_and_page(profile, api, colleague):
    api.create(priority="low", labels=["bug", "ui"], due="2030-05-01")
    api.create(status="done", labels=["bug"], assignee="me")
    api.create(status="backlog", priority="urgent", assignee="member@acme.example")
    api.create(status="in_progress", labels=["bug"], assignee="me", due="2030-01-01")
    api.create(status="cancelled")
    api.patch(f"{ISSUES}/1", {"remove_labels": ["ui"], "add_labels": ["日本語"]})

    expected = {
        "": [1, 3, 4],
        "status=all": [1, 2, 3, 4, 5],
        "status=closed&sort=newest": [5, 2],
        "sort=updated": [1, 4, 3],
        "sort=priority": [3, 1, 4],
        "sort=due": [4, 1],
        "priority=urgent&sort=newest": [3],
        "priority=low&sort=priority": [1],
        "label=bug&sort=newest": [4, 1],
        "label=bug&status=all": [1, 2, 4],
        "label=ui&sort=newest": [],
        "label=日本語&sort=newest": [1],
        "assignee=me&status=all&sort=newest": [4, 2],
        "assignee=me&label=bug": [4],
        "assignee=me&sort=due": [4],
        "assignee=member@acme.example": [3],
        "assignee=none&status=all": [1, 5],
    }
    assert {query: api.numbers(query) for query in expected} == expected
    assert [each["key"] for each in colleague.get("issues?assignee=me")["items"]] == ["WEB-3"]
    assert api.get("projects/WEB/labels") == {"bug": 3, "日本語": 1}


@pytest.mark.django_db(transaction=True)
def test_sixteen_clients_creating_at_once_get_distinct_numbers(profile, acme, api):
    def create(client):
        try:
            return [client.create()["number"] for _ in range(2)]
        finally:
            connections.close_all()

    with ThreadPoolExecutor(16) as pool:
        numbers = [n for own in pool.map(create, [Api(acme) for _ in range(16)]) for n in own]
    assert sorted(numbers) == list(range(1, 33))
    assert api.get("projects/WEB")["counts"]["todo"] == 32


def test_an_idempotency_key_creates_one_thing(api, colleague):
    def send(client, path, body, expect=201):
        return client.post(path, body, expect=expect, **{"Idempotency-Key": path})

    assert send(api, ISSUES, {"title": "Once"}) == send(api, ISSUES, {"title": "Once"})
    assert "different request" in send(api, ISSUES, {"title": "Other"}, 422)["detail"]
    assert send(colleague, ISSUES, {"title": "Once"})["number"] == 2
    comments = f"{ISSUES}/1/comments"
    assert send(api, comments, {"body": "Hi"}) == send(api, comments, {"body": "Hi"})
    project = {"key": "app", "name": "App"}
    assert send(api, "projects", project) == send(api, "projects", project)
    assert "already" in api.post("projects", project, expect=409)["detail"]


def test_a_bulk_edit_changes_what_it_can_and_names_the_rest(api):
    api.create(labels=["old"])
    api.create(labels=[f"label {n}" for n in range(20)])
    changes = {"status": "done", "add_labels": ["new"], "remove_labels": ["old"]}
    outcome = api.patch(ISSUES, {"numbers": [1, 2, 3], **changes})
    assert (outcome["changed"], list(outcome["skipped"])) == ([1], ["2", "3"])
    assert api.get(f"{ISSUES}/1")["labels"] == ["new"]
    assert api.numbers("status=done") == [1]


def test_the_largest_issue_can_be_stored_and_changed_all_over(profile, api):
    def large(char):
        labels = [f"{n:02}".ljust(50, char) for n in range(20)]
        return {"title": char * 500, "body": char * 100_000, "labels": labels}

    api.create(**large("😀"), assignee="me", due="2030-01-01")
    changes = {"status": "done", "priority": "high", "due": "9999-12-31", **large("𠮷")}
    assert api.patch(f"{ISSUES}/1", changes)["body"] == "𠮷" * 100_000
    api.delete(f"{ISSUES}/1")
    assert api.post(f"{ISSUES}/1/restore")["title"] == "𠮷" * 500


def test_only_its_author_edits_a_comment_and_an_admin_may_delete_it(api, colleague):
    api.create()
    mine, theirs = api.comment(1, "Mine"), colleague.comment(1, "Theirs")
    path = f"{ISSUES}/1/comments/"
    api.patch(f"{path}{theirs['serial']}", {"body": "Not mine"}, expect=403)
    colleague.delete(f"{path}{mine['serial']}", expect=403)
    assert api.patch(f"{path}1", {"body": "Better", "revision": mine["revision"]})["edited"]
    api.patch(f"{path}1", {"body": "Stale", "revision": mine["revision"]}, expect=409)
    api.delete(f"{path}{theirs['serial']}")
    assert api.get(f"{ISSUES}/1")["comments"] == 1


def test_bad_input_is_refused_with_its_cause(api):
    refusals = [
        ({"title": " "}, "Title: This cannot be empty."),
        ({"title": "x" * 501}, "Title: Use at most 500 characters."),
        ({"title": "x", "body": "x" * 100_001}, "Body: Use at most 100,000 characters."),
        ({"title": "\ud800"}, "Title:"),
        ({"title": "x", "assignee": "\udfff"}, "Assignee:"),
        ({"title": "x", "status": "open"}, "Status:"),
        ({"title": "x", "due": "10000-01-01"}, "Due:"),
        ({"title": "x", "assignee": "nobody@example.com"}, "not a member"),
    ]
    for body, cause in refusals:
        assert cause in api.post(ISSUES, body, expect=422)["detail"]
    api.patch(f"{ISSUES}/1", {"title": None}, expect=422)
    api.get(f"{ISSUES}?limit=0", expect=422)
    api.get(f"{ISSUES}?cursor=%00", expect=400)
    api.get(f"{ISSUES}?q=x&cursor=-1", expect=400)
    api.get(f"{ISSUES}/{'9' * 40}", expect=404)
    api.get("projects/NONE/issues", expect=404)
    assert api.numbers("label=%00&assignee=%00&q=%00%22*") == []
    assert api.create("a\0b")["number"] == 1


def test_the_plan_limits_issues_across_projects(configure, make_workspace):
    tier = {"name": "free", "engine": "sqlite", "isolation": "file", "limits": {"issues": 2}}
    configure(TIERS=[tier])
    api = Api(make_workspace("small"))
    for key in ("WEB", "APP"):
        api.post("projects", {"key": key, "name": key}, expect=201)
        api.post(f"projects/{key}/issues", {"title": "One"}, expect=201)
    refusal = api.post(ISSUES, {"title": "Too many"}, expect=403)["detail"]
    assert "allows 2 issues" in refusal
    assert "change the plan" in refusal
    api.delete(f"{ISSUES}/1")
    api.create()
    api.post(f"{ISSUES}/1/restore", expect=403)


def test_a_neighbour_sees_nothing(api, neighbour):
    api.create("Secret")
    other = Api(neighbour)
    other.get(f"{ISSUES}/1", expect=404)
    assert other.get("issues?q=secret")["items"] == other.get("projects")["items"] == []


def test_the_description_is_served_to_tokens_and_to_members(acme, api):
    description = api.get("openapi.json")
    assert acme.url("api/v1/projects/{key}/issues") in description["paths"]
    page = acme.browser(Role.VIEWER).get(acme.url("api-docs/"))
    assert "Idempotency-Key" in page.text
    assert "https://" not in page.text


def test_the_description_tells_an_imports_problem_from_an_error(api):
    schemas = api.get("openapi.json")["components"]["schemas"]
    assert set(schemas["Problem"]["properties"]) == {"row", "message", "skipped"}
    assert set(schemas["ErrorOut"]["properties"]) == {"detail"}
