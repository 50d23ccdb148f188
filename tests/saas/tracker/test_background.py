from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from saas.tracker.documents import Attachment, Comment
from saas.tracker.samples import add_samples
from saas.tracker.upkeep import tidy
from tenants import members
from tenants.models import Job
from tests.saas.tracker.clients import ISSUES, PNG


def test_assignees_and_those_newly_mentioned_get_one_email(
    acme, api, colleague, worker, mailoutbox
):
    def sent():
        worker.run()
        mails = [(mail.to, mail.subject) for mail in mailoutbox]
        mailoutbox.clear()
        return mails

    to = ["member@acme.example"]
    api.create("Two\nlines", assignee=to[0], body="@member and @owner and @stranger")
    assert sent() == [(to, "owner@acme.example assigned you WEB-1: Two lines")]
    api.patch(f"{ISSUES}/1", {"body": "Still @member", "priority": "high"})
    api.patch(f"{ISSUES}/1", {"assignee": "me"})
    assert sent() == []

    api.comment(1, "Over to you, @Member.")
    worker.run()
    assert "Over to you" in mailoutbox[0].body
    assert acme.url("projects/WEB/issues/1/") in mailoutbox[0].body
    assert sent() == [(to, "owner@acme.example mentioned you in WEB-1: Two lines")]


def test_a_waiting_email_keeps_no_text_in_the_catalog(acme, api, colleague, worker, mailoutbox):
    api.create("Confidential", body="Confidential, @member and @confidential")
    serial = api.comment(1, "Withdrawn, @member")["serial"]
    assert "confidential" not in str(list(Job.objects.values())).lower()
    api.delete(f"{ISSUES}/1/comments/{serial}")
    worker.run()
    [mail] = mailoutbox
    assert "Confidential, @member" in mail.body


def test_a_deleted_project_leaves_nothing_to_its_successor(profile, api, colleague, worker):
    once = {"expect": 201, "Idempotency-Key": "1"}
    api.post(ISSUES, {"title": "Old", "labels": ["bug", "old"]}, **once)
    api.comment(1, "Old comment")
    api.numbers("q=old")
    worker.run()
    colleague.delete("projects/WEB", expect=403)
    api.delete("projects/WEB")
    api.get(f"{ISSUES}/1", expect=404)
    api.post(ISSUES, {"title": "Late"}, expect=404)
    worker.run()

    api.post("projects", {"key": "WEB", "name": "Again"}, expect=201)
    assert api.post(ISSUES, {"title": "New", "labels": ["bug"]}, **once)["number"] == 1
    assert api.get("projects/WEB/labels") == {"bug": 1}
    assert sum(api.get("projects/WEB")["counts"].values()) == 1
    assert api.get(f"{ISSUES}/1/comments")["items"] == api.numbers("q=old") == []


def test_what_is_old_expires_and_the_rest_stays(acme, api, monkeypatch):
    for number in (1, 2):
        api.create()
        api.comment(number, "Kept words")
    api.delete(f"{ISSUES}/1")
    acme.browser().post(acme.url("projects/WEB/files/"), {"file": SimpleUploadedFile("a", PNG)})
    today = timezone.now()

    def left_after(days):
        with monkeypatch.context() as patch, acme.enter():
            patch.setattr(timezone, "now", lambda: today + timedelta(days=days))
            tidy()
            kinds = (Comment, Attachment)
            return [kind.objects.filter(project="WEB").count() for kind in kinds]

    assert left_after(0) == [2, 1]
    assert left_after(29) == [2, 1]
    assert left_after(31) == [1, 0]
    api.post(f"{ISSUES}/1/restore", expect=404)
    assert api.numbers("q=kept") == [2]


def test_the_samples_fill_every_column_of_the_board(acme):
    with acme.enter():
        add_samples(members())
    board = acme.browser().get(acme.url("projects/WEB/board/"))
    assert all(count for _, _, count in board.context["columns"])
