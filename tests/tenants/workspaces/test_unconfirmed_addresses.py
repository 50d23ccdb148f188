"""With open sign-up, anyone can type any address. That alone opens no workspace."""

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.test import Client

from tenants import Role, Tenant, create_tenant
from tenants.workspaces.invitations import invite, link_to
from tests.support.commands import tenant_command

pytestmark = pytest.mark.django_db
BOSS = "boss@example.com"


def signed_in(user):
    browser = Client()
    browser.force_login(user)
    return browser


def sign_up(name, email=BOSS, password="secret"):
    return signed_in(User.objects.create_user(name, email, password))


def create(slug="made"):
    return tenant_command("create", slug, "--owner", BOSS)


def status(browser, slug="made"):
    return browser.get(f"/w/{slug}/").status_code


@pytest.mark.parametrize("password", ["secret", None], ids=["password", "single sign-on"])
def test_the_mailed_link_takes_a_workspace_past_a_stranger(mailoutbox, password):
    stranger = sign_up("stranger", "Boss@example.com", password)
    printed, link = create(), mailoutbox[0].body.split()[-1]
    assert (status(stranger), mailoutbox[0].to, link in printed) == (403, [BOSS], True)
    owner = sign_up("boss")
    owner.post(link)
    stranger.post(link)
    create("second")
    for slug in ("made", "second"):
        assert (status(owner, slug), status(stranger, slug)) == (200, 404)


def test_an_operator_can_vouch_for_the_true_owner():
    stranger, owner, _ = sign_up("stranger"), sign_up("boss"), sign_up("other", "o@example.com")
    assert "tenant confirm made --user" in create()
    for name, reason in {"nobody": "No account", "other": "address is not"}.items():
        with pytest.raises(CommandError, match=reason):
            tenant_command("confirm", "made", "--user", name)
    tenant_command("confirm", "made", "--user", "boss")
    assert (status(owner), status(stranger)) == (200, 404)
    assert not Tenant.objects.get().invitations.exists()


def test_changing_a_confirmed_address_confirms_no_other(acme, mailoutbox):
    stranger = acme.browser()
    User.objects.update(email=BOSS)
    create()
    assert status(stranger) == 403
    User.objects.update(email="elsewhere@example.com")
    tenant_command("suspend", "made")
    assert mailoutbox[-1].to == [BOSS]


def test_a_restored_workspace_waits_for_proof_too(acme, tmp_path):
    stranger = sign_up("stranger")
    tenant_command("export", "acme", tmp_path / "acme.tar.gz")
    printed = tenant_command("restore", tmp_path / "acme.tar.gz", "--as", "made", "--owner", BOSS)
    assert (status(stranger), "tenant confirm made" in printed) == (403, True)


def test_a_username_is_no_claim_to_an_address():
    sign_up(BOSS, "stranger@example.com")
    with pytest.raises(CommandError, match="Rename it"):
        create()


def test_an_invitees_address_is_nothing_without_the_link(acme):
    stranger = sign_up("stranger")
    with acme.enter():
        [invitation] = invite([BOSS], Role.MEMBER, by=acme.membership())
    assert invitation.nonce not in stranger.get("/workspaces/").text
    assert status(stranger, "acme") == 404
    invitee = sign_up("boss")
    invitee.post(link_to(invitation))
    assert status(invitee, "acme") == 200
    # Whoever invites can copy the link, so accepting it confirms nothing elsewhere.
    assert "stays shut" in create()


def test_owners_whom_the_operator_made_or_named_get_in_at_once():
    create()
    latecomer, made = sign_up("latecomer"), User.objects.get(username=BOSS)
    made.set_password("secret")
    made.save()
    create("second")
    assert (status(signed_in(made), "second"), status(latecomer, "second")) == (200, 404)

    you = User.objects.create_superuser("you", "you@example.com", "secret")
    tenant_command("create", "team", "--owner", you.email)
    assert status(signed_in(you), "team") == 200

    create_tenant("named", owner=User.objects.get(username="latecomer"))
    assert status(latecomer, "named") == 200
