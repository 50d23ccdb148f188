import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from tenants import Refused, Role, Tenant
from tenants.models import ApiToken
from tenants.workspaces import invitations, submissions
from tenants.workspaces.models import Submission
from tenants.workspaces.pages import site
from tests.support.forms import Page, twin_of


@pytest.fixture
def owner(acme):
    return twin_of(acme.browser())


def secret_in(response):
    return re.search(r"fh_[\w-]+", response.text)[0]


@pytest.mark.django_db(transaction=True)
def test_a_repeat_waits_for_the_first_request_and_shares_its_result(owner, monkeypatch):
    form = Page(owner, "/workspaces/new/").form()
    waiting, create, wait = (
        threading.Event(),
        site.open_workspace,
        submissions.SentForm.first_response,
    )

    def create_once_the_other_waits(*arguments, **options):
        assert waiting.wait(20)
        return create(*arguments, **options)

    def click(browser):
        try:
            return form.send(browser, name="Twice").url
        finally:
            connection.close()

    monkeypatch.setattr(site, "open_workspace", create_once_the_other_waits)
    monkeypatch.setattr(submissions.SentForm, "first_response", lambda f: waiting.set() or wait(f))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(click, [owner, twin_of(owner)])) == ["/w/twice/"] * 2
    assert Tenant.objects.filter(name="Twice").count() == 1


def test_an_invitation_is_mailed_once_and_joined_once(acme, neighbour, owner, smtp):
    form = Page(owner, acme.url("settings/members/")).form()
    second_click, address = twin_of(owner), neighbour.membership().email
    form.send(owner, emails=address)
    again = form.send(second_click, emails=address)
    assert "Sent 1 invitation" in second_click.get(again.url).text
    [mail] = smtp.to(address)
    guest = twin_of(neighbour.browser())
    join = Page(guest, re.search(r"/invitations/\S+", mail)[0]).form()
    assert [join.send(guest).url for _ in range(2)] == [acme.url()] * 2


def test_a_reload_shows_the_same_token_which_the_catalog_cannot_give_away(acme, owner):
    page = Page(owner, acme.url("settings/tokens/"))
    secret = secret_in(page.form().send(owner, name="Deploy key"))
    Page(owner, "/preferences/").form().send(owner)
    assert secret_in(page.form().send(owner, name="Deploy key")) == secret
    assert ApiToken.objects.count() == 1
    stored = str(list(Submission.objects.values()))
    token = page.form().fields["csrfmiddlewaretoken"]
    assert not any(text in stored for text in (secret, "Deploy key", "acme", token))

    elsewhere = page.form().send(twin_of(acme.browser()), name="Deploy key")
    assert (elsewhere.status_code, secret in elsewhere.text) == (302, False)
    assert secret_in(page.form().send(owner, name="Another")) != secret


def test_leaving_twice_ends_outside_the_workspace(acme):
    member = twin_of(acme.browser(Role.MEMBER))
    form = Page(member, acme.url("settings/")).form("leave/")
    assert [form.send(member).url for _ in range(2)] == ["/workspaces/"] * 2


def test_a_form_that_failed_can_be_sent_again_corrected_or_not(acme, owner, monkeypatch, smtp):
    form = Page(owner, acme.url("settings/members/")).form()
    assert "not an email address" in form.send(owner, emails="ann").text
    assert form.send(owner, emails="ann@example.com").status_code == 302

    def refuse(*arguments, **options):
        raise Refused("Not now.")

    resend = Page(owner, acme.url("settings/members/")).form("resend/")
    with monkeypatch.context() as patch:
        patch.setattr(invitations, "invite", refuse)
        assert "Not now." in owner.get(resend.send(owner).url).text
    resend.send(owner)
    assert smtp.recipients == ["ann@example.com"] * 2


def test_a_form_is_meant_again_once_another_has_come_between(acme, owner):
    form = Page(owner, acme.url("settings/")).form()
    for name in ("One", "Two", "One"):
        form.send(owner, name=name)
    assert Tenant.objects.get().name == "One"


def test_a_request_that_died_holds_its_form_back_only_until_its_lease_ends(
    acme, owner, monkeypatch
):
    form = Page(owner, acme.url("settings/tokens/")).form()
    with monkeypatch.context() as patch:
        patch.setattr(submissions.SentForm, "settle", lambda *arguments: None)
        form.send(owner, name="")
    monkeypatch.setattr(submissions, "TIMEOUT", 0)
    assert form.send(owner, name="").status_code == 503
    Submission.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert form.send(owner, name="").status_code == 200
    assert not Submission.objects.exists()


def test_responses_are_deleted_once_they_have_expired(owner):
    Page(owner, "/preferences/").form().send(owner)
    submissions.forget_submissions()
    assert Submission.objects.count() == 1
    Submission.objects.update(expires=timezone.now() - timedelta(seconds=1))
    submissions.forget_submissions()
    assert not Submission.objects.exists()
