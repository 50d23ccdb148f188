"""A catalog that is restored or lost: nothing is destroyed, and `tenant reconcile` mends it."""

import io
import json
import shutil
from dataclasses import replace

import pytest
from django.core.management import CommandError
from django.utils import timezone

from storage_backends import Unavailable, arbiter
from storage_backends.arbiter import StaleRoute
from storage_backends.contract import Write
from storage_backends.moves import mover
from storage_backends.slots import SLOTS, STATE_KEY
from storage_backends.sqlite import drop_database
from tenants import Refused, Tenant, enter
from tenants.indexes import declared_indexes
from tenants.lifecycle import erasure, restores
from tenants.lifecycle.creation import prepare_tenant, register_tenant
from tenants.lifecycle.deeds import record_new_placements
from tenants.lifecycle.exports import export_to
from tenants.lifecycle.reconciliation import reconcile
from tenants.models import Job, Move, Placement, Pool, Route
from tenants.moves import tasks
from tenants.moves.actions import cancel_move, start_move
from tenants.moves.cleanup import purge_retired_placements
from tenants.provisioning import connect
from tenants.provisioning.doctor import examine
from tenants.provisioning.roster import strike_off
from tenants.routes import CatalogRoutes
from tenants.workspaces.general import rename
from tests.storage_backends.cards import Card
from tests.support.commands import tenant_command
from tests.tenants.lifecycle.helpers import content, fill, pass_time, sweep
from tests.tenants.lifecycle.restoring import back_up, needing_a_person, put_back

pytestmark = pytest.mark.django_db(transaction=True)


def save_card(slug, number):
    with enter(Tenant.objects.get(slug=slug)):
        Card(deck="B", number=number).save()
    return content(slug)


def leave_running(worker):
    """Give the workers a month, in which nobody reconciles anything."""
    for _ in range(3):
        pass_time(days=10)
        Placement.objects.filter(state="retired").update(purge_after=timezone.now())
        purge_retired_placements()
        sweep(worker)


def step_to(move, phase):
    while move.phase != phase:
        tasks._step(move)
        move.refresh_from_db()


def faults():
    return [each.fault for each in examine(0) if each.fault and "catalog's" in each.subject]


@pytest.mark.parametrize("moment", ["prepare_tenant", "_open"])
@pytest.mark.parametrize("reconciled", [False, True])
def test_a_restore_that_has_since_finished_is_not_abandoned(
    acme, worker, monkeypatch, moment, reconciled
):
    fill(acme)
    archive, backups, real = io.BytesIO(), [], getattr(restores, moment)
    export_to(acme.tenant, archive)
    archive.seek(0)
    with monkeypatch.context() as patch:
        patch.setattr(restores, moment, lambda *args: backups.append(back_up()) or real(*args))
        restores.restore_tenant(archive, "copy", owner="new@example.com", tier="bronze")
    kept = save_card("copy", 90)
    put_back(backups[0])
    assert not reconciled or needing_a_person() == []
    leave_running(worker)
    assert content("copy") == kept
    assert Tenant.objects.get(slug="copy").status == "active"


@pytest.mark.parametrize("since", ["cancelled", "moved", "asked again"])
def test_a_deletion_that_has_since_been_cancelled_erases_nothing(acme, worker, since):
    erasure.schedule_deletion(acme.tenant)
    pass_time(days=8)
    backup = back_up()
    erasure.cancel_deletion(acme.tenant)
    if since == "moved":
        acme.move("gold")
    kept = save_card("acme", 1)
    if since == "asked again":
        erasure.schedule_deletion(acme.tenant)
    put_back(backup)
    assert since == "asked again" or faults()
    sweep(worker)
    assert acme.tenant.memberships.exists()
    if since == "moved":
        assert "tenant reconcile" in Tenant.objects.get().deletion_problem
        assert needing_a_person() == []
    assert content("acme") == kept
    assert Tenant.objects.get().status == ("to be deleted" if since == "asked again" else "active")


def test_a_deletion_cancelled_during_a_handover_stays_cancelled(acme, worker):
    move = start_move(acme.tenant, "gold")
    erasure.schedule_deletion(acme.tenant)
    step_to(move, Move.Phase.HANDING_OVER)
    tasks._step(move)
    assert arbiter.read(connect(move.target)).deed.delete_after
    erasure.cancel_deletion(acme.tenant)
    assert arbiter.read(connect(move.target)).deed.delete_after is None


@pytest.mark.parametrize("phase", ["provisioning", "verifying"])
def test_a_move_that_has_since_finished_cannot_be_cancelled(acme, worker, phase):
    fill(acme)
    move = start_move(acme.tenant, "gold")
    step_to(move, phase)
    backup = back_up()
    worker.run()
    kept = save_card("acme", 90)
    put_back(backup)
    with pytest.raises(CommandError, match="cannot be cancelled"):
        tenant_command("cancel-move", "acme")
    leave_running(worker)
    assert content("acme") == kept


def test_a_move_that_has_since_been_cancelled_does_not_finish(acme, worker):
    move = start_move(acme.tenant, "gold")
    step_to(move, Move.Phase.HANDING_OVER)
    Route.objects.update(handing_over=False)
    backup = back_up()
    cancel_move(move)
    kept = save_card("acme", 1)
    put_back(backup)
    leave_running(worker)
    assert (content("acme"), Move.objects.get().phase) == (kept, "cancelled")


def test_a_placement_is_not_purged_on_the_catalogs_word(acme, worker):
    move = start_move(acme.tenant, "gold")
    backup = back_up()
    worker.run()
    kept = save_card("acme", 1)
    put_back(backup)
    # As a release that asked no store would have cancelled it.
    Job.objects.all().delete()
    Move.objects.update(ended=move.requested, phase="cancelled")
    Placement.objects.filter(pk=move.target_id).update(state="retired", purge_after=move.requested)
    leave_running(worker)
    assert needing_a_person() == []
    assert content("acme") == kept


@pytest.mark.parametrize("phase", [None, "verifying", "handing_over"])
def test_a_stale_route_serves_no_old_copy_and_spins_no_worker(acme, worker, phase):
    api = acme.api()
    backup = back_up()
    move = start_move(acme.tenant, "bronze")
    if phase:
        step_to(move, phase)
        backup = back_up()
    worker.run()
    acme.move("gold")
    kept = save_card("acme", 1)
    put_back(backup)
    assert api.get(acme.url("api/v1/books")).status_code == 503
    for attempt in (lambda: save_card("acme", 2), lambda: content("acme")):
        with pytest.raises(StaleRoute, match="tenant reconcile"):
            attempt()
    leave_running(worker)
    assert not Move.objects.filter(ended=None).exists()
    with pytest.raises(StaleRoute):
        export_to(acme.tenant, io.BytesIO())
    assert "acme" in faults()[0]

    assert needing_a_person() == []
    assert (content("acme"), faults()) == (kept, [])
    leave_running(worker)
    assert Placement.objects.exclude(state="purged").get().tier == "gold"
    assert len(save_card("acme", 2)[0]) == 2


def test_reconciling_finishes_a_handover_that_the_catalog_never_saw(acme, monkeypatch):
    fill(acme)
    kept, backup = content("acme"), back_up()
    move = start_move(acme.tenant, "gold")
    step_to(move, Move.Phase.HANDING_OVER)
    monkeypatch.setattr(mover, "_handover_order", lambda left, idle: [[3], [7]])
    tasks._step(move)
    put_back(backup)
    assert needing_a_person() == []
    assert (content("acme"), Route.objects.get().source_id) == (kept, move.target_id)


def test_reconciling_fences_every_slot_far_ahead_and_distrusts_the_indexes(acme, worker):
    fill(acme)
    kept, backup = content("acme"), back_up()
    # No store has seen this term, but a writer may hold it.
    Route.objects.update(term=500)
    unseen = CatalogRoutes(acme.tenant.pk).read()
    put_back(backup)
    assert needing_a_person() == []
    route = Route.objects.get()
    assert {state.term for state in arbiter.states_of(unseen.source)} == {route.term}
    assert (route.term > unseen.term, route.indexes, content("acme")) == (True, "", kept)
    sweep(worker)
    assert Route.objects.get().indexes == declared_indexes()


def test_a_lost_catalog_gets_every_workspace_back_closed(acme, neighbour, worker):
    tenant_command("create", "filed", "--owner", "new@example.com", "--tier", "bronze")
    fill(acme)
    fill(neighbour, "theirs")
    neighbour.move("gold")
    rename("Acme & Sons", by=acme.membership())
    worker.run()
    kept = {slug: save_card(slug, 90) for slug in ("acme", "acme-two", "filed")}
    places = set(Placement.objects.values_list("pk", "tier", "pool"))
    put_back({})
    assert "placements that it lacks" in faults()[0]
    assert needing_a_person() == needing_a_person() == sorted(kept)
    assert set(Placement.objects.values_list("pk", "tier", "pool")) == places
    assert (Pool.objects.get(used=2), Tenant.objects.get(slug="acme").name)[1] == "Acme & Sons"
    assert {tenant.status for tenant in Tenant.objects.all()} == {"suspended"}
    assert "tenant adopt" in faults()[0]
    with pytest.raises(CommandError, match="not an email address"):
        tenant_command("adopt", "acme", "--owner", "nobody")
    for slug in kept:
        tenant_command("adopt", slug, "--owner", "new@example.com")
    with pytest.raises(CommandError, match="no members"):
        tenant_command("adopt", "acme", "--owner", "other@example.com")
    assert (needing_a_person(), faults()) == ([], [])
    leave_running(worker)
    assert {tenant.status for tenant in Tenant.objects.all()} == {"active"}
    assert {slug: content(slug) for slug in kept} == kept


def test_a_deletion_that_the_catalog_lacked_waits_in_full_again(acme, worker):
    backup = back_up()
    erasure.schedule_deletion(acme.tenant)
    pass_time(days=8)
    put_back(backup)
    assert needing_a_person() == []
    sweep(worker)
    assert Tenant.objects.get().status == "to be deleted"


@pytest.mark.parametrize("tier", ["free", "gold"])
def test_an_erased_workspace_leaves_no_name_and_gives_up_its_address(worker, tier, tmp_path):
    tenant_command("create", "reused", "--owner", "a@example.com", "--name", "Hush", "--tier", tier)
    backup = back_up()
    tenant_command("delete", "reused", "--confirm", "reused", "--now")
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert (b"Hush" in stored, b"reused" in stored) == (False, False)
    tenant_command("create", "reused", "--owner", "b@example.com")
    kept = save_card("reused", 1)
    put_back(backup)
    if tier == "gold":
        # Its directory has gone, as it would have with a disk that is not mounted.
        assert len(needing_a_person()) == 2
        assert Tenant.objects.get(slug="reused").state == "lost"
        tenant_command("delete", "reused", "--confirm", "reused", "--now")
    assert needing_a_person() == ["reused"]
    leave_running(worker)
    assert (Tenant.objects.get().slug, content("reused")) == ("reused", kept)


def test_storage_that_comes_back_is_found_again(acme, tmp_path):
    acme.move("gold")
    kept = save_card("acme", 1)
    [folder] = tmp_path.rglob(Route.objects.get().source_id)
    # Closes the idle connections, which would follow the file.
    drop_database(tmp_path / "none")
    folder.rename(tmp_path / "away")
    assert needing_a_person() == ["acme"]
    assert acme.browser().get(acme.url()).status_code == 503
    (tmp_path / "away").rename(folder)
    assert (needing_a_person(), content("acme")) == ([], kept)


def test_a_workspace_whose_storage_is_lost_is_pointed_to_its_backup(acme, tmp_path):
    acme.move("gold")
    kept = save_card("acme", 1)
    tenant_command("backup", "acme")
    [folder] = tmp_path.rglob(Route.objects.get().source_id)
    drop_database(tmp_path / "none")
    shutil.rmtree(folder)
    [finding] = reconcile(0)
    assert "`tenant restore-backup acme --as SLUG --members`" in finding.text
    assert "erases its backups" in finding.text
    with pytest.raises(CommandError, match="No store holds"):
        tenant_command("backup", "acme")
    tenant_command("restore-backup", "acme", "--as", "again", "--members")
    assert content("again") == kept


def test_a_second_copy_is_kept_until_a_person_discards_it(worker):
    tenant = register_tenant("late", owner="a@example.com", tier="bronze")
    backup = back_up()
    prepare_tenant(tenant)
    first = start_move(tenant, "gold").source_id
    leave_running(worker)
    kept = save_card("late", 1)
    put_back(backup)
    # Its first file has been dropped since, so it is made again, empty.
    prepare_tenant(tenant)
    save_card("late", 2)
    assert (needing_a_person(), content("late")) == (["late"], kept)
    leave_running(worker)
    assert Placement.objects.get(pk=first).state == "ready"
    assert needing_a_person("--discard", first) == []


def test_placements_of_format_1_gain_their_records_by_themselves(acme, worker):
    kept, placement = save_card("acme", 1), Placement.objects.get()
    strike_off(placement)
    for number in SLOTS:
        partition = connect(placement).partition(number)
        old = partition.get(STATE_KEY)
        value = json.dumps({"format": 1, "mode": "open", "term": 1})
        partition.commit([Write(old, replace(old, value=value))])
    Placement.objects.update(recorded=False)
    tenant_command("suspend", "acme")
    record_new_placements()
    worker.run()
    assert Placement.objects.get().recorded
    put_back({})
    assert (needing_a_person(), content("acme")) == (["acme"], kept)


def test_a_deletion_is_not_cancelled_in_the_catalog_alone(acme, monkeypatch):
    def down(*args):
        raise Unavailable("The store is silent.")

    erasure.schedule_deletion(acme.tenant)
    with monkeypatch.context() as patch:
        patch.setattr(arbiter, "change", down)
        with pytest.raises(Unavailable):
            erasure.cancel_deletion(acme.tenant)
    pass_time(days=8)
    monkeypatch.setattr(erasure, "close", down)
    with pytest.raises(Unavailable):
        erasure.erase_now(acme.tenant)
    with pytest.raises(Refused, match="no deletion that can be cancelled"):
        erasure.cancel_deletion(acme.tenant)
