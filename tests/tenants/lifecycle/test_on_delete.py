"""Deleting a workspace, or anything in the catalog, obeys the project's `on_delete`."""

import pytest
from django.core.management import CommandError
from shelf.documents import Book

from tenants import Role, Tenant
from tenants.lifecycle.tasks import start_due_work
from tenants.models import ApiToken
from tenants.workspaces.invitations import invite
from tests.support.commands import tenant_command
from tests.support.shelf.ledger.models import Invoice, Organisation, Remark, archive
from tests.tenants.lifecycle.helpers import pass_time

pytestmark = pytest.mark.django_db(transaction=True)

BLOCKERS = {
    "protect": lambda acme: acme.tenant,
    "restrict": lambda acme: acme.tenant,
    "do_nothing": lambda acme: acme.tenant,
    "organisation": lambda acme: Organisation.objects.create(tenant=acme.tenant),
    "member": lambda acme: acme.membership(),
    "signatory": lambda acme: acme.membership(),
    "placement": lambda acme: acme.tenant.placements.get(),
}


def delete(*options):
    return tenant_command("delete", "acme", "--confirm", "acme", *options)


def come_due(worker):
    pass_time(days=8)
    start_due_work()
    worker.run()


@pytest.mark.parametrize("field", BLOCKERS)
def test_a_blocker_is_named_before_anything_is_closed(acme, field):
    Invoice.objects.create(**{field: BLOCKERS[field](acme)})
    owner, url = acme.browser(), acme.url("settings/delete/")
    for page in (owner.get(url), owner.post(url, {"confirmation": "acme"})):
        assert "still needed by 1 invoice." in page.text
    for options in ([], ["--now"]):
        with pytest.raises(CommandError, match="1 invoice"):
            delete(*options)
    assert "1 invoice" in tenant_command("show", "acme")
    assert owner.get(acme.url()).status_code == 200


def test_blockers_of_every_kind_are_counted_together(acme):
    for field, target in BLOCKERS.items():
        Invoice.objects.create(**{field: target(acme)})
    with pytest.raises(CommandError, match=f"{len(BLOCKERS)} invoices"):
        delete()


def test_a_blocker_that_comes_during_the_wait_loses_nothing(profile, acme, worker, mailoutbox):
    acme.browser().post(acme.url(), {"title": "Emma"})
    delete()
    invoice = Invoice.objects.create(member=acme.membership())
    come_due(worker)
    come_due(worker)
    with acme.enter():
        assert [book.title for book in Book.objects] == ["Emma"]
    assert "deletion blocked" in tenant_command("list")
    assert "1 invoice" in acme.browser().get(acme.url("settings/delete/")).text
    assert len([mail for mail in mailoutbox if "1 invoice" in mail.body]) == 1
    with pytest.raises(CommandError, match="1 invoice"):
        delete("--now")

    invoice.delete()
    come_due(worker)
    come_due(worker)
    assert not Tenant.objects.exists()


def test_rows_that_do_not_block_are_kept_or_deleted_as_declared(acme, neighbour, worker):
    tenant, theirs = acme.tenant, neighbour.tenant
    organisation = Organisation.objects.create(tenant=tenant)
    organisation.remarks.create()
    Invoice.objects.create(cascade=tenant, restrict=tenant, signatory=acme.membership())
    kept = Invoice.objects.create(
        set_null=tenant,
        set_default=tenant,
        unconstrained=tenant,
        archived=organisation,
        protect=theirs,
    )
    kept.shared_with.set([tenant, theirs])
    delete("--now")
    for _ in ("closed", "forgotten"):
        left = Invoice.objects.values_list("set_null", "set_default", "unconstrained", "archived")
        assert list(left) == [(None, None, tenant.pk, archive())]
        assert list(kept.shared_with.all()) == [theirs]
        assert (Organisation.objects.count(), Remark.objects.count()) == (1, 0)
        come_due(worker)
    assert list(Tenant.objects.all()) == [theirs]


def test_a_needed_member_token_or_invitation_is_refused_with_the_reason(acme):
    member, owner = acme.membership(Role.MEMBER), acme.browser()
    acme.api()
    with acme.enter():
        [invitation] = invite(["new@example.com"], Role.MEMBER, by=acme.membership())
    token = ApiToken.objects.get()
    Invoice.objects.create(member=member, token=token, invitation=invitation)
    for browser, path in [
        (owner, f"members/{member.pk}/remove/"),
        (acme.browser(Role.MEMBER), "leave/"),
        (owner, f"tokens/{token.pk}/revoke/"),
        (owner, f"invitations/{invitation.pk}/revoke/"),
    ]:
        page = browser.post(acme.url(f"settings/{path}"), follow=True)
        assert "still needed by 1 invoice" in page.text, path
    assert not acme.tenant.audit_events.filter(action__regex="removed|left|revoked").exists()
