"""Imports from the API to the stored issues."""

import json
from datetime import UTC, date, datetime

import pytest

from saas.tracker.imports import checking
from saas.tracker.imports.documents import Import
from saas.tracker.projects import ISSUES, overview
from saas.tracker.upkeep import tidy
from saas.tracker.values import Person
from tenants import Role
from tenants.models import Job

JIRA = (
    "Summary,Issue key,Status,Priority,Assignee,Reporter,Reporter Id,Created,Updated,Due date,"
    "Labels,Labels,Description,Comment,Sprint\n"
    "Slow search,OLD-7,In Progress,High,OWNER@acme.example,Tester,id-1,04/Feb/26 4:37 PM,"
    '05/Feb/26 9:00 AM,01/Mar/26 12:00 AM,api,speed,"Takes\nages",04/Feb/26 5:00 PM;id-1;Seen,S1\n'
)


def numbered(count, start=0):
    return "Title\n" + "".join(f"Issue {i}\n" for i in range(start, start + count))


def test_an_issue_gets_a_new_number_and_keeps_everything_else(web):
    web.run("Title\nAlready here\n")
    result = web.run(JIRA)
    assert (result["state"], result["imported"], result["problems"]) == ("done", 1, [])
    assert result["notices"] == []
    issue, (comment,) = web.issues()[1], web.comments()
    assert (issue.key, issue.alias, issue.body) == ("WEB-2", "OLD-7", "Takes\nages")
    assert (issue.status, issue.priority) == ("in_progress", "high")
    assert issue.labels == ["api", "speed", "S1"]
    assert (issue.assignee.email, issue.reporter) == ("owner@acme.example", Person(name="Tester"))
    assert issue.created == datetime(2026, 2, 4, 16, 37, tzinfo=UTC)
    assert (issue.updated.day, issue.due, issue.comments) == (5, date(2026, 3, 1), 1)
    assert (comment.body, comment.author.name, comment.created.hour) == ("Seen", "Tester", 17)


def test_the_original_key_finds_the_issue(web):
    web.run(JIRA + "Other,OLD-8\n")
    found = web.api.get(web.url + "issues?status=all&q=OLD-7").json()
    assert [item["title"] for item in found["items"]] == ["Slow search"]


def test_rows_that_look_alike_are_separate_issues_and_none_comes_twice(web):
    text = "ID,Title\n10,Docs\n10,More docs\n11,Docs\n11,Docs\n"
    assert web.run(text)["imported"] == 4
    again = web.run(text.replace(",", ";").replace("\n", "\r\n").encode("utf-16"))
    assert (again["state"], again["imported"], again["existing"]) == ("done", 0, 4)
    assert web.run(text + "11,Docs\n")["imported"] == 1
    assert len(web.issues()) == 5


def test_a_later_export_adds_only_what_is_new(web):
    header = "Key,Title,Created,Description,Comment,Comment\n"
    web.run(header + "A-1,One,2024-01-02 10:00:30,Draft,First,\n")
    web.run(header + "A-2,Two,2024-01-03,,,\nA-1,One,2024-01-02 10:00,Edited,First,Second\n")
    assert web.titles() == ["One", "Two"]
    assert [comment.body for comment in web.comments()] == ["First", "Second"]


def test_other_projects_and_workspaces_import_the_same_file_afresh(web, project_in, neighbour):
    id = web.run(JIRA)["id"]
    next_door = project_in(neighbour)
    assert next_door.api.get(f"{next_door.url}imports/{id}").status_code == 404
    assert next_door.run(JIRA)["imported"] == 1
    assert project_in(web.workspace, "APP").run(JIRA)["imported"] == 1


def test_problems_name_their_rows_and_the_download_has_them_all(web, monkeypatch):
    monkeypatch.setattr(checking, "PROBLEMS_LISTED", 1)
    result = web.run("Title,Status\nGood,open\n,open\nOdd,=Simmering\n")
    assert (result["imported"], result["skipped"], result["problem_count"]) == (2, 1, 2)
    assert result["problems"] == [
        {"row": 3, "message": "Not imported: it has no title.", "skipped": True}
    ]
    report = web.api.get(f"{web.url}imports/{result['id']}/problems").getvalue().decode()
    assert [line[:9] for line in report.splitlines()[1:]] == ['"3","no",', '"4","yes"']


def test_a_file_in_which_no_row_is_usable_ends_with_its_problems(web):
    result = web.run("Title,Status\n,open\n")
    assert (result["state"], result["imported"], result["skipped"]) == ("done", 0, 1)


def test_values_past_the_trackers_limits_are_cut_and_reported(web):
    labels = ",".join(f"{i}{'l' * 50 * (i == 0)}" for i in range(21))
    result = web.run(f'Title,Key,Assignee,Labels\nOne,{"k" * 101},{"n" * 255},"{labels}"\n')
    assert (result["imported"], result["problem_count"]) == (1, 4)


def test_the_caller_settles_ambiguous_dates_and_corrects_the_mapping(web):
    text = "What,State,Who,Due\nOne,Simmering,The boss,3/4/2024\n"
    mapping = {
        "columns": {"What": "title", "Who": "assignee"},
        "statuses": {"Simmering": "backlog"},
        "people": {"The boss": "owner@acme.example"},
    }
    refusal = web.post(text, mapping=json.dumps(mapping))
    assert (refusal.status_code, "ambiguous" in refusal.json()["detail"]) == (422, True)
    assert web.run(text, mapping=json.dumps(mapping), date_order="MDY")["problems"] == []
    (issue,) = web.issues()
    assert (issue.status, issue.due) == ("backlog", date(2024, 3, 4))
    assert issue.assignee.email == "owner@acme.example"


@pytest.mark.parametrize(
    ("content", "mapping", "cause"),
    [
        ("", "", "empty"),
        ('Title\nFine\n"Open\n', "", "Row 3"),
        ("Title\nOne\n", "{", "mapping"),
        ("Title\nOne\n", '{"columns": {"Title": "colour"}}', "mapping.columns"),
        ("Title\nOne\n", '{"people": {"A": "stranger@example.com"}}', "not a member"),
    ],
)
def test_a_refused_file_leaves_nothing_behind(web, content, mapping, cause):
    response = web.post(content, mapping=mapping)
    assert (response.status_code, cause in response.json()["detail"]) == (422, True)
    with web.workspace.enter():
        assert not Import.objects.filter(project="WEB").exists()


def test_a_viewer_can_export_but_not_import(web):
    web.api = web.workspace.api(Role.VIEWER)
    assert web.post(JIRA).status_code == 403
    assert b"Title" in web.export()


@pytest.fixture
def room_for_30(monkeypatch):
    monkeypatch.setattr(ISSUES, "limit", lambda: 30)


def test_a_file_too_big_for_the_plan_is_refused_before_it_starts(web, room_for_30):
    response = web.post(numbered(31))
    assert (response.status_code, "allows 30 issues" in response.json()["detail"]) == (403, True)


def test_only_new_rows_count_against_the_plan(web, room_for_30):
    web.run(numbered(25))
    refused = web.run(numbered(10, start=25))
    assert (refused["state"], refused["imported"]) == ("failed", 0)
    assert "10 more cannot be added" in refused["error"]
    assert web.run(numbered(30))["imported"] == 5


def test_imports_side_by_side_cannot_pass_the_plans_limit(web, room_for_30):
    ids = [web.start(numbered(20)), web.start(numbered(20, start=20))]
    web.worker.run()
    assert sorted(web.state(id)["state"] for id in ids) == ["done", "failed"]
    with web.workspace.enter():
        assert 20 <= overview("WEB").total == len(web.issues()) <= 30


def test_an_import_that_has_lost_its_task_is_taken_up_again(web):
    id = web.start(numbered(3))
    Job.objects.all().delete()
    web.worker.run()
    assert web.state(id)["state"] == "checking"
    with web.workspace.enter():
        tidy()
    web.worker.run()
    assert (web.state(id)["state"], len(web.issues())) == ("done", 3)
