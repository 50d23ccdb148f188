"""Suspension, and deletion from the request to the last row."""

from datetime import timedelta

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.management import CommandError

from storage_backends import Unavailable
from storage_backends.errors import PlacementGone
from storage_backends.slots import STATE_KEY
from storage_backends.store import current_store
from tenants import Refused, Role, Tenant
from tenants.lifecycle import erasure
from tenants.lifecycle.erasure import cancel_deletion, schedule_deletion
from tenants.lifecycle.exports import request_export
from tenants.models import Placement, Route
from tenants.moves.actions import start_move
from tests.storage_backends.cards import Tally
from tests.support.commands import tenant_command
from tests.tenants.lifecycle.helpers import content, fill, pass_time, stored_in, sweep

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_suspended_workspace_is_closed_until_resumed_and_keeps_its_term(acme, neighbour):
    member, api, term = (
        acme.browser(Role.MEMBER),
        acme.api(),
        Route.objects.get(pk=acme.tenant).term,
    )
    tenant_command("suspend", "acme", "--reason", "Unpaid <invoice>")
    page = member.get(acme.url())
    assert (page.status_code, "Unpaid &lt;invoice&gt;" in page.text) == (403, True)
    assert api.get(acme.url("api/v1/books")).status_code == 403
    assert acme.browser().get(acme.url("settings/export/")).status_code == 200
    assert neighbour.browser().get(neighbour.url()).status_code < 400
    with pytest.raises(CommandError, match="already suspended"):
        tenant_command("suspend", "acme")
    tenant_command("resume", "acme")
    assert member.get(acme.url()).status_code < 400
    assert Route.objects.get(pk=acme.tenant).term == term


def test_deletion_needs_the_typed_address_and_can_be_cancelled(acme, worker, mailoutbox):
    fill(acme)
    before, owner, url = content("acme"), acme.browser(), acme.url("settings/delete/")
    assert acme.browser(Role.ADMIN).post(url, {"confirmation": "acme"}).status_code == 403
    assert acme.url("settings/export/") in owner.get(url).text
    assert "not this workspace" in owner.post(url, {"confirmation": "yes"}).text
    assert owner.get(acme.url()).status_code < 400

    assert "Cancel the deletion" in owner.post(url, {"confirmation": "acme"}, follow=True).text
    assert owner.get(acme.url()).status_code == 403
    assert "will be deleted" in mailoutbox[-1].body
    with pytest.raises(Refused, match="due to be deleted"):
        start_move(acme.tenant, "gold")
    pass_time(days=6)
    sweep(worker)
    owner.post(acme.url("settings/delete/cancel/"))
    pass_time(days=2)
    sweep(worker)
    assert owner.get(acme.url()).status_code < 400
    assert content("acme") == before


def test_nothing_remains_in_any_placement_or_the_catalog(profile, acme, neighbour, worker):
    fill(acme, count=2)
    fill(neighbour, "theirs", count=2)
    theirs = content("acme-two")
    request_export(acme.tenant)
    worker.run()
    start_move(acme.tenant, "bronze")
    worker.run()
    start_move(acme.tenant, "silver")
    shared, *dedicated = acme.tenant.placements.order_by("created")
    assert any(name.startswith("export-") for name in stored_in(shared)[1])

    tenant_command("delete", "acme", "--confirm", "acme")
    pass_time(days=8)
    sweep(worker)
    assert stored_in(shared) == ({STATE_KEY}, [])
    for placement in dedicated:
        with pytest.raises(PlacementGone):
            stored_in(placement)
    tombstone = Tenant.objects.get(pk=acme.tenant.pk)
    assert (tombstone.name, tombstone.memberships.count()) == ("", 0)
    with pytest.raises(Refused, match="no deletion that can be cancelled"):
        cancel_deletion(tombstone)

    pass_time(hours=2)
    sweep(worker)
    for model in apps.get_app_config("tenants").get_models():
        assert str(acme.tenant.pk) not in str(list(model.objects.values()))
    assert not Placement.objects.filter(pk=shared.pk).exists()
    assert content("acme-two") == theirs


def test_no_byte_of_a_deleted_workspace_is_left_in_the_data_directory(acme, neighbour, tmp_path):
    def files_with_it():
        paths = (path for path in tmp_path.rglob("*") if path.is_file())
        return [path.name for path in paths if b"confidential" in path.read_bytes()]

    fill(acme, "confidential")
    assert files_with_it()
    assert tenant_command("delete", "acme", "--confirm", "acme", "--now") == "Deleted acme.\n"
    assert files_with_it() == []
    tenant_command("create", "acme", "--owner", "new@example.com")
    assert content("acme") == ([], [])


@pytest.mark.parametrize("profile", ["tables"], indirect=True)
def test_a_request_that_outlives_the_deletion_leaves_nothing(profile, acme, worker):
    placement = acme.tenant.placements.get()
    with acme.enter():
        tenant_command("delete", "acme", "--confirm", "acme", "--now")
        current_store().route.source.files.save("late", ContentFile(b"late"))
        with pytest.raises(Unavailable):
            Tally(deck="A").save()
    assert stored_in(placement) == ({STATE_KEY}, ["late"])
    pass_time(hours=2)
    sweep(worker)
    assert stored_in(placement) == ({STATE_KEY}, [])


def test_a_deletion_goes_on_after_its_tasks_are_lost(acme, worker, monkeypatch):
    monkeypatch.setattr(erasure, "STEP", 0)
    fill(acme, count=300)
    placement = acme.tenant.placements.get()
    schedule_deletion(acme.tenant, wait=timedelta(0))
    worker.run_one()
    worker.queue.clear()
    acme.tenant.jobs.all().delete()
    assert len(stored_in(placement)[0]) > 1
    sweep(worker)
    assert stored_in(placement) == ({STATE_KEY}, [])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["delete", "acme", "--confirm", "acme-two"], "say --confirm acme"),
        (["delete", "acme", "--cancel"], "no deletion"),
        (["resume", "acme"], "not suspended"),
        (["suspend", "acme", "--reason", "x" * 201], "200 characters"),
    ],
)
def test_a_command_that_cannot_be_done_says_why(acme, arguments, reason):
    with pytest.raises(CommandError, match=reason):
        tenant_command(*arguments)
