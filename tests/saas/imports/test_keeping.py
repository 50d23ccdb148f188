"""Every cell ends up on its row: as a value, a label, a link, Markdown or an imported field."""

import csv
import io
from pathlib import Path

import pytest

from saas.tracker.imports.reading import limits, markup
from tests.saas.imports.reading import read


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def links(row):
    return [(link.kind, link.key) for link in row.links]


@pytest.mark.parametrize(
    "sample", sorted(Path(__file__).with_name("samples").glob("*.csv")), ids=lambda path: path.stem
)
def test_changing_any_cell_changes_the_row_or_its_problems(sample):
    reading = read(sample.read_bytes())
    headings, cells = reading.sheet.headings, next(reading.sheet.records())[1]

    def outcome(cells):
        reading = read(table(headings, cells), date_order="DMY")
        return reading.issues, reading.problems

    for column in (column for column, cell in enumerate(cells) if cell):
        issues, problems = outcome([*cells[:column], "Zebra", *cells[column + 1 :]])
        assert "Zebra" in f"{issues}{problems}", headings[column]


def test_types_sprints_milestones_and_components_become_labels():
    (row,) = read(
        "Title,Tags,Type,Iteration,Milestone,Component,Component\n"
        'One,ui,Bug,4,"Spring, late",Cart,No subsystem\n'
    ).rows
    assert row.labels == ["ui", "Bug", "Iteration 4", "Spring, late", "Cart"]
    assert row.fields == {"Component": "No subsystem"}


def test_other_columns_become_imported_fields_unless_the_user_leaves_them_out():
    text = "Title,Custom field (Points),Watcher,Watcher,,Cost,Empty\nOne,3,Admin,Tester,odd,9,\n"
    assert read(text, columns={"Cost": ""}).each("fields") == [
        {"Points": "3", "Watcher": "Admin\nTester", "Column 5": "odd"}
    ]


def test_a_value_that_says_more_than_the_issue_can_is_kept_as_written():
    first, second = read(
        "Title,Status,Priority,Due\nOne,In review,Blocker,2027-03-15 17:00\nTwo,Done,low,Soon\n"
    ).each("fields")
    assert first == {"Status": "In review", "Priority": "Blocker", "Due": "2027-03-15 17:00"}
    assert second == {"Due": "Soon"}


def test_labels_past_the_limit_are_kept_as_a_field():
    labels = ", ".join(f"l{i}" for i in range(25))
    reading = read(table(["Title", "Labels"], ["One", labels]))
    assert (len(reading.rows[0].labels), reading.rows[0].fields) == (20, {"Labels": labels})


def test_a_field_that_does_not_fit_is_reported(monkeypatch):
    monkeypatch.setattr(limits, "FIELD_CHARACTERS", 20)
    reading = read(f"Title,Log,Size\nOne,{'x' * 30},9\n")
    assert reading.each("fields") == [{"Size": "9"}]
    assert "“Log” (“xxx" in reading.problems[0].message


def test_jira_parents_and_links_are_read_as_keys():
    child, parent = read(
        "Summary,Issue key,Issue id,Parent,Inward issue link (Blocks),"
        "Outward issue link (Duplicate),Outward issue link (Cloners)\n"
        "Child,WEB-2,71,70,WEB-1,WEB-8,OPS-9\nParent,WEB-1,70,12,,,\n"
    ).rows
    assert child.parent == "WEB-1"
    assert links(child) == [
        ("blocked_by", "WEB-1"),
        ("duplicates", "WEB-8"),
        ("relates_to", "OPS-9"),
    ]
    assert child.fields["Outward issue link (Cloners)"] == "OPS-9"
    assert (parent.parent, parent.fields["Parent"]) == ("", "12")


@pytest.mark.parametrize(
    "text",
    [
        "#,Tracker,Subject,Parent task\n7,Bug,Top,\n8,Bug,Below,Bug #7: Top\n",
        "Task ID,Completed At,Name,Parent task\n7,,Top,\n8,,Below,Top\n",
        "ID,Work Item Type,State,Title 1,Title 2\n7,Epic,New,Top,\n8,Bug,New,,Below\n",
    ],
)
def test_each_way_of_naming_a_parent_gives_its_key(text):
    assert read(text).each("parent") == ["", "7"]


def test_a_parent_or_link_that_is_no_key_is_reported():
    reading = read("Key,Title,Parent,Blocks\nA-1,One,The big one,The launch\n")
    assert reading.each("fields") == [{"Parent": "The big one", "Blocks": "The launch"}]
    assert len(reading.problems) == 2


def test_links_are_read_with_their_wording_and_anything_else_stays_a_field():
    first, second = read(
        'Key,Title,Links\nA-1,One,"Blocked by #7, duplicated_by A-2"\nA-2,Two,https://example.com/3\n'
    ).rows
    assert (links(first), first.fields) == ([("blocked_by", "7"), ("duplicated_by", "A-2")], {})
    assert (links(second), second.fields) == ([], {"Links": "https://example.com/3"})


@pytest.mark.parametrize(
    ("keys", "trusted"),
    [
        (["A-1", "A-2", "A-2", ""], [True, False, False, False]),
        (["2", "1", "4"], [False] * 3),
        (["507", "512", "7.1E+14"], [True, True, False]),
    ],
)
def test_a_key_is_trusted_if_it_names_one_row_and_is_no_row_number(keys, trusted):
    reading = read(table(["ID", "Title"], *([key, "One"] for key in keys)))
    assert reading.each("key_trusted") == trusted


def jira(text):
    return read(table(["Summary", "Issue key", "Description"], ["One", "A-1", text]))


@pytest.mark.parametrize(
    ("wiki", "markdown"),
    [
        ("h3. Plan\n*Less* _noise_, -more- {{x}}", "### Plan\n**Less** _noise_, ~~more~~ `x`"),
        ("# one\n#* *two*\n* three\n** four", "1. one\n   - **two**\n- three\n  - four"),
        ("See [it|https://example.com/a_b].", "See [it](https://example.com/a_b)."),
        ("Run {code:sh}ls *a*\n# b{code} now", "Run \n```sh\nls *a*\n# b\n```\n now"),
        ("{noformat}\n* raw\n{noformat}", "```\n* raw\n```"),
        ("||a||b||\n|1|2|", "|a|b|\n|---|---|\n|1|2|"),
        ("{color:red}Stop{color}\nbq. Why?", "Stop\n> Why?"),
        ("A well-known to-do in C++, !shot.png!", "A well-known to-do in C++, !shot.png!"),
    ],
)
def test_jira_markup_becomes_markdown(wiki, markdown):
    (row,) = jira(wiki).rows
    assert (row.body, row.written_body) == (markdown, wiki)


def test_markup_that_takes_too_long_stays_as_written(monkeypatch):
    monkeypatch.setattr(markup, "SECONDS_A_CHARACTER", -10)
    reading = jira("*Bold*")
    assert reading.each("body") == ["*Bold*"]
    assert "stays as written" in reading.problems[0].message


def test_html_becomes_markdown_in_azure_devops_files_only():
    html = "<h2>Plan</h2><ul><li><b>Less</b> &amp; more</li></ul>"
    headings = ["Title", "Description", "Acceptance Criteria", "State", "Work Item Type"]
    cells = ["One", html, "<div>Works</div>", "New", "Bug"]
    (row,) = read(table(headings, cells)).rows
    assert (row.body, row.fields["Acceptance Criteria"]) == (
        "## Plan\n\n- **Less** & more",
        "Works",
    )
    assert read(table(headings[:2], cells[:2])).each("body") == [html]
