"""What the settings pages and their mail say has happened."""

from datetime import timedelta

import pytest

from tenants import Role, Tenant
from tenants.accounts import update_profile
from tenants.lifecycle.erasure import schedule_deletion
from tenants.models import Route
from tenants.moves.actions import start_move
from tenants.workspaces.accounts import Accounts
from tests.support.forms import Page


def invite(acme, emails, role=Role.MEMBER, by=Role.OWNER):
    data = {"emails": emails, "role": role.value}
    return acme.browser(by).post(acme.url("settings/members/"), data, follow=True).text


def manage(acme, role, action="", **data):
    url = acme.url(f"settings/members/{acme.membership(role).pk}/{action}")
    return acme.browser().post(url, data, follow=True).text


def invited(acme):
    return sorted(acme.tenant.invitations.values_list("email", flat=True))


def test_a_stale_general_page_changes_only_what_was_edited(acme, monkeypatch):
    monkeypatch.setattr(Accounts, "second_factor_url", "/two-factor/")
    update_profile(acme.membership().user, has_second_factor=True)
    owner = acme.browser()
    stale = Page(owner, acme.url("settings/")).form()
    stale.send(owner, second_factor="on")
    required = Page(owner, acme.url("settings/")).form()
    stale.send(owner, name="Renamed")
    assert Tenant.objects.values_list("name", "requires_second_factor").get() == ("Renamed", True)
    required.send(owner, second_factor=None)
    assert Tenant.objects.values_list("name", "requires_second_factor").get() == ("Renamed", False)


def test_a_refused_address_does_not_stop_the_other_invitations(acme, smtp):
    smtp.refuse["bob@example.com"] = "550 No such user"
    page = invite(acme, "ann@example.com bob@example.com cy@example.com")
    assert smtp.recipients == ["ann@example.com", "cy@example.com"]
    assert "Sent 2 invitations" in page
    assert "could not be sent to bob@example.com." in page


@pytest.mark.parametrize(
    "text",
    [
        '"ann@example.com", bob@example.com',
        '"ann@example.com, bob@example.com"',
        "'ann@example.com'; “bob@example.com”",
        '"Ann","ann@example.com"\n"Bob","bob@example.com"',
        '"old@example.com" <ann@example.com>, "Smith, Bob" <bob@example.com>',
    ],
)
def test_a_quoted_address_is_invited(acme, text):
    invite(acme, text)
    assert invited(acme) == ["ann@example.com", "bob@example.com"]


def test_open_invitations_are_counted_alike_on_every_page(acme):
    acme.membership(Role.ADMIN), acme.membership(Role.MEMBER)
    page = invite(acme, " ".join(f"guest{n}@example.com" for n in range(7)))
    assert "3 members and 7 open invitations, of the 10" in page
    assert "has 10, including 7 open invitations" in invite(acme, "more@example.com")
    usage = acme.browser().get(acme.url("settings/usage/")).text
    assert "10 of its 10 members, including 7 open invitations" in usage


def test_only_a_move_is_called_a_move(acme, neighbour):
    def page():
        return acme.browser().get(acme.url("settings/")).text

    route = Route.objects.filter(tenant=acme.tenant)
    # As an export does, to have changes journalled.
    route.update(target=route.get().source)
    assert "is moving" not in page()
    route.update(target=None)
    route.update(target=start_move(acme.tenant, "bronze").target)
    assert "moving to its new plan" in page()


def test_an_admin_can_watch_a_plan_change_but_not_cancel_it(acme):
    move = start_move(acme.tenant, "bronze")
    admin, progress = acme.browser(Role.ADMIN), acme.url(f"settings/plan/moves/{move.pk}/")
    for url in (acme.url("settings/plan/"), progress):
        assert "Cancel the move" not in admin.get(url).text
        assert "Cancel the move" in acme.browser().get(url).text
    assert admin.post(f"{progress}cancel/").status_code == 403


def test_pages_and_invitations_use_todays_name_and_address(acme, smtp):
    owner, row = acme.browser(), acme.membership()
    row.user.username = "ann"
    row.user.email, row.user.first_name = "new@example.com", "Ann"
    row.user.save()
    members = acme.url("settings/members/")
    owner.post(acme.url("settings/tokens/"), {"name": "Any", "access": "read", "days": 7})
    owner.post(members, {"emails": "guest@example.com new@example.com", "role": Role.MEMBER.value})
    assert invited(acme) == ["guest@example.com"]
    [mail] = smtp.to("guest@example.com")
    assert "Ann (new@example.com)" in mail
    link = next(link for link in Page(owner, members).links if "/invitations/" in link)
    for url in (members, f"{members}{row.pk}/", acme.url("settings/tokens/"), link):
        page = owner.get(url).text
        assert ("new@example.com" in page, row.email in page) == (True, False), url


def test_a_transfer_is_logged_mailed_and_says_which_invitations_it_ended(acme, smtp):
    invite(acme, "heir@example.com", Role.OWNER)
    invite(acme, "guest@example.com")
    assert "are revoked: heir@example.com." in manage(acme, Role.MEMBER, "transfer/")
    assert invited(acme) == ["guest@example.com"]
    log = acme.browser().get(acme.url("settings/audit/")).text
    assert "Transferred ownership to member@acme.example" in log
    assert "Revoked the invitation of heir@example.com" in log
    [mail] = smtp.to("member@acme.example")
    assert "made you an owner" in mail


def test_a_demotion_says_which_invitations_it_ended(acme):
    invite(acme, "guest@example.com", by=Role.ADMIN)
    url = acme.url(f"settings/members/{acme.membership(Role.ADMIN).pk}/")
    page = acme.browser().post(url, {"role": Role.VIEWER.value}, follow=True).text
    assert "are revoked: guest@example.com." in page


def test_a_promoted_owner_and_a_removed_member_are_told(acme, smtp):
    url = acme.url(f"settings/members/{acme.membership(Role.ADMIN).pk}/")
    acme.browser().post(url, {"role": Role.OWNER.value})
    manage(acme, Role.MEMBER, "remove/")
    acme.browser(Role.VIEWER).post(acme.url("settings/leave/"))
    assert smtp.recipients == ["admin@acme.example", "member@acme.example"]
    assert "removed you" in smtp.to("member@acme.example")[0]


def test_every_member_hears_of_a_deletion_and_of_its_cancelling(acme, smtp, worker):
    acme.membership(Role.MEMBER), acme.membership(Role.VIEWER)
    smtp.refuse["member@acme.example"] = "550 No such user"
    acme.browser().post(acme.url("settings/delete/"), {"confirmation": "acme"})
    worker.run()
    acme.browser().post(acme.url("settings/delete/cancel/"))
    worker.run()
    doomed, kept = smtp.to("viewer@acme.example")
    assert ("will be deleted" in doomed, "will be kept" in kept) == (True, True)


def test_members_hear_of_a_deletion_that_does_not_wait(acme, smtp):
    acme.membership(Role.MEMBER)
    schedule_deletion(acme.tenant, wait=timedelta(0))
    assert smtp.recipients == ["owner@acme.example", "member@acme.example"]


def test_a_member_who_is_kept_out_can_leave_but_its_last_owner_cannot(acme, neighbour):
    Tenant.objects.update(requires_second_factor=True)
    member, url = acme.browser(Role.MEMBER), "/workspaces/acme/leave/"
    assert url in Page(member, acme.url("settings/")).links
    assert Page(member, url).form().send(member).url == "/workspaces/"
    assert "needs an owner" in acme.browser().post(url).text
    assert neighbour.browser().post(url).status_code == 404
    assert [row.email for row in acme.tenant.memberships.all()] == ["owner@acme.example"]
