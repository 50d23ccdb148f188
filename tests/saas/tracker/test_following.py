"""Who is mailed about an issue, and what people are called."""

import re

import pytest
from django.utils import timezone

from saas.accounts.models import User
from tenants import Role
from tenants.background.tasks import resend_lost_jobs
from tenants.models import Job, Membership
from tests.saas.tracker.clients import ISSUES, Api

ONE = f"{ISSUES}/1"
OWNER, ADMIN, MEMBER, VIEWER = (f"{n}@acme.example" for n in ("owner", "admin", "member", "viewer"))


@pytest.fixture
def mailed(worker, mailoutbox):
    def take():
        worker.run()
        mails = sorted((mail.to[0], mail.subject.split(" ", 1)[1]) for mail in mailoutbox)
        mailoutbox.clear()
        return mails

    return take


def join(acme, email):
    Membership.objects.create(
        tenant=acme.tenant, user=User.objects.create(email=email), email=email, role=Role.MEMBER
    )


def test_reporters_assignees_and_commenters_each_hear_once(acme, api, colleague, mailed):
    admin = Api(acme, Role.ADMIN)
    api.create("A", assignee=MEMBER)
    mailed()
    admin.comment(1, "Look, @member")
    assert mailed() == [(MEMBER, "mentioned you in WEB-1: A"), (OWNER, "commented on WEB-1: A")]
    colleague.patch(ONE, {"status": "in_progress", "priority": "low"})
    assert mailed() == []
    for status, deed in {"done": "closed", "todo": "reopened"}.items():
        colleague.patch(ONE, {"status": status})
        assert mailed() == [(ADMIN, f"{deed} WEB-1: A"), (OWNER, f"{deed} WEB-1: A")]
    assert admin.get(f"{ONE}/following") == {"following": True}


def test_anyone_can_follow_and_stop(acme, api, colleague, mailed):
    viewer = Api(acme, Role.VIEWER)
    api.create("A")
    viewer.call("put", f"{ONE}/following", expect=204)
    api.delete(f"{ONE}/following")
    colleague.comment(1, "News")
    assert mailed() == [(VIEWER, "commented on WEB-1: A")]
    acme.membership(Role.VIEWER).delete()
    colleague.comment(1, "Secrets")
    assert mailed() == []


def test_the_link_in_a_mail_stops_further_mail(acme, api, colleague, worker, mailoutbox, mailed):
    api.create("A")
    colleague.comment(1, "News")
    worker.run()
    browser, [url] = acme.browser(), re.findall(r"/w/\S+/following/", mailoutbox.pop().body)
    assert "You follow WEB-1" in browser.get(url).text
    assert "Stop following" in browser.get(acme.url(f"{ONE}/")).text
    assert "You do not follow" in browser.post(url, {"stop": 1, "next": url}, follow=True).text
    colleague.comment(1, "More")
    assert mailed() == []


def test_closing_an_issue_that_nobody_else_follows_queues_no_mail(api):
    api.create(assignee="me")
    api.patch(ONE, {"status": "done"})
    assert "notify" not in str(list(Job.objects.values()))


def test_mail_fails_for_one_follower_at_a_time(acme, api, colleague, worker, smtp):
    api.create()
    for role in (Role.ADMIN, Role.VIEWER):
        Api(acme, role).call("put", f"{ONE}/following", expect=204)
    smtp.refuse.update({ADMIN: "550 No such user", OWNER: "452 Later"})
    colleague.comment(1, "News")
    while not smtp.to(VIEWER):
        worker.run_one()
    assert smtp.recipients == [VIEWER]
    smtp.refuse.clear()
    Job.objects.update(due=timezone.now(), overdue=timezone.now())
    resend_lost_jobs()
    worker.run()
    assert smtp.recipients == [VIEWER, OWNER]


def test_every_handle_in_the_menu_mails_its_one_person(acme, api, mailed):
    emails = ["sean.o'brien@a.example", "bob@a.example", "bob@b.example", "d'souza+r&d@a.example"]
    for email in emails:
        join(acme, email)
    api.create()
    browser = acme.browser()
    handles = {p["email"]: p["handle"] for p in browser.get(acme.url("people/")).json()["people"]}
    for email in emails:
        for text in ("Ask @{}.", "It is '@{}'s turn'"):
            api.comment(1, text.format(handles[email]))
            assert [to for to, _ in mailed()] == [email]
    page = browser.post(acme.url(f"{ONE}/comments/"), {"body": "@bob"}, follow=True).text
    assert mailed() == []
    assert "Write @bob@a.example or @bob@b.example" in page
    assert "<strong>@sean.o'brien</strong>" in page


def test_people_are_shown_and_found_by_their_present_name_and_address(acme, api, colleague):
    colleague.create(assignee="me")
    colleague.comment(1, "Hello")
    user = acme.membership(Role.MEMBER).user
    user.name, user.email = "New Name", "new@acme.example"
    user.save()
    issue = api.get(ONE)
    assert issue["assignee"] == issue["reporter"] == {"email": user.email, "name": "New Name"}
    assert api.numbers("assignee=new@acme.example") == api.numbers(f"assignee={MEMBER}") == [1]
    assert api.patch(ONE, issue) == issue
    for path in ("projects/WEB/", "projects/WEB/board/", f"{ONE}/"):
        page = acme.browser().get(acme.url(path)).text
        assert "New Name" in page
        assert MEMBER not in page


def test_a_removed_members_issues_can_be_filtered_and_sent_back(acme, api, colleague):
    for assignee in (MEMBER, "me", None):
        api.create(assignee=assignee)
    acme.membership(Role.MEMBER).delete()
    assert api.numbers("assignee=former") == api.numbers(f"assignee={MEMBER.upper()}") == [1]
    page = acme.browser().get(acme.url("projects/WEB/?assignee=former")).text
    assert f"{MEMBER} (not a member)" in page
    assert api.patch(ONE, api.get(ONE) | {"title": "Kept"})["assignee"]["email"] == MEMBER
    api.patch(f"{ISSUES}/2", {"assignee": MEMBER}, expect=422)


def test_waiting_mail_holds_no_address(acme, api, colleague, worker):
    api.create("A", assignee=MEMBER)
    Api(acme, Role.ADMIN).comment(1, "Look, @member")
    assert worker.queue
    while worker.queue:
        assert "@" not in repr(list(Job.objects.values_list("arguments")))
        worker.run_one()
