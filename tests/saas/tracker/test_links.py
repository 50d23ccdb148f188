"""Sub-issues, and links between issues."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import timedelta

import pytest
from django.utils import timezone

from saas.tracker.actions import links
from saas.tracker.documents import Issue, Link
from saas.tracker.upkeep import tidy
from saas.tracker.values import ANCESTORS, TEXT_LENGTH, LinkKind
from storage_backends import atomic
from storage_backends.calls import listen
from storage_backends.documents.codec import codec_of
from tests.saas.tracker.clients import ISSUES

OPS = "projects/OPS/issues"


@pytest.fixture
def issues(api):
    """WEB-1 to WEB-3, and OPS-1."""
    for _ in range(3):
        api.create()
    api.post("projects", {"key": "OPS", "name": "Operations"}, expect=201)
    api.post(OPS, {"title": "Elsewhere"}, expect=201)


def link(api, path, kind, other, expect=201):
    return api.post(f"{path}/links", {"kind": kind, "issue": other}, expect=expect)


def links_of(api, path):
    return [(each["kind"], each["issue"]["key"]) for each in api.get(f"{path}/links")["items"]]


def history(api, path):
    events = api.get(f"{path}/history")["items"]
    return [tuple(change.values()) for event in events for change in event["changes"]]


def sub_issues(api, number):
    found = api.get(f"{ISSUES}/{number}/sub-issues")
    return [each["number"] for each in found["items"]], found["done"], found["total"]


def test_progress_follows_the_sub_issues(profile, api, issues):
    assert api.create(parent=1, status="done")["parent"] == 1
    api.patch(ISSUES, {"numbers": [2, 3], "parent": 1})
    assert sub_issues(api, 1) == ([2, 3, 4], 1, 3)
    api.patch(f"{ISSUES}/3", {"status": "cancelled"})
    api.patch(f"{ISSUES}/2", {"parent": 3})
    assert sub_issues(api, 1) == ([3, 4], 1, 1)
    assert api.patch(f"{ISSUES}/2", {"parent": None})["parent"] is None
    assert api.get(f"{ISSUES}/2")["parent"] is None
    assert history(api, f"{ISSUES}/2")[1:] == [
        ("parent", "WEB-1", "WEB-3"),
        ("parent", "WEB-3", ""),
    ]
    assert history(api, f"{ISSUES}/1")[-1] == ("sub_issue", "WEB-2", "")


def test_no_issue_ends_up_under_itself_even_by_a_restore(api, issues):
    api.patch(f"{ISSUES}/2", {"parent": 1})
    api.patch(f"{ISSUES}/3", {"parent": 2})
    api.delete(f"{ISSUES}/2")
    for parent, reason in {1: "under itself", 3: "under itself", 9: "no issue WEB-9"}.items():
        assert reason in api.patch(f"{ISSUES}/1", {"parent": parent}, expect=422)["detail"]


def test_a_cycle_that_another_writer_would_close_is_refused(acme, api, issues, monkeypatch):
    api.patch(f"{ISSUES}/3", {"parent": 2})
    record = links.record

    def race(*args):
        """Put WEB-2 under WEB-1 after the check, as another process might."""
        monkeypatch.setattr(links, "record", record)
        with ThreadPoolExecutor() as pool:
            pool.submit(outside.run, rival).result()
        record(*args)

    @atomic()
    def rival():
        issue = Issue.objects.get(project="WEB", number=2)
        issue.parent_id = 1
        links.change_parent(issue, None, None)
        issue.save()

    with acme.enter():
        outside = copy_context()
        links.expect_sub_issues("WEB", 1)
        monkeypatch.setattr(links, "record", race)
        with pytest.raises(links.Invalid, match="under itself"):
            links.set_parent("WEB", 1, 3, None)


def test_nesting_and_numbers_are_bounded(api, monkeypatch):
    for parent in (None, *range(1, ANCESTORS + 1)):
        api.create(parent=parent)
    monkeypatch.setattr(links, "SUB_ISSUES", 1)
    monkeypatch.setattr(links, "LINKS_AN_ISSUE", 1)
    for parent, reason in {ANCESTORS + 1: "deep", 1: "Remove one"}.items():
        assert reason in api.post(ISSUES, {"title": "A", "parent": parent}, expect=422)["detail"]
    link(api, f"{ISSUES}/1", "blocks", "2")
    assert "WEB-2 has 1 links" in link(api, f"{ISSUES}/3", "blocks", "2", 422)["detail"]


def test_a_link_is_one_thing_seen_from_both_ends(profile, api, issues):
    one = f"{ISSUES}/1"
    for _ in range(2):
        link(api, one, "blocked_by", "ops-1")
        link(api, one, "relates_to", "2")
    link(api, f"{ISSUES}/2", "relates_to", "WEB-1")
    link(api, f"{ISSUES}/3", "duplicates", "WEB-1")
    expected = [("blocked_by", "OPS-1"), ("duplicated_by", "WEB-3"), ("relates_to", "WEB-2")]
    assert links_of(api, one) == expected
    assert links_of(api, f"{OPS}/1") == [("blocks", "WEB-1")]
    for other in ("OPS-1", "WEB-1", "WEB-9", "NO-1", "what"):
        link(api, one, "blocks", other, 422)
    api.delete(f"{one}/links/blocked_by/OPS-1")
    assert (links_of(api, one), links_of(api, f"{OPS}/1")) == (expected[1:], [])
    assert history(api, f"{OPS}/1") == [("blocks", "", "WEB-1"), ("blocks", "WEB-1", "")]
    assert len(history(api, one)) == 4


def test_relations_hide_while_deleted_return_and_then_expire(acme, api, issues, monkeypatch):
    api.patch(f"{ISSUES}/2", {"parent": 1})
    api.patch(f"{ISSUES}/3", {"parent": 2})
    link(api, f"{OPS}/1", "blocks", "WEB-2")
    link(api, f"{ISSUES}/2", "blocks", "WEB-1")

    def state():
        parent = acme.browser().get(acme.url(f"{ISSUES}/3/")).context["relations"].parent
        return sub_issues(api, 1)[0], links_of(api, f"{OPS}/1"), parent is not None

    api.delete(f"{ISSUES}/2")
    assert state() == ([], [], False)
    assert api.get("projects/WEB/deleted-issues")["items"][0]["parent"] == 1
    api.post(f"{ISSUES}/2/restore")
    assert state() == ([2], [("blocks", "WEB-2")], True)

    api.delete(f"{ISSUES}/2")
    later = timezone.now() + timedelta(days=31)
    with monkeypatch.context() as patch, acme.enter():
        patch.setattr(timezone, "now", lambda: later)
        tidy()
        assert not Link.objects.scan().exists()
    assert api.get(f"{ISSUES}/3")["parent"] is None


def test_a_project_does_not_inherit_links_to_a_deleted_one(api, issues, worker):
    link(api, f"{ISSUES}/1", "blocks", "OPS-1")
    api.delete("projects/OPS")
    assert links_of(api, f"{ISSUES}/1") == []
    worker.run()
    api.post("projects", {"key": "OPS", "name": "Again"}, expect=201)
    api.post(OPS, {"title": "Unrelated"}, expect=201)
    assert links_of(api, f"{ISSUES}/1") == []


def test_the_page_adds_shows_and_removes_relations(acme, api, issues):
    browser, url = acme.browser(), acme.url(f"{ISSUES}/1/")

    def relate(kind, issue, **more):
        return browser.post(f"{url}relate/", {"kind": kind, "issue": issue, **more}, follow=True)

    relate("sub_issue", "WEB-2")
    relate("parent", "3")
    page = relate("blocked_by", "OPS-1").text
    for text in ("0 of 1 done", "Unlink WEB-3", "noted that this is blocked by <b>OPS-1</b>"):
        assert text in page
    assert relate("parent", "OPS-1").status_code == 422
    for kind, issue in {"sub_issue": "2", "parent": "3", "blocked_by": "OPS-1"}.items():
        page = relate(kind, issue, remove="1").text
    assert "Unlink" not in page


def test_an_import_relates_issues_without_history(acme, api, issues):
    before = api.get(f"{ISSUES}/1")["updated"]
    with acme.enter():
        links.set_parent("WEB", 2, 1, None)
        links.add_link("WEB", 1, LinkKind.BLOCKS, ("OPS", 1), None)
    assert (history(api, f"{ISSUES}/1"), api.get(f"{ISSUES}/1")["updated"]) == ([], before)
    assert sub_issues(api, 1)[0] == [2]


def test_an_issue_with_no_relations_stores_and_reads_nothing_for_them(acme, api):
    api.create()
    stored = codec_of(Issue).dump(Issue(project="WEB", title="Plain"))
    assert not [name for name in stored if name.startswith(("has_", "parent"))]
    with listen((calls := []).append):
        assert links_of(api, f"{ISSUES}/1") == []
    # The project and the issue.
    assert len(calls) == 2


def test_the_largest_issues_can_be_related(profile, api):
    largest = f'"title": "A", "body": "{"😀" * TEXT_LENGTH}"'
    api.post(ISSUES, f"{{{largest}}}", expect=201)
    api.post(ISSUES, f'{{{largest}, "parent": 1}}', expect=201)
    link(api, f"{ISSUES}/1", "blocks", "2")
    assert (sub_issues(api, 1)[0], links_of(api, f"{ISSUES}/2")) == ([2], [("blocked_by", "WEB-1")])
