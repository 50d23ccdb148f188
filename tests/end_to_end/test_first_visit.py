"""A new user signs up, imports a Jira export, and changes plan without stopping work."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import follow, inspect
from tests.support.demo import SOAK
from tests.support.stores import new_id

ISSUES = 68


@pytest.fixture
def jira_export(tmp_path):
    rows = [f"Task {n},OLD-{n},To Do,15/Feb/26 4:37 PM,api,ui" for n in range(ISSUES)]
    path = tmp_path / "jira.csv"
    path.write_text("\n".join(["Summary,Issue key,Status,Created,Labels,Labels", *rows]))
    return path


@pytest.mark.parametrize("name", ["embedded", *["tables"] * SOAK])
def test_sign_up_import_and_upgrade_while_editing(demos, name, page, jira_export):
    site, team = demos(name), f"t{new_id()}"
    home = f"{site.url}/w/{team}/"
    page.goto(f"{site.url}/accounts/signup/")
    page.get_by_label("Your name").fill("Team Owner")
    page.get_by_label("Email").fill(f"owner@{team}.example")
    page.get_by_label("Password").fill("a long enough phrase")
    page.get_by_label("Workspace name").fill(team)
    page.get_by_role("button", name="Sign up").click()

    follow(page.get_by_role("link", name="New project"))
    page.get_by_label("Name").fill("Website")
    page.get_by_role("button", name="Create project").click()
    page.get_by_role("link", name="Import a CSV file").click()
    page.get_by_label("CSV or Excel file").set_input_files(jira_export)
    page.get_by_role("button", name="Upload and preview").click()
    start = page.get_by_role("button", name=f"Import {ISSUES} rows")
    expect(start).to_be_visible()
    inspect(page, f"{name}-preview")
    start.click()
    expect(page.get_by_role("heading", name=f"Imported {ISSUES} issues")).to_be_visible()
    assert count_listed(page, home) == ISSUES

    editor = page.context.new_page()
    editor.goto(f"{home}projects/WEB/issues/1/edit/")
    editor.get_by_label("Title").fill("Typed before the move")
    page.goto(f"{home}settings/plan/")
    page.get_by_role("link", name="Choose Silver").click()
    page.get_by_role("button", name="Move to Silver").click()
    comments = 0
    other = page.context.new_page()
    other.goto(f"{home}projects/WEB/issues/2/")
    while not comments or not page.get_by_text("This workspace is on Silver").is_visible():
        comments += 1
        other.get_by_label("Comment", exact=True).fill(f"Still working, {comments}.")
        other.get_by_role("button", name="Comment", exact=True).click()
        expect(other.locator(".comment", has_text=f"Still working, {comments}.")).to_be_visible()
        other.wait_for_timeout(300)
    inspect(page, f"{name}-moved")

    editor.get_by_role("button", name=re.compile("^Save")).click()
    expect(editor.get_by_role("heading", name="Typed before the move")).to_be_visible()
    other.reload()
    expect(other.locator(".comment", has_text="Still working")).to_have_count(comments)
    assert count_listed(page, home) == ISSUES
    inspect(page, f"{name}-imported")
    assert site.show(team)["tier"] == "silver"


def count_listed(page, home):
    page.goto(f"{home}projects/WEB/?status=all")
    first = page.locator(".issue-row").count()
    page.goto(page.get_by_role("link", name="Next page").evaluate("link => link.href"))
    return first + page.locator(".issue-row").count()
