"""The pages as a browser without JavaScript uses them."""

import re
from html import unescape

import pytest

from saas.tracker.actions import issues
from saas.tracker.documents import Issue
from storage_backends import Unavailable
from tenants import Role
from tests.saas.tracker.clients import ISSUES, hidden_fields


@pytest.fixture
def web(acme, api):
    return acme.url("projects/WEB/")


def test_a_member_works_through_an_issue(profile, acme, api, web):
    browser = acme.browser(Role.MEMBER)
    form = {**hidden_fields(browser.get(f"{web}new/")), "title": "<b>Bold</b>", "labels": "a, b"}
    issue = browser.post(f"{web}new/", form).url
    assert browser.post(f"{web}new/", form).url == issue == f"{web}issues/1/"

    browser.post(f"{issue}set/", {"status": "in_progress", "assignee": "me", "due": "2030-01-02"})
    browser.post(f"{issue}set/", {"had_label": ["a", "b"], "label": ["b"], "add_labels": "c"})
    page = browser.post(f"{issue}comments/", {"body": "On\r\nit"}, follow=True).text
    assert "changed the status from <b>To do</b> to <b>In progress</b>" in page
    assert "added <b>c</b> and removed <b>a</b>" in page
    assert api.get(f"{ISSUES}/1/comments")["items"][0]["body"] == "On\nit"
    for path in (issue, web, f"{web}board/", acme.url("mine/"), acme.url("search/?q=bold")):
        text = browser.get(path).text
        assert "&lt;b&gt;Bold&lt;/b&gt;" in text
        assert "<b>Bold" not in text

    browser.post(f"{issue}delete/")
    assert browser.get(issue).status_code == 410
    assert "Restore WEB-1" in browser.get(f"{web}deleted/").text
    assert browser.post(f"{issue}restore/", follow=True).status_code == 200


def test_two_people_editing_one_text_lose_nothing(acme, api, web):
    api.create("Title", body="First\r\nline")
    browser, edit = acme.browser(), f"{web}issues/1/edit/"
    form = hidden_fields(browser.get(edit))
    api.patch(f"{ISSUES}/1", {"body": "Their text"})

    refused = browser.post(edit, {**form, "title": "Title", "body": "My text"})
    assert refused.status_code == 409
    assert "Their text" in refused.text
    assert "My text" in refused.text
    assert api.get(f"{ISSUES}/1")["body"] == "Their text"

    browser.post(edit, {**hidden_fields(refused), "title": "Title", "body": "Both texts"})
    assert api.get(f"{ISSUES}/1")["body"] == "Both texts"


def test_edits_of_different_fields_both_hold(acme, api, web):
    api.create("Title", body="First\r\nline")
    browser, edit = acme.browser(), f"{web}issues/1/edit/"
    form = hidden_fields(browser.get(edit))
    api.patch(f"{ISSUES}/1", {"body": "Their text", "status": "done"})
    browser.post(edit, {**form, "title": "My title", "body": "First\r\nline"})
    issue = api.get(f"{ISSUES}/1")
    assert (issue["title"], issue["body"], issue["status"]) == ("My title", "Their text", "done")


def test_a_property_that_another_changed_is_not_overwritten(acme, api, web):
    api.create()
    browser, issue = acme.browser(), f"{web}issues/1/"
    form = hidden_fields(browser.get(issue))
    api.patch(f"{ISSUES}/1", {"status": "cancelled"})
    page = browser.post(f"{issue}set/", {**form, "status": "done"}, follow=True)
    assert "Someone else changed the status" in page.text
    browser.post(f"{issue}set/", {**form, "priority": "high"})
    assert api.numbers("status=cancelled&priority=high") == [1]


def test_typed_text_comes_back_after_a_refusal(acme, api, web, monkeypatch):
    browser = acme.browser()
    api.create()
    api.delete(f"{ISSUES}/1")

    def down(*args):
        raise Unavailable("Down")

    invalid = browser.post(f"{web}new/", {"title": " ", "body": "Long story"})
    gone = browser.post(f"{web}issues/1/comments/", {"body": "Long story"})
    monkeypatch.setattr(issues, "create_once", down)
    busy = browser.post(f"{web}new/", {"title": "Fine", "body": "Long story"})
    assert [each.status_code for each in (invalid, gone, busy)] == [422, 404, 503]
    assert all("Long story</textarea>" in each.text for each in (invalid, gone, busy))


def test_ticked_issues_are_changed_or_deleted_together(acme, api, web):
    for _ in range(3):
        api.create(assignee="me", due="2030-01-01")
    browser = acme.browser()
    form = {"numbers": [1, 3], "status": "", "priority": "high", "assignee": "none", "no_due": "on"}
    assert browser.post(f"{web}bulk/", {**form, "next": "//example.com/"}).url == web
    assert api.numbers("priority=high&assignee=none") == [1, 3]
    assert api.numbers("sort=due") == [2]
    browser.post(f"{web}bulk/", {"numbers": [1, 2], "delete": "1"})
    assert api.numbers() == [3]


def test_members_are_listed_on_request(acme, api, colleague, web):
    api.create()
    browser = acme.browser()
    for path in (web, f"{web}new/", f"{web}issues/1/"):
        assert "member@acme.example" not in browser.get(path).text
        assert "member@acme.example" in browser.get(f"{path}?people").text


def test_a_read_only_member_gets_no_controls(acme, api, web):
    api.create()
    api.comment(1, "Hello")
    viewer = acme.browser(Role.VIEWER)
    for path in (web, f"{web}board/", f"{web}issues/1/"):
        page = viewer.get(path)
        assert page.status_code == 200
        assert page.text.count('method="post"') == page.text.count('/following/"')
    assert viewer.post(f"{web}issues/1/set/", {"status": "done"}).status_code == 403


def test_the_next_page_keeps_the_filter(acme, api, web):
    with acme.enter():
        for status in ("done", "todo") * 52:
            Issue(project="WEB", title="x", status=status).save()
    browser = acme.browser()
    first = browser.get(f"{web}?status=done").text
    second = browser.get(unescape(re.search('href="([^"]+)">Next page', first)[1])).text
    assert re.findall('issue-key">([^<]+)', second) == ["WEB-3", "WEB-1"]
    assert "Next page" not in second


def test_a_long_timeline_has_pages(acme, api, web):
    api.create()
    for count in range(100):
        api.comment(1, f"Note {count}")
    browser = acme.browser()
    address = browser.post(f"{web}issues/1/comments/", {"body": "Last word"}).url
    assert address.endswith("?page=2#entry-101")
    assert "Last word" in browser.get(address).text
    assert "Last word" not in browser.get(f"{web}issues/1/").text


def test_odd_input_is_never_a_server_error(acme, api, web):
    api.create(due="1000-01-01", labels=['"><i>'])
    browser = acme.browser()
    names = "title body status due labels add_labels assignee numbers next seen_body once key name"
    for odd in ("\0", "9" * 5000, "²", "\n", "-1"):
        query = dict.fromkeys(["q", "label", "cursor", "page", "assignee", "sort"], odd)
        for path in ("", "board/", "deleted/", "new/", "issues/1/"):
            for name, value in query.items():
                assert browser.get(web + path, {name: value}).status_code < 500
        for path in ("new/", "bulk/", "preview/", "files/", "issues/1/set/", "issues/1/edit/"):
            assert browser.post(web + path, dict.fromkeys(names.split(), odd)).status_code < 500
