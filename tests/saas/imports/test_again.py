"""Importing again, updating, undoing, and the preview that announces it."""

import json
from hashlib import sha256

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from saas.tracker.documents import Comment, Issue
from saas.tracker.imports.documents import Import, ImportedRow
from saas.tracker.imports.reading.markup import Markup
from saas.tracker.values import Person

PLAIN = "Title,Due,Notes\nVan,2027-03-25,Big\nBoxes,soon,Many\nBoxes,,Few\n"
KEYED = "Key,Title,Created,Status\nK-1,One,2024-01-01,todo\nK-2,Two,2024-01-01,todo\n"
LATER = KEYED.replace("One", "First") + "K-3,Three,2024-01-02,todo\n"
THREAD = "Summary,Issue key,Created,Comment,Comment\nA,J-1,15/Feb/26 9:17 AM,{},{}\n"
ONE, TWO, THREE = (f"15/Feb/26 9:2{i} AM;u1;{t}" for i, t in enumerate(["one", "two", "three"]))


@pytest.mark.parametrize(
    ("text", "columns"),
    [(PLAIN, {"Due": ""}), (PLAIN, {"Notes": "title", "Title": "body"}), (KEYED, {"Key": "extra"})],
)
def test_the_same_file_under_another_mapping_adds_nothing(web, text, columns):
    rows = web.run(text)["imported"]
    assert web.run(text, mapping=json.dumps({"columns": columns}))["existing"] == rows


def test_a_file_with_its_dates_mended_updates_its_issues(web):
    web.run(PLAIN)
    result = web.run(PLAIN.replace("soon", "2027-04-01"), update=True)
    assert (result["imported"], result["updated"]) == (0, 1)
    assert [issue.due and issue.due.month for issue in web.issues()] == [3, 4, None]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Title,Due\nRent,2027-01-01\n", "Title,Due\nRent,2027-02-01\n"),
        ("ID,Title,Created\n7,Docs,2020-01-01\n", "ID,Title,Created\n7,Docs,2024-01-01\n"),
        ("ID,Title\n1,A\n2,B\n3,C\n", "ID,Title\n1,D\n2,E\n3,F\n"),
    ],
)
def test_other_rows_that_share_a_title_or_a_number_are_new(web, first, second):
    rows = web.run(first)["imported"]
    assert [web.run(text)["imported"] for text in (second, first, second)] == [rows, 0, 0]


@pytest.mark.parametrize(
    "other",
    [
        THREAD.format(ONE, TWO),
        "Key,Title\nJ-1,A\n",
        "Title,Created\nA,2024-01-01\n",
        "Task,Status\nA,done\n",
        "Task,Deadline\nA,2027-04-01\n",
    ],
)
def test_a_title_alone_does_not_join_rows_of_two_sources_that_differ(web, other):
    first = "Title,Due,Status\nA,Mar 15-17,todo\n"
    assert [web.run(text)["imported"] for text in (first, other, first, other)] == [1, 1, 0, 0]
    assert web.issues()[0].comments == 0


def test_an_exported_issue_from_another_tracker_is_not_known_by_its_title(web, project_in):
    web.run("Title\nA\n")
    other = project_in(web.workspace, "OTHER")
    other.run(THREAD.format(ONE, TWO))
    assert web.run(other.export())["imported"] == 1


def test_a_sheet_that_gains_a_column_keeps_its_issues(web):
    web.run("Title,Status\nA,todo\n")
    assert web.run("Title,Status,Priority\nA,todo,high\n")["imported"] == 0


def test_a_changed_row_is_reported_and_an_update_leaves_other_edits_alone(web):
    web.run(KEYED)
    web.send("patch", "issues/1", status="done")
    result = web.run(LATER)
    assert (result["imported"], result["changed"], web.titles()[0]) == (1, 1, "One")
    assert "changed (title)" in result["problems"][0]["message"]
    assert web.run(LATER, update=True)["updated"] == 1
    assert (web.titles()[0], web.issues()[0].status) == ("First", "done")
    assert web.run(LATER)["changed"] == 0


@pytest.mark.parametrize("text", [PLAIN, KEYED, "ID,Title\n10,Docs\n10,More\n11,Docs\n"])
def test_a_file_and_the_export_of_its_issues_know_each_other(web, project_in, text):
    web.run(text)
    copy = project_in(web.workspace, "COPY")
    copy.run(web.export())
    for result in (copy.run(text), web.run(copy.export())):
        assert (result["imported"], result["changed"]) == (0, 0)


def test_comments_are_known_by_content_and_a_deleted_one_stays_deleted(web):
    web.run(THREAD.format(ONE, TWO))
    web.run(THREAD.format(TWO, THREE))
    assert [each.body for each in web.comments()] == ["one", "two", "three"]
    web.send("delete", "issues/1/comments/1")
    web.run(THREAD.format(ONE, TWO))
    assert [each.body for each in web.comments()] == ["two", "three"]


def test_rows_that_the_first_release_imported_are_known(web):
    fingerprint = sha256("\0".join(["J-1", "A", "2026-02-15"]).encode()).hexdigest()[:32] + "-1"
    with web.workspace.enter():
        issue = Issue(project="WEB", title="A", alias="J-1", created="2026-02-15T09:17Z")
        issue.save()
        issue.append(Comment(project="WEB", body="*one*", created="2026-02-15T09:20Z"))
        issue.save()
        ImportedRow(project="WEB", fingerprint=fingerprint, number=1).save()
        old = Import(project="WEB", filename="", author=Person(name="A"), state="done", imported=1)
        old.save()
    for text in (THREAD, THREAD.replace("\nA,", "\nRetitled,")):
        assert web.run(text.format(ONE, TWO))["imported"] == 0
    assert [each.body for each in web.comments()] == ["*one*", "two"]
    assert web.api.post(f"{web.url}imports/{old.id}/undo").status_code == 409


def test_undoing_spares_edited_issues_and_the_rest_can_be_imported_afresh(profile, web):
    id = web.run(LATER)["id"]
    web.send("post", "issues/2/comments", body="Mine")
    result = web.undo(id)
    assert (result["state"], result["removed"], result["spared"]) == ("undone", 2, 1)
    assert web.titles() == ["Two"]
    assert web.run(LATER)["imported"] == 2


def test_undoing_takes_back_updates_and_added_comments(web):
    first = web.run(THREAD.format(ONE, ""))["id"]
    before = web.get("issues/1") | {"revision": ""}
    later = "Summary,Issue key,Comment,Comment,Browser\n" + f"B,J-1,{ONE},{TWO},Lynx\n"
    second = web.run(later, update=True)["id"]
    assert (web.titles(), len(web.comments())) == (["B"], 2)
    assert web.undo(second)["reverted"] == 1
    assert (web.get("issues/1") | {"revision": ""}, len(web.comments())) == (before, 1)
    assert web.undo(first)["removed"] == 1


def upload(web, text):
    browser, file = web.workspace.browser(), SimpleUploadedFile("issues.csv", text.encode())
    return browser, browser.post(web.workspace.url("projects/WEB/imports/"), {"file": file}).url


def test_the_preview_counts_rows_and_offers_to_update(web):
    web.run(KEYED)
    browser, url = upload(web, LATER)
    page = browser.get(url)
    preview = page.context["preview"]
    assert (preview.new, preview.known, preview.changed) == (1, 1, 1)
    assert 'name="update"' in page.text
    browser.post(url, {"encoding": "utf-8", "header_row": 1, "update": "on", "start": ""})
    web.worker.run()
    assert web.titles() == ["First", "Two", "Three"]


def test_a_mapping_survives_a_reload_and_serves_the_next_file_with_those_columns(web):
    browser, url = upload(web, "Title,Cost\nOne,5\n")
    control = browser.get(url).context["form"].unused_columns[0].field.name
    fixed = {"encoding": "utf-8", "header_row": 1}
    browser.post(url, fixed | {control: "body"})
    assert browser.get(url).context["preview"].rows[0].body == "5"
    browser.post(url, fixed | {"start": ""})
    for text, body in [("Title,Cost\nTwo,6\n", "6"), ("Title,Size\nTwo,6\n", "")]:
        assert browser.get(upload(web, text)[1]).context["preview"].rows[0].body == body


def test_discarding_a_stale_preview_leaves_the_import_running(web):
    browser, url = upload(web, KEYED)
    assert f'formaction="{url}discard/"' in browser.get(url).text
    browser.post(url, {"encoding": "utf-8", "header_row": 1, "start": ""})
    assert "already been started" in browser.post(url + "discard/", follow=True).text
    web.worker.run()
    assert web.titles() == ["One", "Two"]


def test_a_preview_converts_no_markup_and_still_knows_its_rows(web, monkeypatch):
    text = "Summary,Issue key,Issue id,Issue Type,Description\nA,J-1,100,Bug,*Bold*\n"
    web.run(text)
    assert web.issues()[0].body == "**Bold**"
    converted = []
    monkeypatch.setattr(Markup, "_from_wiki", converted.append)
    browser, url = upload(web, text)
    assert (browser.get(url).context["preview"].known, converted) == (1, [])
