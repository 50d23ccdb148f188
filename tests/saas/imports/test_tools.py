"""Each tool's export is recognised, with its own habits."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.saas.imports.reading import read

EXPORTS = {
    "Jira": (
        "Summary,Issue key,Issue id,Status,Priority,Creator,Reporter,Labels,Labels,"
        "Status Category\n"
        "Slow search,WEB-7,10001,Shipped to QA,Highest,Admin,Tester,api,speed,In Progress\n",
        ("WEB-7", "in_progress", "urgent", "Tester", ["api", "speed"]),
    ),
    "Linear": (
        "ID,Team,Title,Status,Priority,Creator,Labels,Cycle Number,Roadmaps\n"
        'ENG-3,Core,Slow search,Canceled,No priority,Tester,"api, speed",\n',
        ("ENG-3", "cancelled", "none", "Tester", ["api", "speed"]),
    ),
    "GitLab": (
        ",Title,Issue ID,State,Author,Author Username,Labels\n"
        '0,Slow search,4.0,Open,Tester,tester,"api,speed"\n',
        ("4", "todo", "none", "Tester", ["api", "speed"]),
    ),
    "GitHub": (
        "number,title,state,stateReason,author,labels,comments\n"
        "12,Slow search,CLOSED,NOT_PLANNED,Tester,api,3\n",
        ("12", "cancelled", "none", "Tester", ["api"]),
    ),
    "Redmine": (
        "#;Tracker;Statut;Priorit;Sujet;Auteur;Catgorie\n"
        "9;Bug;Termine;Haute;Slow search;Tester;api\n",
        ("9", "done", "high", "Tester", ["api", "Bug"]),
    ),
    "Asana": (
        "Task ID,Completed At,Name,Section/Column,Tags\n7186,4/7/16,Slow search,Doing,api\n",
        ("7186", "done", "none", "", ["api"]),
    ),
    "Pivotal Tracker": (
        "Id,Story,Current State,Priority,Requested By,Task\n"
        "771,Slow search,delivered,p1 - High,Tester,Profile it\n",
        ("771", "in_progress", "high", "Tester", []),
    ),
    "Azure DevOps": (
        "ID,Work Item Type,Title 1,Title 2,State,Priority,Created By,Tags\n"
        "55,Bug,,Slow search,Removed,3,Tester,api; speed\n",
        ("55", "cancelled", "medium", "Tester", ["api", "speed", "Bug"]),
    ),
    "YouTrack": (
        "Issue Id,Project,Summary,Reporter,Priority,Type,State,Subsystem\n"
        "NT-4,Web,Slow search,Tester,Show-stopper,Bug,Can't Reproduce,No subsystem\n",
        ("NT-4", "cancelled", "urgent", "Tester", ["Bug"]),
    ),
    "Bugzilla": (
        "bug_id,short_desc,bug_status,resolution,priority,reporter,component\n"
        "88,Slow search,RESOLVED,WORKSFORME,P5,Tester,api\n",
        ("88", "cancelled", "low", "Tester", ["api"]),
    ),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_tools_export_needs_no_correction(tool):
    text, expected = EXPORTS[tool]
    reading = read(text)
    (row,) = reading.rows
    assert (reading.sheet.tool.name, row.title, row.comments) == (tool, "Slow search", [])
    assert (row.key, row.status, row.priority, row.reporter, row.labels) == expected
    assert reading.problems == []


@pytest.mark.parametrize(
    "text",
    [
        "Aufgabe;Status;Priorität\nOne;In Bearbeitung;Hoch\n",
        "Título,Estado,Prioridad\nOne,En curso,Alta\n",
        "題名,ステータス,優先度\nOne,進行中,高め\n",
        "Задача;Статус;Приоритет\nOne;В работе;Высокий\n",
        "Task,Stage,Prio\nOne,🚧 In-Progress,2 - High\n",
    ],
)
def test_a_spreadsheet_is_read_in_its_own_language(text):
    (row,) = read(text).rows
    assert (row.title, row.status, row.priority) == ("One", "in_progress", "high")


def test_a_column_of_ticks_serves_as_the_status():
    reading = read("Task,Done\nOne,x\nTwo,\nThree,FALSE\nFour,✔️\n")
    assert reading.each("status") == ["done", "todo", "todo", "done"]


def test_jira_comments_get_their_authors_names_from_anywhere_in_the_file():
    row = read(
        "Summary,Reporter,Reporter Id,Comment,Comment\n"
        'One,Admin,id-1,"04/Feb/26 4:37 PM;id-2;Seen; twice\nnow",Plain remark\n'
        "Two,Tester,id-2,,\n"
    ).rows[0]
    assert [(each.author, each.created, each.text) for each in row.comments] == [
        ("Tester", datetime(2026, 2, 4, 16, 37, tzinfo=UTC), "Seen; twice\nnow"),
        ("", None, "Plain remark"),
    ]


def test_pivotal_comments_keep_their_authors_and_days():
    (comment,) = (
        read('Title,Comment\nOne,"Fixed (mostly) (Tester - Jul 7, 2014)"\n').rows[0].comments
    )
    assert (comment.text, comment.author, comment.created.day) == ("Fixed (mostly)", "Tester", 7)


SAMPLES = Path(__file__).with_name("samples")


@pytest.mark.parametrize(
    ("name", "statuses", "labels", "first_created"),
    [
        ("jira", ["todo", "in_progress", "done"], 7, "2026-03-09 14:05"),
        ("jira-french", ["todo", "in_progress", "done"], 3, "2026-02-03 18:20"),
        ("linear", ["backlog", "done", "cancelled"], 3, "2025-06-02 07:41"),
        ("gitlab", ["todo", "done", "todo"], 3, "2024-11-05 09:12"),
        ("pivotal", ["todo", "in_progress", "done"], 7, "2019-04-08 00:00"),
        ("redmine-french", ["todo", "in_progress", "done"], 3, "2021-10-04 11:30"),
    ],
)
def test_files_in_each_tools_shape_are_read_whole(name, statuses, labels, first_created):
    reading = read((SAMPLES / f"{name}.csv").read_bytes())
    assert (reading.each("status"), reading.problems) == (statuses, [])
    assert sum(map(len, reading.each("labels"))) == labels
    assert all(reading.each("created"))
    assert f"{reading.rows[0].created:%F %R}" == first_created
