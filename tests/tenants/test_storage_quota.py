import shutil
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from storage_backends import Document, FileName, Unavailable, atomic, markers, save_file
from storage_backends.store import current_store
from tenants import QuotaExceeded, Tenant, enter, storage_quota, tenant_task
from tenants.lifecycle import stocktaking
from tenants.models import Job, Move, PendingUpload, QuotaLease
from tenants.moves.actions import start_move
from tenants.moves.wording import obstacle
from tenants.quotas import exclusively

MB = 2**20


class Crate(Document):
    label: str
    text: str = ""
    file: FileName | None = None

    class Meta:
        group = "label"


def parcel(label, size):
    made = Crate(label=label, file=save_file(ContentFile(b"x" * size)))
    made.save()
    return made


def stored(workspace):
    return Tenant.objects.get(pk=workspace.tenant.pk).stored_bytes


def files(workspace):
    with workspace.enter():
        return set(current_store().route.source.files.listdir("")[1])


@pytest.fixture
def one_megabyte(configure):
    configure(TIER_OPTIONS={"free": {"limits": {"megabytes": 1}}})


def test_files_stop_at_the_quota_and_erased_ones_give_room_back(
    one_megabyte, acme, neighbour, monkeypatch
):
    with acme.enter():
        first = parcel("a", 600_000)
        with pytest.raises(QuotaExceeded, match="allows 1 megabytes"):
            parcel("b", 600_000)
        first.delete()
        monkeypatch.setattr(markers, "KEPT_FOR", -5)
        markers.collect_garbage(10)
        parcel("b", 600_000)
    with neighbour.enter():
        parcel("a", 600_000)
    assert not PendingUpload.objects.exists()


def test_uploads_in_flight_hold_their_room_until_discarded(one_megabyte, workspace):
    with workspace.enter():
        save_file(ContentFile(b"x" * 600_000))
        with workspace.enter(), pytest.raises(QuotaExceeded):
            save_file(ContentFile(b"x" * 600_000))
    assert (stored(workspace), PendingUpload.objects.count()) == (0, 0)


def test_documents_stop_at_the_quota_and_can_still_be_deleted(one_megabyte, workspace):
    def add(label):
        with workspace.enter():
            Crate(label=label, text="x" * 10_000).save()

    for number in range(103):
        add(str(number))
    with pytest.raises(QuotaExceeded):
        [add(label) for label in "abc"]
    with workspace.enter():
        Crate.objects.get(label="0").delete()
    add("again")


def test_upload_whose_process_died_is_collected_and_a_committed_one_is_kept(
    acme, worker, monkeypatch
):
    with acme.enter(), monkeypatch.context() as died:
        died.setattr(storage_quota, "_report", lambda *args: None)
        kept = parcel("a", 1000).file
        save_file(ContentFile(b"x" * 50_000))
        PendingUpload.objects.update(created=timezone.now() - timedelta(days=2))
        young = save_file(ContentFile(b"x" * 3000))
        current_store().uploads.clear()
    # A page a step, so that the scan goes on from its checkpoints.
    monkeypatch.setattr(stocktaking, "STEP", 0)
    stocktaking.start_stocktakes()
    worker.run()
    assert files(acme) == {kept, young}
    assert 4000 < stored(acme) < 4500
    assert PendingUpload.objects.count() == 1


def test_quota_lease_excludes_other_processes_until_it_lapses(workspace, monkeypatch):
    monkeypatch.setattr("storage_backends.retry.TIMEOUT", 0.02)
    later = timezone.now() + timedelta(minutes=1)
    QuotaLease.objects.create(tenant=workspace.tenant, name="books", expires=later)
    with workspace.enter():
        with pytest.raises(Unavailable), exclusively("books"):
            pass
        QuotaLease.objects.update(expires=timezone.now())
        with exclusively("books"):
            assert QuotaLease.objects.get().expires > timezone.now()
    assert not QuotaLease.objects.exists()


@pytest.fixture
def leave_free(monkeypatch, settings):
    """Pretend to a disk of 1,000 MB, and so a reserve of 100."""
    settings.MIDDLEWARE = ["tenants.web.health.HealthMiddleware", *settings.MIDDLEWARE]
    return lambda free: monkeypatch.setattr(
        shutil, "disk_usage", lambda path: (1000 * MB, 0, free * MB)
    )


def test_filling_disk_refuses_files_then_documents_and_never_reads(workspace, leave_free, client):
    with workspace.enter():
        leave_free(101)
        with pytest.raises(Unavailable, match="disk is nearly full"):
            parcel("a", 2 * MB)
        leave_free(99)
        Crate(label="a", text="x" * 5000).save()
        leave_free(20)
        with pytest.raises(Unavailable, match="disk is nearly full"):
            Crate(label="b").save()
        Crate.objects.get(label="a").delete()
    assert stored(workspace) == 0
    assert client.get("/healthz").text == "ready, but the disk is nearly full\n"
    leave_free(1)
    answer = client.get("/healthz")
    assert (answer.status_code, answer.text) == (503, "the disk is full\n")


def test_move_held_up_by_the_disk_says_so(workspace, leave_free):
    start_move(workspace.tenant, "bronze")
    Move.objects.update(heartbeat=timezone.now() - timedelta(minutes=1))
    leave_free(1)
    assert "the disk is full" in obstacle(Move.objects.get())


@tenant_task
def announce_crate():
    raise AssertionError("Its commit was refused.")


def test_a_commit_refused_for_room_leaves_no_job(one_megabyte, workspace):
    @atomic()
    def add():
        Crate(label="a").save()
        announce_crate.delay()

    Tenant.objects.update(stored_bytes=MB)
    with enter(Tenant.objects.get()), pytest.raises(QuotaExceeded):
        add()
    assert not Job.objects.exists()
