"""Exports from the browser and the command line, and restores of them."""

import io
import json
import random
import tarfile

import pytest
from django.core.management import CommandError

from storage_backends import Unavailable
from storage_backends.exports import export, restore, snapshot
from storage_backends.slots import STATE_KEY
from tenants import Refused, Role, Tenant
from tenants.lifecycle import exports, restores
from tenants.lifecycle.exports import latest_export, request_export
from tenants.models import Operation, Placement, Route
from tenants.moves.actions import start_move
from tenants.provisioning import connect
from tests.storage_backends.cards import Card
from tests.support.commands import tenant_command
from tests.tenants.lifecycle.helpers import content, fill, pass_time, stored_in, sweep

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "acme.tar.gz"


@pytest.fixture
def tiny_steps(monkeypatch):
    monkeypatch.setattr(exports, "STEP", 0)
    monkeypatch.setattr(snapshot, "PAGE", 4)
    monkeypatch.setattr(export, "MEMBER_CHARACTERS", 900)


def restore_as(slug, path, *options):
    return tenant_command("restore", path, "--as", slug, "--owner", "new@example.com", *options)


def download(workspace):
    url = workspace.url(f"settings/export/{latest_export(workspace.tenant).pk}/")
    response = workspace.browser().get(url)
    archive = response.getvalue()
    assert int(response["Content-Length"]) == len(archive)
    return archive


def pieces_of(workspace):
    _, files = stored_in(workspace.tenant.placements.earliest("created"))
    return [name for name in files if name.startswith("export-")]


def is_journaling(workspace):
    return Route.objects.get(pk=workspace.tenant).target is not None


def test_a_workspace_comes_back_the_same_on_any_engine(profile, acme, neighbour, path, configure):
    fill(acme, count=2)
    fill(neighbour, "theirs", count=1)
    acme.membership(Role.MEMBER)
    assert "6 records and 1 file " in tenant_command("export", "acme", path)
    assert (pieces_of(acme), is_journaling(acme)) == ([], False)
    restore_as("copy", path, "--tier", "bronze")
    configure(PROFILE="embedded")
    restore_as("local", path)
    assert content("copy") == content("local") == content("acme")
    copy = Tenant.objects.get(slug="copy")
    assert list(copy.memberships.values_list("email", "role")) == [("new@example.com", Role.OWNER)]
    assert copy.route.source.tier == "bronze"


def test_an_archive_opens_with_standard_tools(acme, worker, tiny_steps):
    fill(acme)
    request_export(acme.tenant)
    worker.run()
    assert len(latest_export(acme.tenant).checkpoint["segments"]) > 1
    with tarfile.open(fileobj=io.BytesIO(download(acme))) as archive:
        members = {each.name: archive.extractfile(each).read() for each in archive}
    lines = b"".join(text for name, text in members.items() if name.startswith("records/"))
    records = [json.loads(line) for line in lines.splitlines()]
    assert sorted(record["type"] for record in records) == ["card"] * 11 + ["tally"]
    [file] = [name for record in records for name in record["files"]]
    assert members[f"files/{file}"] == b"ours" * 99
    assert json.loads(members["freehold.json"])["version"] == 2


def test_a_browser_export_is_for_owners_alone_and_expires(acme, neighbour, worker, mailoutbox):
    fill(acme)
    owner, url = acme.browser(), acme.url("settings/export/")
    assert acme.browser(Role.ADMIN).post(url).status_code == 403
    assert "Waiting to start" in owner.post(url, follow=True).text
    assert "export is under way" in owner.post(url, follow=True).text
    with pytest.raises(Refused, match="export is under way"):
        start_move(acme.tenant, "gold")
    worker.run()
    assert "12 records and 1 file," in owner.get(url).text
    assert url in mailoutbox[-1].body
    tail = f"settings/export/{latest_export(acme.tenant).pk}/"
    assert neighbour.browser().get(neighbour.url(tail)).status_code == 404
    assert acme.browser(Role.ADMIN).get(acme.url(tail)).status_code == 403

    first = pieces_of(acme)
    owner.post(url)
    worker.run()
    sweep(worker)
    assert len(pieces_of(acme)) == len(first) == 1
    assert pieces_of(acme) != first
    pass_time(hours=25)
    assert "No export yet" in owner.get(url).text
    sweep(worker)
    assert (pieces_of(acme), Operation.objects.count()) == ([], 0)


def test_an_export_waits_its_turn_and_outlasts_a_later_move(acme, worker):
    start_move(acme.tenant, "bronze")
    with pytest.raises(Refused, match="moving"):
        request_export(acme.tenant)
    worker.run()
    request_export(acme.tenant)
    worker.run()
    archive = download(acme)
    start_move(acme.tenant, "free")
    worker.run()
    assert download(acme) == archive


def test_an_export_survives_a_death_before_any_checkpoint(
    acme, worker, tiny_steps, monkeypatch, path
):
    advance, chance = Operation.advance, random.Random(1)

    def die_or_advance(operation, **changes):
        if chance.random() < 0.4:
            raise Unavailable("The worker dies with its step done and unrecorded.")
        return advance(operation, **changes)

    monkeypatch.setattr(Operation, "advance", die_or_advance)
    fill(acme)
    request_export(acme.tenant)
    for _ in range(12):
        worker.run_one()
    with acme.enter():
        Card.objects.get(deck="A", number=0).delete()
        Card.objects.get(deck="B", number=0).delete()
        Card(deck="B", number=99).save()
    worker.run()
    path.write_bytes(download(acme))
    restore_as("copy", path)
    assert content("copy") == content("acme")
    assert sorted(pieces_of(acme)) == sorted(latest_export(acme.tenant).checkpoint["segments"])
    assert not any(key.startswith("j!") for key in stored_in(acme.tenant.placements.get())[0])


@pytest.mark.parametrize("harm", ["missing", "damaged"])
def test_an_export_that_could_not_be_restored_fails_and_spares_the_last(acme, worker, path, harm):
    fill(acme)
    tenant_command("export", "acme", path)
    good, files = path.read_bytes(), connect(acme.tenant.placements.get()).files
    [name] = files.listdir("")[1]
    files.delete(name) if harm == "missing" else files.save(name, io.BytesIO(b"other"))
    with pytest.raises(CommandError, match=rf"{name[:24]}-\* is {harm}"):
        tenant_command("export", "acme", path)
    assert [each.read_bytes() for each in path.parent.glob("acme*")] == [good]
    request_export(acme.tenant)
    worker.run()
    assert f"is {harm}" in acme.browser().get(acme.url("settings/export/")).text


class Killed(BaseException):
    pass


def kill(*args, **kwargs):
    raise Killed


def test_workers_clear_up_after_a_killed_export_command(acme, worker, path, monkeypatch):
    fill(acme)
    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(snapshot, "changes", kill)
        patch.setattr(exports, "discard", kill)
        tenant_command("export", "acme", path)
    sweep(worker)
    assert pieces_of(acme)
    assert is_journaling(acme)
    pass_time(minutes=1)
    sweep(worker)
    assert (pieces_of(acme), is_journaling(acme), path.exists()) == ([], False, False)


@pytest.mark.parametrize("killed", [False, True])
def test_a_restore_that_stops_leaves_no_workspace(acme, worker, path, monkeypatch, killed):
    fill(acme)
    tenant_command("export", "acme", path)
    insert = restore._insert
    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(restore, "_insert", lambda *arguments: kill(insert(*arguments)))
        if killed:
            patch.setattr(restores.abandon, "work", kill)
        restore_as("copy", path)
    half = Placement.objects.exclude(tenant=acme.tenant).get()
    assert list(Tenant.objects.filter(state="active")) == [acme.tenant]
    restore_as("copy", path)
    if killed:
        pass_time(minutes=1)
        sweep(worker)
    assert stored_in(half) == ({STATE_KEY}, [])
    assert content("copy") == content("acme")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--as", "acme"], "already has this address"),
        (["--as", "New!"], "lowercase"),
        (["--owner", "nobody"], "'nobody' is not an email"),
        (["--tier", "tin"], "Choose one of"),
        ([], "No such file"),
    ],
)
def test_a_restore_that_cannot_be_done_says_why(acme, path, arguments, reason):
    if arguments:
        path.touch()
    with pytest.raises(CommandError, match=reason):
        restore_as("copy", path, *arguments)
