"""Find every form by following links, and send each twice."""

from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.handlers.base import BaseHandler
from django.test import Client

from saas.accounts.models import User
from saas.accounts.receivers import confirm_address
from saas.tracker.samples import add_samples
from tenants import Member, Role, Tenant
from tenants.tokens import create_token
from tenants.workspaces.invitations import invite
from tests.saas.accounts.people import PASSWORD, confirmed_browser
from tests.saas.test_permission_matrix import ROUTES, operator, routes_of
from tests.support.forms import Page, twin_of

pytestmark = pytest.mark.django_db

TYPED = {
    **dict.fromkeys(["name", "title", "body", "purpose"], "Typed"),
    **dict.fromkeys(["email", "emails"], "typed@example.com"),
    "key": "NEW",
}


@pytest.fixture
def views_run(monkeypatch):
    run, wrap = [], BaseHandler.make_view_atomic
    monkeypatch.setattr(
        BaseHandler, "make_view_atomic", lambda self, view: run.append(view) or wrap(self, view)
    )
    return run


def kind_of(url):
    parts = urlsplit(url).path.split("/")
    return "/".join(
        "*" if any(map(str.isdigit, part)) or part.isupper() else part for part in parts
    )


def forms_under(client, root, *starts):
    """Return one form of each kind, with those that take something away last."""
    pending, seen, found = list(starts), set(), {}
    while pending:
        url = pending.pop(0).partition("#")[0]
        if url.startswith(root) and kind_of(url) not in seen:
            seen.add(kind_of(url))
            page = Page(client, url)
            pending += page.links
            found = {kind_of(form.action): form for form in page.forms} | found
    last = ("delete/", "remove/", "revoke/", "transfer/", "leave/", "logout/")
    return sorted(
        found.values(),
        key=lambda form: (
            sum(rank for rank, end in enumerate(last, 1) if form.action.endswith(end)),
            -len(form.action),
        ),
    )


def send_twice(client, forms, views_run, **typed):
    """Return the kinds of form that succeeded, having checked that each did so once."""
    succeeded = set()
    for form in forms:
        values = {
            name: (TYPED | typed).get(name, "") for name, was in form.fields.items() if not was
        }
        second_click = twin_of(client)
        first = form.send(client, **values)
        is_done = first.status_code == 302 or "Copy your token" in first.text
        if is_done and "alert-error" not in client.get("/workspaces/", follow=True).text:
            views_run.clear()
            second = form.send(second_click, **values)
            assert views_run == [], form.action
            assert (second.get("Location"), second.text) == (first.get("Location"), first.text)
            succeeded.add(kind_of(form.action))
    return succeeded


@pytest.fixture
def press_twice(acme, views_run):
    """Send a page's form twice, as the owner, and return where both requests led."""
    browser = twin_of(acme.browser())

    def press(page, ending=None, file=None, **typed):
        form, responses = Page(browser, page).form(ending), []
        for client in (browser, twin_of(browser)):
            views_run.clear()
            upload = {"file": SimpleUploadedFile("issues.csv", file)} if file else {}
            responses.append(client.post(form.action, form.fields | typed | upload))
        assert views_run == [], form.action
        assert responses[0].url == responses[1].url
        assert browser.get(responses[1].url).status_code == 200
        return responses[1].url

    return press


def test_every_route_but_the_api_takes_its_forms_through_the_csrf_token():
    exempt = [
        route.name
        for route in (*ROUTES, *routes_of("saas.urls"))
        if getattr(route.view, "csrf_exempt", False) and not route.is_api
    ]
    assert [name for name in exempt if "/oidc/" not in name] == []


def test_each_form_of_a_workspace_takes_effect_once(make_workspace, views_run):
    acme = make_workspace("acme", unlimited=True)
    owner = acme.membership()
    create_token(owner, "Old")
    with acme.enter():
        add_samples([Member.of(owner), Member.of(acme.membership(Role.MEMBER))])
        invite(["guest@example.com"], Role.MEMBER, by=owner)
    browser = twin_of(acme.browser())
    member = acme.url(f"settings/members/{acme.membership(Role.MEMBER).pk}/")
    forms = forms_under(browser, acme.url(), member, acme.url(), acme.url("settings/"))
    done = send_twice(browser, [f for f in forms if "logout" not in f.action], views_run)
    assert {kind.removeprefix(acme.url()) for kind in done} >= {
        *("projects/new/", "projects/*/new/", "projects/*/settings/"),
        *("projects/*/issues/*/comments/", "projects/*/issues/*/delete/"),
        *("settings/", "settings/members/", "settings/members/*/", "settings/members/*/remove/"),
        *("settings/invitations/*/resend/", "settings/invitations/*/revoke/"),
        *("settings/tokens/", "settings/tokens/*/revoke/", "settings/export/"),
    }


def test_importing_attaching_restoring_and_undoing_take_effect_once(acme, worker, press_twice):
    web = press_twice(acme.url("projects/new/"), name="Web", key="WEB")
    file = b"Title\nOne\nTwo\n"
    press_twice(press_twice(f"{web}imports/", file=file), "discard/")
    run = press_twice(press_twice(f"{web}imports/", file=file), start="")
    worker.run()
    press_twice(f"{web}issues/1/", "attach/", file=file)
    press_twice(f"{web}issues/1/", "delete/")
    press_twice(f"{web}deleted/", "restore/")
    press_twice(run, "undo/")
    worker.run()
    api, issues = acme.api(), acme.url("api/v1/projects/WEB/issues")
    assert [issue["title"] for issue in api.get(issues).json()["items"]] == ["One"]
    assert len(api.get(f"{issues}/1/attachments").json()["items"]) == 1


def test_each_form_of_a_domain_takes_effect_once(acme, configure, monkeypatch, press_twice):
    configure(RESOLVERS=["path", "domain"])
    monkeypatch.setattr("tenants.workspaces.domains._is_proved", lambda claim: True)
    page = acme.url("settings/domain/")
    press_twice(page, name="issues.acme.example")
    press_twice(page, "verify/")
    assert Tenant.objects.get(pk=acme.tenant.pk).domain == "issues.acme.example"
    press_twice(page, "remove/")
    assert Tenant.objects.get(pk=acme.tenant.pk).domain == ""


def test_each_form_of_an_account_takes_effect_once(acme, views_run):
    confirm_address(acme.membership().user)
    browser = twin_of(confirmed_browser(acme))
    starts = ["/accounts/profile/", "/preferences/", "/workspaces/new/", "/accounts/logout/"]
    forms = forms_under(browser, ("/accounts/", *starts), *starts)
    passwords = dict.fromkeys(["oldpassword", "password1", "password2"], PASSWORD)
    done = send_twice(browser, forms, views_run, **passwords)
    assert done >= {*starts, "/accounts/email/", "/accounts/password/change/"}


def test_each_form_of_the_console_takes_effect_once(acme, views_run):
    browser = twin_of(operator(["view_console", "move_tenant", "suspend_tenant"]))
    move = Page(browser, f"/console/tenants/tenant/{acme.tenant.pk}/move/").form()
    assert [move.send(browser, tier="bronze").status_code for _ in range(2)] == [302, 302]
    assert acme.tenant.moves.count() == 1
    forms = forms_under(browser, "/console/", "/console/")
    done = send_twice(browser, forms, views_run)
    assert "/console/tenants/tenant/*/suspend/" in done


def test_signing_up_twice_makes_one_account_and_signs_in_only_that_browser(mailoutbox):
    browser = Client(enforce_csrf_checks=True)
    form = Page(browser, "/accounts/signup/").form()
    form.fields |= {"email": "new@example.com", "password1": PASSWORD, "workspace": "Team"}
    # A double click abandons the first response, and its cookies with it.
    second_click, stranger = twin_of(browser), Client(enforce_csrf_checks=True)
    for each in (browser, second_click, browser):
        assert form.send(each).url == "/w/team/"
        assert each.get("/w/team/settings/").status_code == 200
    assert (User.objects.count(), Tenant.objects.count(), len(mailoutbox)) == (1, 1, 1)
    form.send(stranger)
    assert stranger.get("/w/team/settings/").status_code == 302
