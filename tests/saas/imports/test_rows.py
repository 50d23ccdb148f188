"""No row is dropped or changed without a problem that names it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saas.tracker.imports.reading import UnreadableFile, cells
from tests.saas.imports.reading import read


@pytest.mark.parametrize(
    ("line", "cause", "skipped"),
    [
        (",Text,open,low", "no title", True),
        ("Pack, ship,Text,open,low", "5 cells where the header has 4", True),
        ("Title,Description,Status,Priority", "repeats the header", True),
        (f"Long,{'x' * 100_001},open,low", "100,001 characters and the limit is 100,000", True),
        ("Total,,,12", "row of totals", True),
        ("Cut off,Text", "only 2 cells", False),
        ("Pack, ship,,,", "may be out of place", False),
        ("Odd,Text,Simmering,low", "status “Simmering”", False),
        ("Odd,Text,open,Whenever", "priority “Whenever”", False),
    ],
    ids=range(9),
)
def test_a_problem_names_its_row_and_cause_and_spares_the_other_rows(line, cause, skipped):
    reading = read(f'Title,Description,Status,Priority\nOne,"a\nb",,\n\n{line}\nLast,,,\n')
    (problem,) = reading.problems
    assert (problem.row, problem.skipped) == (4, skipped)
    assert cause in problem.message
    assert reading.each("number") == ([2, 5] if skipped else [2, 4, 5])


def test_a_body_at_the_limit_is_whole():
    assert len(read(f"Title,Description\nOne,{'界' * 100_000}\n").rows[0].body) == 100_000


def test_a_title_past_the_limit_survives_in_the_description():
    reading = read(f"Title,Description\n{'t' * 501},Text\n")
    assert (len(reading.rows[0].title), reading.rows[0].body) == (500, "t" * 501 + "\n\nText")
    assert "cut" in reading.problems[0].message


def test_a_key_that_a_spreadsheet_rounded_is_not_kept():
    reading = read("Task ID,Name\n7.18656E+14,One\n")
    assert reading.each("key") == [""]
    assert "rounded" in reading.problems[0].message


def test_a_repeated_column_that_disagrees_is_reported():
    reading = read("Title,Owned By,Owned By\nOne,Admin,Tester\nTwo,,Tester\n")
    assert reading.each("assignee") == ["Admin", "Tester"]
    assert [(problem.row, "“Tester”" in problem.message) for problem in reading.problems] == [
        (2, True)
    ]


@pytest.mark.parametrize(
    ("cell", "assignee", "reported"),
    [
        ("Unassigned", "", False),
        ("(none)", "", False),
        ("Nicht zugewiesen", "", False),
        ("Na", "Na", False),
        ("Tester, Lead", "Tester, Lead", False),
        ("Tester, Lead <a@example.com>", "Tester, Lead <a@example.com>", False),
        ("a@example.com, b@example.com", "a@example.com", True),
        ("a@example.com b@example.com", "a@example.com", True),
        ("A <a@example.com>; B <b@example.com>", "A <a@example.com>", True),
        ("Team Lead, Site Admin", "Team Lead", True),
        ("tester,admin", "tester", True),
    ],
)
def test_a_cell_gives_one_real_person_or_nobody(cell, assignee, reported):
    reading = read(f'Title,Assignee\nOne,"{cell}"\n')
    assert (reading.each("assignee"), bool(reading.problems)) == ([assignee], reported)
    assert reading.each("fields") == [{"Assignee": cell} if cell != assignee else {}]
    assert list(reading.found.people) == ([assignee] if assignee else [])


@pytest.mark.parametrize(
    "text",
    [
        "Title,Where it stands\nOne,closed\nTwo,open\n",
        "Title,State,Open/Closed\nOne,,closed\nTwo,,open\n",
        "Title,State,Open/Closed\nOne,Ohio,closed\nTwo,Utah,open\n",
        "Title,Status,Open/Closed\nOne,In review,closed\nTwo,New,open\n",
    ],
)
def test_the_column_that_says_what_is_closed_is_known_by_its_values(text):
    assert read(text).each("status") == ["done", "todo"]


def test_values_that_could_mean_something_else_claim_no_column():
    (row,) = read("Title,Confidential,Risk,Level\nOne,Yes,High,P0\n").rows
    assert (row.status, row.priority) == ("todo", "urgent")


def test_the_users_choices_overrule_the_guesses():
    reading = read(
        "Title,Headline,Status,Priority\nIgnored,Kept,Simmering,High\n",
        columns={"Headline": "title"},
        statuses={"Simmering": "backlog"},
        priorities={"High": "low"},
    )
    (row,) = reading.rows
    assert (row.title, row.status, row.priority, reading.problems) == ("Kept", "backlog", "low", [])


def test_a_mapping_for_another_file_is_refused():
    with pytest.raises(UnreadableFile, match="“Headline”"):
        read("Title\nOne\n", columns={"Headline": "title"})


@settings(derandomize=True, max_examples=300, database=None)
@given(st.text("='+-@;,\"\t\r\n a", max_size=8))
def test_guarding_against_formulas_is_reversible(text):
    guarded = cells.guard(text)
    assert cells.unguard(guarded) == text
    assert not guarded.lstrip().startswith(("=", "+", "-", "@"))


@settings(derandomize=True, database=None)
@given(st.lists(st.text('ab ,;"', min_size=1, max_size=5).filter(lambda s: s == s.strip())))
def test_any_labels_share_a_cell_and_come_apart_again(labels):
    assert cells.split_labels(cells.join_labels(labels)) == labels
