from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from saas.tracker.documents import Attachment, Comment, IdempotencyRecord, Notice
from saas.tracker.samples import add_samples
from saas.tracker.upkeep import tidy
from tenants import members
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
    with acme.enter():
        assert not Notice.objects.filter(project="WEB")


def test_a_deleted_project_leaves_nothing_to_its_successor(profile, api, colleague, worker):
    api.create("Old", labels=["bug"])
    api.comment(1, "Old comment")
    api.numbers("q=old")
    worker.run()
    colleague.delete("projects/WEB", expect=403)
    api.delete("projects/WEB")
    api.get(f"{ISSUES}/1", expect=404)
    api.post(ISSUES, {"title": "Late"}, expect=404)
    worker.run()

    api.post("projects", {"key": "WEB", "name": "Again"}, expect=201)
    assert api.create("New", labels=["bug"])["number"] == 1
    assert api.get(f"{ISSUES}/1/comments")["items"] == api.numbers("q=old") == []


def test_what_is_old_expires_and_the_rest_stays(acme, api, monkeypatch):
    for number in (1, 2):
        api.post(ISSUES, {"title": "x"}, expect=201, **{"Idempotency-Key": str(number)})
        api.comment(number, "Kept words")
    api.delete(f"{ISSUES}/1")
    acme.browser().post(acme.url("projects/WEB/files/"), {"file": SimpleUploadedFile("a", PNG)})
    today = timezone.now()

    def left_after(days):
        with monkeypatch.context() as patch, acme.enter():
            patch.setattr(timezone, "now", lambda: today + timedelta(days=days))
            tidy()
            kinds = (Comment, Attachment, IdempotencyRecord)
            return [kind.objects.filter(project="WEB").count() for kind in kinds]

    assert left_after(0) == [2, 1, 2]
    assert left_after(29) == [2, 1, 0]
    assert left_after(31) == [1, 0, 0]
    api.post(f"{ISSUES}/1/restore", expect=404)
    assert api.numbers("q=kept") == [2]


def test_the_samples_fill_every_column_of_the_board(acme):
    with acme.enter():
        add_samples(members())
    board = acme.browser().get(acme.url("projects/WEB/board/"))
    assert all(count for _, _, count in board.context["columns"])
