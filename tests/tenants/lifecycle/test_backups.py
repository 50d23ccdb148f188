"""Backups: their schedule, what counts as a change, where they lie, and restoring them."""

import random
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError
from django.utils import timezone

from storage_backends import Unavailable, atomic, bulk_save, save_file
from storage_backends.arbiter import states_of
from storage_backends.exports import export, snapshot
from storage_backends.store import Store, activate
from tenants import Refused, Role, Tenant, enter, signals
from tenants.lifecycle import backups, exports
from tenants.lifecycle.backups import backups_of
from tenants.lifecycle.exports import latest_export, request_export
from tenants.models import Job, Operation, Placement, Route
from tenants.moves.actions import start_move
from tenants.moves.cleanup import purge_retired_placements
from tenants.provisioning import connect
from tenants.provisioning.doctor.catalog import check_backups
from tenants.provisioning.vaults import open_vault, search_vaults
from tenants.routes import CatalogRoutes
from tenants.tiers import all_tiers
from tests.storage_backends.cards import Card, Tally
from tests.storage_backends.documents.billing import Payer
from tests.support.commands import tenant_command
from tests.tenants.lifecycle.helpers import content, fill, stored_in
from tests.tenants.lifecycle.test_export import download

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def wait(monkeypatch, worker):
    """Return a function that lets time pass, and then runs the scheduler and the workers."""
    now, passed = timezone.now, [timedelta()]
    monkeypatch.setattr(timezone, "now", lambda: now() + sum(passed, timedelta()))

    def wait(*, work=True, **span):
        passed.append(timedelta(**span))
        backups.schedule_first_backups()
        backups.start_backups()
        if work:
            worker.run()

    return wait


@pytest.fixture
def tiny_steps(monkeypatch):
    monkeypatch.setattr(exports, "STEP", 0)
    monkeypatch.setattr(backups, "STEP", 0.0)
    monkeypatch.setattr(snapshot, "PAGE", 4)
    monkeypatch.setattr(export, "MEMBER_CHARACTERS", 900)


def back_up():
    return tenant_command("backup", "acme")


def restore(*options, source="acme", to="copy"):
    tenant_command("restore-backup", source, *options, "--as", to)
    return Tenant.objects.get(slug=to)


def home(workspace):
    return Route.objects.get(pk=workspace.tenant).source


def names(folder):
    return set(folder.listdir("")[1])


def roles(tenant):
    return dict(tenant.memberships.values_list("email", "role"))


def test_every_built_in_tier_has_a_schedule_and_a_retention(profile):
    plans = [(tier.backup_every_hours, tier.backup_keep_days) for tier in all_tiers()]
    assert plans == [(24, 7), (24, 14), (12, 30), (6, 30)]


def test_a_workspace_is_backed_up_unasked_and_comes_back_after_its_content_is_lost(
    profile, acme, wait
):
    fill(acme, count=2)
    before, placement = content("acme"), home(acme)
    wait(hours=23)
    assert backups_of(acme.tenant) == []
    wait(hours=2)
    [backup] = backups_of(acme.tenant)
    assert (backup.records, backup.files, Operation.objects.count()) == (6, 1, 0)
    [file] = stored_in(placement)[1]
    connect(placement).files.delete(file)
    with acme.enter():
        Card.objects.filter(deck="A").delete()
    # The file is not read again, since the vault has it.
    wait(hours=25)
    assert [(each.records, each.files) for each in backups_of(acme.tenant)] == [(4, 1), (6, 1)]
    restore(backup.id)
    assert content("copy") == before


def test_a_tier_sets_its_own_schedule_or_has_none(acme, wait, configure):
    configure(TIER_OPTIONS={"free": {"backup_every_hours": None}})
    wait(days=9)
    check_backups()
    assert backups_of(acme.tenant) == []
    configure(TIER_OPTIONS={"free": {"backup_every_hours": 1}})
    wait(hours=25)
    fill(acme, count=0)
    wait(hours=1.1)
    assert len(backups_of(acme.tenant)) == 2


def test_a_suspended_workspace_is_still_backed_up(acme, wait):
    tenant_command("suspend", "acme")
    wait(hours=25)
    assert len(backups_of(acme.tenant)) == 1


def test_an_idle_workspace_costs_one_read_and_no_job(
    acme, wait, worker, django_assert_max_num_queries
):
    fill(acme, count=1)
    back_up()
    worker.run()
    content("acme")
    calls = []

    def count(call, **kwargs):
        calls.append(call)

    signals.store_called.connect(count)
    with django_assert_max_num_queries(12):
        wait(hours=25, work=False)
    signals.store_called.disconnect(count)
    assert (len(calls), Job.objects.count(), len(backups_of(acme.tenant))) == (1, 0, 1)
    assert Tenant.objects.get().backed_up > timezone.now() - timedelta(minutes=1)


def test_only_a_few_backups_run_at_once_and_a_failing_one_takes_no_room(
    acme, neighbour, wait, configure
):
    configure(BACKUPS_AT_ONCE=1)
    wait(hours=25, work=False)
    wait(work=False)
    assert Job.objects.count() == 1
    Job.objects.update(attempts=1)
    wait(work=False)
    assert Job.objects.count() == 2


def edit_card(**changes):
    card = Card.objects.get(deck="A", number=0)
    vars(card).update(changes)
    card.save()


def transaction():
    with atomic():
        Card(deck="A", number=50).save()
        Card(deck="A", number=51).save()


COMMITS = {
    "insert": lambda: Card(deck="A", number=0).save(),
    "update": lambda: edit_card(title="new"),
    "detail": lambda: edit_card(text="new"),
    "file": lambda: edit_card(picture=save_file(ContentFile(b"new"))),
    "bulk": lambda: bulk_save([Card(deck="A", number=n) for n in (1, 2)]),
    "update by query": lambda: Card.objects.filter(deck="A").update(title="newer"),
    "transaction": transaction,
    "delete": lambda: Card.objects.get(deck="A", number=50).delete(),
    "new head": lambda: Payer().save(),
    # The head was last written under the term before the backup's.
    "head": lambda: Payer().save(),
}


def test_every_kind_of_commit_counts_as_a_change(profile, acme, monkeypatch):
    back_up()
    routes, state = CatalogRoutes(acme.tenant.pk), Tenant.objects.get().backup_state
    source = routes.read().source
    for kind, commit in COMMITS.items():
        assert not backups._needs_job(Tenant.objects.get()), kind
        with acme.enter():
            commit()
        assert backups._needs_job(Tenant.objects.get()), kind
        # What a backup does to the slots, for only those that were written to.
        term = routes.read().term
        written = [n for n, each in enumerate(states_of(source)) if each.term == term]
        snapshot.begin(routes)
        spare = snapshot.end(routes)
        with monkeypatch.context() as patch:
            patch.setattr(snapshot, "SLOTS", written)
            assert snapshot.seal(source, spare)
        Tenant.objects.update(backup_state=state | {"sealed": spare})


@pytest.mark.parametrize("when", ["before the seal", "after the seal"])
def test_a_commit_on_the_backups_own_route_counts_as_a_change(acme, worker, monkeypatch, when):
    routes, stores = CatalogRoutes(acme.tenant.pk), []
    end, seal = snapshot.end, snapshot.seal
    monkeypatch.setattr("storage_backends.store.ROUTE_TRUSTED_FOR", 999)

    def write():
        with activate(stores[0]):
            Card(deck="A", number=1).save()

    def remember_route(routes):
        stores.append(Store(acme.tenant.pk.hex, routes, routes.read()))
        return end(routes)

    with monkeypatch.context() as patch:
        patch.setattr(snapshot, "end", remember_route)
        if when == "before the seal":
            patch.setattr(snapshot, "seal", lambda *arguments: write() or seal(*arguments))
        back_up()
    if when == "after the seal":
        write()
    back_up()
    assert [backup.records for backup in backups_of(acme.tenant)] == [1, 0]
    worker.run()
    assert routes.read().target is None
    assert not any(key.startswith("j!") for key in stored_in(home(acme))[0])


def test_a_change_of_members_counts_too(acme):
    back_up()
    back_up()
    member = acme.membership(Role.MEMBER)
    back_up()
    assert [member.email in each.members for each in backups_of(acme.tenant)] == [True, False]


def test_a_new_name_counts_too(acme):
    back_up()
    Tenant.objects.update(name="Renamed")
    back_up()
    assert restore().name == "Renamed (restored)"


def test_each_file_is_copied_once_and_goes_with_its_last_backup(acme, wait, monkeypatch):
    copied, copy = [], export.copy_intact
    monkeypatch.setattr(export, "copy_intact", lambda *each: copied.append(each[0]) or copy(*each))
    fill(acme, count=1)
    back_up()
    wait(days=60)
    with acme.enter():
        edit_card(picture=save_file(ContentFile(b"second")))
    wait(days=1)
    with acme.enter():
        Card.objects.get(deck="C", number=1).delete()
    wait(days=1)
    vault = open_vault(home(acme))
    assert sorted(copied) == sorted(names(vault.files))
    # The first is two months old, but was the newest until yesterday.
    assert (len(copied), len(backups_of(acme.tenant))) == (2, 3)
    wait(days=6.5)
    assert (len(names(vault.files)), len(backups_of(acme.tenant))) == (2, 2)
    wait(days=400)
    assert (names(vault.files), len(backups_of(acme.tenant))) == ({copied[1]}, 1)
    assert len(names(vault.segments)) == 2
    restore()
    assert content("copy") == content("acme")


def test_each_group_is_restored_as_of_one_moment(profile, acme, configure, monkeypatch):
    """Every commit adds a card and counts it. Some land between any two reads of the backup."""
    chance, read_page, decks = random.Random(1), export.read_page, "AB"
    totals, budget = dict.fromkeys(decks, 0), iter(range(12))
    monkeypatch.setattr(snapshot, "PAGE", 2)

    def commit(deck):
        with acme.enter(), atomic():
            tally = Tally.objects.filter(deck=deck).first() or Tally(deck=deck)
            totals[deck] = tally.total = tally.total + 1
            # Descending, so that each card lands behind the scan, and the tally ahead of it.
            Card(deck=deck, number=1000 - tally.total).save()
            tally.save()

    def read_then_write(*arguments):
        page = read_page(*arguments)
        if page[0] and next(budget, None) is not None:
            commit(chance.choice(decks))
        return page

    for deck in decks * 3:
        commit(deck)
    monkeypatch.setattr(export, "read_page", read_then_write)
    monkeypatch.setattr(snapshot, "read_page", read_then_write)
    back_up()
    configure(PROFILE="embedded")
    with enter(restore()):
        restored = {deck: Tally.objects.get(deck=deck).total for deck in decks}
        assert restored == {deck: len(list(Card.objects.filter(deck=deck))) for deck in decks}
    assert sum(restored.values()) > 6


@pytest.mark.parametrize("stage", ["new", "scan", "settle", "pack"])
@pytest.mark.parametrize("other", ["move", "export"])
def test_a_backup_gives_way_and_is_made_later(acme, worker, wait, tiny_steps, stage, other):
    fill(acme)
    wait(hours=25, work=False)
    while not (op := Operation.objects.first()) or op.checkpoint.get("stage", "new") != stage:
        worker.run_one()
    start_move(acme.tenant, "bronze") if other == "move" else request_export(acme.tenant)
    with acme.enter():
        edit_card(title="meanwhile")
    worker.run()
    assert home(acme).tier == "bronze" if other == "move" else download(acme)
    wait(minutes=11)
    assert Tenant.objects.get().backup_problem == ""
    assert not Operation.objects.filter(kind="backup").exists()
    restore()
    assert content("copy") == content("acme")


def test_a_backup_gives_way_in_the_middle_of_a_step(acme, worker, monkeypatch):
    fill(acme, count=1)
    changes, source = snapshot.changes, home(acme)

    def move_first(routes, slot, since):
        if slot == 3:
            start_move(acme.tenant, "bronze")
        return changes(routes, slot, since)

    monkeypatch.setattr(snapshot, "changes", move_first)
    with pytest.raises(CommandError, match="moved or exported"):
        back_up()
    worker.run()
    assert (acme.tenant.moves.get().phase, Job.objects.count()) == ("done", 0)
    assert not any(name.startswith("export-") for name in stored_in(source)[1])


def test_backups_and_an_export_outlast_the_purge_after_a_move(profile, acme, worker, configure):
    configure(RETENTION=0)
    fill(acme, count=1)
    back_up()
    before, [backup], source = content("acme"), backups_of(acme.tenant), home(acme)
    request_export(acme.tenant)
    worker.run()
    archive, expires = download(acme), latest_export(acme.tenant).expires
    with acme.enter():
        edit_card(title="later")
    start_move(acme.tenant, "gold")
    worker.run()
    assert backups_of(acme.tenant) == [backup]
    assert download(acme) == archive
    purge_retired_placements()
    worker.run()
    assert Placement.objects.get(pk=source.pk).state == "purged"
    assert (download(acme), latest_export(acme.tenant).expires) == (archive, expires)
    assert backup in open_vault(home(acme)).backups()
    assert open_vault(source).is_empty() == (source.files_account != home(acme).files_account)
    configure(PROFILE="embedded")
    restore(backup.id)
    assert content("copy") == before


def test_backups_are_erased_with_their_workspace(profile, acme, neighbour):
    fill(acme, count=0)
    back_up()
    ours, theirs = open_vault(home(acme)), open_vault(home(neighbour))
    theirs.files.save("kept", ContentFile(b"theirs"))
    tenant_command("delete", "acme", "--confirm", "acme", "--now")
    assert (ours.is_empty(), names(theirs.files)) == (True, {"kept"})
    assert list(search_vaults([], acme.tenant.pk)) == []


def test_a_backup_is_found_and_restored_without_the_catalog(profile, acme, configure):
    fill(acme, count=1)
    acme.membership(Role.VIEWER)
    Tenant.objects.update(requires_second_factor=True)
    back_up()
    before, members, id = content("acme"), roles(acme.tenant), acme.tenant.pk.hex
    for model in (Route, Placement, Tenant):
        model.objects.all().delete()
    configure(PROFILE="embedded")
    assert f"{id}  acme  " in tenant_command("backups")
    with pytest.raises(CommandError, match="`tenant backups` finds"):
        restore()
    copy = restore("--members", source=id)
    assert (content("copy"), roles(copy), copy.requires_second_factor) == (before, members, True)


def test_a_restore_admits_present_members_and_only_if_asked(acme):
    gone, stays = acme.membership(Role.ADMIN), acme.membership(Role.VIEWER)
    back_up()
    gone.delete()
    assert roles(restore("--members")) == roles(acme.tenant)
    assert stays.email in roles(acme.tenant)
    assert list(roles(restore(to="bare")).values()) == [Role.OWNER]
    assert roles(restore("--owner", "new@example.com", to="given")) == {
        "new@example.com": Role.OWNER
    }


@pytest.mark.parametrize("folder", ["files", "segments"])
def test_a_damaged_backup_is_refused_and_leaves_no_workspace(acme, folder):
    fill(acme, count=1)
    back_up()
    storage = getattr(open_vault(home(acme)), folder)
    for name in names(storage):
        storage.save(name, ContentFile(b"other"))
    with pytest.raises(CommandError, match=r"damaged|not a Freehold export"):
        restore()
    assert list(Tenant.objects.filter(state="active")) == [acme.tenant]


def test_a_backup_survives_a_death_before_any_checkpoint(acme, wait, tiny_steps, monkeypatch):
    advance, chance = Operation.advance, random.Random(1)

    def die_or_advance(operation, **changes):
        if chance.random() < 0.3:
            raise Unavailable("The worker dies with its step done and unrecorded.")
        return advance(operation, **changes)

    fill(acme)
    with monkeypatch.context() as patch:
        patch.setattr(Operation, "advance", die_or_advance)
        wait(hours=25)
    [backup] = backups_of(acme.tenant)
    assert len(names(open_vault(home(acme)).segments)) == 2 * len(backup.segments) > 2
    restore()
    assert content("copy") == content("acme")


def test_an_owner_backs_up_and_restores_from_the_page(acme, neighbour, worker, mailoutbox):
    fill(acme)
    acme.membership(Role.MEMBER)
    owner, url = acme.browser(), acme.url("settings/backups/")
    assert "No backup yet" in owner.get(url).text
    assert "Backing up" in owner.post(f"{url}now/", follow=True).text
    worker.run()
    assert "12 records and 1 file" in owner.get(url).text
    asked = {"backup": backups_of(acme.tenant)[0].id, "slug": "copy", "with_members": "on"}
    theirs = neighbour.browser().post(neighbour.url("settings/backups/"), asked, follow=True)
    assert "There is no backup" in theirs.text
    assert "already has this address" in owner.post(url, asked | {"slug": "acme"}).text
    assert "Restoring a backup as" in owner.post(url, asked, follow=True).text
    assert "already being restored" in owner.post(url, asked).text
    start_move(acme.tenant, "gold")
    worker.run()
    copy = Tenant.objects.get(slug="copy")
    assert "has been restored as" in owner.get(url).text
    assert (content("copy"), roles(copy)) == (content("acme"), roles(acme.tenant))
    assert any("backup restored" in mail.subject for mail in mailoutbox)

    # A paid plan is the operator's to grant.
    owner.post(url, {"backup": asked["backup"], "slug": "again"})
    worker.run()
    again = Tenant.objects.get(slug="again")
    assert (again.route.source.tier, list(roles(again).values())) == ("free", [Role.OWNER])


def test_an_operator_restores_for_one_of_the_workspaces_own_owners(
    acme, neighbour, operator, worker
):
    fill(acme)
    page = f"/console/tenants/tenant/{acme.tenant.pk}/"
    operator.post(f"{page}back_up/")
    worker.run()
    asked = {"backup": backups_of(acme.tenant)[0].id, "slug": "copy"}
    outsider = neighbour.membership(Role.OWNER).pk
    assert "valid choice" in operator.post(f"{page}restore/", asked | {"owner": outsider}).text
    operator.post(f"{page}restore/", asked | {"owner": acme.membership(Role.OWNER).pk})
    worker.run()
    assert content("copy") == content("acme")


def test_the_command_says_whether_it_made_a_backup(acme):
    fill(acme, count=1)
    assert back_up().startswith("Made a backup: ")
    assert back_up().startswith("The newest backup is up to date: ")


@pytest.mark.parametrize("remains", [None, b"other"], ids=["missing", "damaged"])
def test_a_lost_file_costs_a_backup_nothing_else(acme, operator, wait, tiny_steps, remains):
    fill(acme, count=2)
    before, files = content("acme"), connect(home(acme)).files
    [name] = names(files)
    with files.open(name) as file:
        whole = file.read()
    files.save(name, ContentFile(remains)) if remains else files.delete(name)
    wait(hours=25)
    [backup] = backups_of(acme.tenant)
    assert (backup.records, backup.lost) == (6, [name])
    with enter(restore()):
        restored = Card.objects.scan().count()
    with acme.enter():
        assert restored == Card.objects.scan().count() > 0

    with pytest.raises(Refused, match="backups of acme lack files"):
        check_backups()
    with pytest.raises(CommandError, match=name):
        back_up()
    assert "lacks 1 of 1 files" in operator.get(f"/console/tenants/tenant/{acme.tenant.pk}/").text
    assert "lacks 1 of 1 files" in acme.browser().get(acme.url("settings/backups/")).text
    assert name not in Tenant.objects.get(slug="acme").backup_problem

    # No commit tells of its return.
    files.save(name, ContentFile(whole))
    assert back_up().startswith("Made a backup: ")
    check_backups()
    restore(backup.id, to="whole")
    assert content("whole") == before


def test_an_overdue_backup_is_shown_with_its_cause(acme, neighbour, operator, wait, monkeypatch):
    def fail(routes, *args, journaled_route=snapshot.journaled_route):
        if routes.read().source.id == home(acme).pk:
            raise snapshot.ExportFailed("The export was interrupted.")
        return journaled_route(routes)

    monkeypatch.setattr(snapshot, "journaled_route", fail)
    wait(hours=29)
    check_backups()
    wait(hours=2)
    with pytest.raises(Refused, match=r"1 overdue, such as acme .The export was interrupted"):
        check_backups()
    assert "<b>1</b> overdue backup" in operator.get("/console/").text
    listed = operator.get("/console/tenants/tenant/?backup=overdue").text
    assert (str(acme.tenant.pk) in listed, str(neighbour.tenant.pk) in listed) == (True, False)
    assert "was interrupted" in operator.get(f"/console/tenants/tenant/{acme.tenant.pk}/").text
    assert "The backup is overdue" in acme.browser().get(acme.url("settings/backups/")).text
    assert Route.objects.get(pk=acme.tenant).target is None


def test_backups_are_overdue_where_no_scheduler_has_ever_run(acme):
    Tenant.objects.update(created=timezone.now() - timedelta(days=2))
    with pytest.raises(Refused, match="acme"):
        check_backups()
