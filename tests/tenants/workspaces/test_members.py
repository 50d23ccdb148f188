import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.utils import timezone

from tenants import Role, Tenant
from tenants.models import Membership
from tenants.workspaces.members import change_role
from tenants.workspaces.models import Invitation


def invite(workspace, emails, role=Role.MEMBER, by=Role.OWNER):
    form = {"emails": emails, "role": role}
    return workspace.browser(by).post(workspace.url("settings/members/"), form, follow=True)


def link_in(message):
    return re.search(r"http://testserver(/invitations/\S+)", message.body)[1]


def signed_in_as(email):
    client = Client()
    client.force_login(User.objects.create_user(email, email))
    return client


def manage(workspace, role, action="", by=Role.OWNER, **form):
    url = workspace.url(f"settings/members/{workspace.membership(role).pk}/{action}")
    return workspace.browser(by).post(url, form, follow=True)


@pytest.mark.parametrize(
    "pasted",
    [
        "a@example.com, B@example.com;c@example.com a@example.com",
        "a@example.com\r\nb@example.com\tc@example.com\n",
        '"Last, First" <a@example.com>; The Lead <b@example.com>, <c@example.com>',
        "a@example.com\nThe Lead <b@example.com>\nc@example.com",
    ],
)
def test_addresses_are_read_as_people_paste_them(acme, mailoutbox, pasted):
    assert "Sent 3 invitations." in invite(acme, pasted).text
    assert [message.to for message in mailoutbox] == [[f"{x}@example.com"] for x in "abc"]


def test_one_bad_address_is_named_and_nobody_is_invited(acme):
    page = invite(acme, "a@example.com, not-one").text
    assert "not-one is not an email address" in page
    assert "a@example.com, not-one</textarea>" in page
    assert not Invitation.objects.exists()


def test_an_invitation_works_once_for_its_address_and_workspace(
    acme, neighbour, mailoutbox, monkeypatch
):
    monkeypatch.setattr("tenants.workspaces.accounts.Accounts.signup_url", "/sign-up/")
    invite(acme, "new@example.com", Role.VIEWER)
    link = link_in(mailoutbox[0])
    assert "Create an account" in Client().post(link).text
    assert "for a different address" in neighbour.browser().post(link).text

    guest = signed_in_as("new@example.com")
    assert guest.post(link).url == "/w/acme/"
    assert guest.post(link).status_code == 404
    joined = Membership.objects.get(email="new@example.com")
    assert (joined.tenant, joined.role) == (acme.tenant, Role.VIEWER)


def test_an_account_under_the_address_is_nothing_without_the_link(acme):
    squatter = signed_in_as("new@example.com")
    invite(acme, "new@example.com")
    assert squatter.get(acme.url("settings/")).status_code == 404
    assert "acme" not in squatter.get("/workspaces/").text
    assert squatter.post(f"/invitations/{Invitation.objects.get().nonce}/").status_code == 404


def test_resending_expiry_and_revoking_each_end_a_link(acme, mailoutbox):
    invite(acme, "new@example.com")
    url = acme.url(f"settings/invitations/{Invitation.objects.get().pk}")
    acme.browser().post(f"{url}/resend/")
    assert [Client().get(link_in(each)).status_code for each in mailoutbox] == [404, 200]

    Invitation.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert Client().get(link_in(mailoutbox[1])).status_code == 404
    assert "expired" in acme.browser().get(acme.url("settings/members/")).text

    acme.browser().post(f"{url}/resend/")
    acme.browser().post(f"{url}/revoke/")
    assert Client().get(link_in(mailoutbox[2])).status_code == 404


@pytest.mark.parametrize("setting", ["EMAIL_BACKEND", "MAILERS"])
def test_without_mail_the_link_can_be_copied(acme, settings, setting):
    dummy = "django.core.mail.backends.dummy.EmailBackend"
    if setting == "EMAIL_BACKEND" and hasattr(settings, "MAILERS"):
        pytest.skip("This Django's startproject sets MAILERS, which takes its place.")
    setattr(settings, setting, {"default": {"BACKEND": dummy}} if setting == "MAILERS" else dummy)
    page = invite(acme, "new@example.com").text
    assert "Copy each link" in page
    assert Client().get(re.search(r'data-copy="(.*?)"', page)[1]).status_code == 200


def test_ids_of_another_workspace_are_not_found(acme, neighbour):
    invite(acme, "new@example.com")
    acme.api()
    owner = acme.membership()
    for path in (
        *(f"invitations/{Invitation.objects.get().pk}/{verb}/" for verb in ("resend", "revoke")),
        *(f"members/{owner.pk}/{verb}" for verb in ("", "remove/", "transfer/")),
        f"tokens/{owner.tokens.get().pk}/revoke/",
    ):
        assert neighbour.browser().post(neighbour.url(f"settings/{path}")).status_code == 404


def test_invitations_count_against_the_plan(acme):
    invite(acme, " ".join(f"p{number}@example.com" for number in range(9)))
    assert "The Free plan allows 10 members" in invite(acme, "more@example.com").text
    assert "Sent 1 invitation." in invite(acme, "p1@example.com").text


def test_invitations_are_rate_limited(make_workspace):
    gold = make_workspace("gold", tier="gold")
    emails = " ".join(f"p{number}@example.com" for number in range(50))
    assert ["Too many invitations" in invite(gold, emails).text for _ in range(3)] == [0, 0, 1]


def test_an_admin_has_no_power_over_owners(acme):
    assert invite(acme, "new@example.com", Role.OWNER, by=Role.ADMIN).status_code == 403
    url = acme.url(f"settings/members/{acme.membership(Role.ADMIN).pk}/")
    assert acme.browser(Role.ADMIN).post(url, {"role": Role.OWNER}).status_code == 403
    assert manage(acme, Role.OWNER, by=Role.ADMIN).status_code == 403
    assert manage(acme, Role.OWNER, "remove/", by=Role.ADMIN).status_code == 403

    invite(acme, "new@example.com", Role.OWNER)
    assert "/invitations/" not in acme.browser(Role.ADMIN).get(acme.url("settings/members/")).text
    assert invite(acme, "new@example.com", by=Role.ADMIN).status_code == 403


def test_the_last_owner_can_leave_only_after_a_transfer(acme):
    owner, heir = acme.browser(), acme.membership(Role.MEMBER)
    assert "needs an owner" in owner.post(acme.url("settings/leave/"), follow=True).text
    url = acme.url(f"settings/members/{acme.membership().pk}/")
    assert "needs an owner" in owner.post(url, {"role": Role.ADMIN}).text

    manage(acme, Role.MEMBER, "transfer/")
    assert acme.membership().role == Role.ADMIN
    assert owner.post(acme.url("settings/leave/")).url == "/workspaces/"
    assert list(Membership.objects.values_list("pk", "role")) == [(heir.pk, Role.OWNER)]


def test_two_owners_cannot_demote_each_other(acme):
    change_role(acme.membership(Role.ADMIN), Role.OWNER, by=acme.membership())
    # Both requests have been admitted, and so hold the roles as they were.
    first, second = acme.membership(), acme.membership(Role.ADMIN)
    change_role(acme.membership(Role.ADMIN), Role.MEMBER, by=first)
    with pytest.raises(PermissionDenied):
        change_role(acme.membership(), Role.MEMBER, by=second)


def test_demotion_ends_the_invitations_that_were_sent(acme):
    invite(acme, "new@example.com", by=Role.ADMIN)
    change_role(acme.membership(Role.ADMIN), Role.MEMBER, by=acme.membership())
    assert not Invitation.objects.exists()


def test_removal_ends_access(acme):
    member, books = acme.api(Role.MEMBER), acme.url("api/v1/books")
    assert member.get(books).status_code == 200
    assert "no longer has access" in manage(acme, Role.MEMBER, "remove/").text
    assert member.get(books).status_code == 401


def test_the_audit_log_shows_its_own_workspace_in_the_readers_time_zone(acme, neighbour):
    invite(neighbour, "theirs@example.com")
    invite(acme, "ours@example.com")
    browser = acme.browser()
    browser.post(acme.url("settings/"), {"name": "<b>Acme</b>"})
    browser.post("/preferences/", {"time_zone": "Asia/Kolkata"})
    Tenant.objects.get(slug="acme").audit_events.update(at="2026-03-01T12:00Z")

    page = browser.get(acme.url("settings/audit/")).text
    assert "Invited ours@example.com as Member" in page
    assert "theirs" not in page
    assert "<b>" not in page
    assert "1 Mar 2026, 17:30" in page
    assert "Invited" not in browser.get(acme.url("settings/audit/?topic=workspace")).text
    assert timezone.get_current_timezone_name() == "UTC"
