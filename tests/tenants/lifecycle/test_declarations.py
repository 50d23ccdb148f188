"""Declarations through a tenant's life: added later, exported, moved, and kept up by tasks."""

from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.db.models import PROTECT
from django.utils import timezone

from storage_backends import (
    AlreadyExists,
    AutoNumber,
    Document,
    Duplicate,
    Index,
    InvalidCommit,
    KeyReused,
    Ref,
    Total,
    bulk_save,
    idempotent,
)
from storage_backends.documents import heads, idempotency
from storage_backends.documents.document import registry
from tenants import enter
from tenants.indexes import CatalogIndexes
from tenants.lifecycle import declarations
from tenants.lifecycle.tasks import start_due_work
from tenants.models import Operation, Route
from tests.storage_backends.documents.billing import Bill, Payer, Sale, Till, Voucher
from tests.storage_backends.documents.test_derived import cells, saved, stored
from tests.support.commands import tenant_command

pytestmark = pytest.mark.django_db(transaction=True)

with patch.dict(registry):

    class Plain(Document):
        id: int
        seat: str
        tags: list[str] = []
        payer: int | None = None

        class Meta:
            name, key = "ticket", ["id"]


with patch.dict(registry):

    class Declared(Document):
        id: AutoNumber
        serial: AutoNumber
        seat: str
        tags: list[str] = []
        payer: Ref[Payer, PROTECT] | None = None

        class Meta:
            name = "ticket"
            unique_together = ["seat"]
            indexes = [Index("tags")]
            totals = [Total(by=["tags"])]


@contextmanager
def upgraded(worker):
    """Run as the release with the declarations, once it has tried to backfill them."""
    with patch.dict(registry, ticket=Declared):
        start_due_work()
        worker.run()
        yield


def is_built(tenant):
    indexes = CatalogIndexes(tenant.pk, Route.objects.get(pk=tenant).indexes)
    return all(map(indexes.is_complete, Declared.__schema__.marks))


def tagged(tag):
    return len(list(Declared.objects.filter(tags__contains=tag)))


def test_declarations_hold_before_their_backfill_and_after_it(profile, acme, worker):
    with acme.enter():
        bulk_save(Plain(id=id, seat=f"s{id}", tags=["x"]) for id in (1, 2, 7))
        with pytest.raises(Duplicate):
            Declared(seat="s2").save()
        assert saved(Declared(seat="new", tags=["x"])).id == 8
    with upgraded(worker), acme.enter():
        assert is_built(acme.tenant)
        assert (cells(Declared, 0), tagged("x")) == ({("x",): (4,)}, 4)
        assert sorted(each.serial for each in Declared.objects) == [1, 2, 3, 4]
        with pytest.raises(Duplicate):
            Declared(seat="s7").save()


def test_code_that_lacks_declarations_strikes_them_and_leaves_nothing_twice(acme, worker):
    with upgraded(worker), acme.enter():
        bulk_save(Declared(seat=seat, tags=["x"]) for seat in "abc")
    with acme.enter():
        Plain.objects.get(id=1).delete()
        ticket = Plain.objects.get(id=2)
        ticket.seat, ticket.tags = "a", ["y"]
        ticket.save()
        Plain(id=20, seat="b").save()
    assert not is_built(acme.tenant)
    with upgraded(worker), acme.enter():
        assert is_built(acme.tenant)
        assert cells(Declared, 0) == {("x",): (1,), ("y",): (1,)}
        assert (len(stored(heads.CLAIMS)), tagged("x"), tagged("y")) == (3, 1, 1)
        assert saved(Declared(seat="d")).id == 21


def test_a_counter_goes_on_from_one_that_was_kept_by_hand(acme, worker, monkeypatch):
    monkeypatch.setattr(Declared, "first_number", lambda self, field: 51)
    with acme.enter():
        Plain(id=3, seat="a").save()
    with upgraded(worker), acme.enter():
        assert saved(Declared(seat="b")).id == 51


@pytest.mark.parametrize(
    ("second", "named"),
    [
        ({"seat": "a"}, "d!ticket!!a1! and d!ticket!!a2! have the same seat"),
        ({"seat": "b", "payer": 9}, "whose payer does not exist: d!ticket!!a2!"),
    ],
)
def test_what_blocks_a_declaration_is_named(acme, worker, second, named):
    with acme.enter():
        bulk_save([Plain(id=1, seat="a"), Plain(id=2, **second)])
    with upgraded(worker):
        assert named in tenant_command("culprits", "acme")
        assert "d!ticket" not in Operation.objects.get(kind="backfill").problem
        assert not is_built(acme.tenant)


def restored(acme, tmp_path):
    tenant_command("export", acme.tenant.slug, str(archive := tmp_path / "export.tar.gz"))
    tenant_command("restore", archive, "--as", "copy", "--owner", "new@example.com")
    return type(acme.tenant).objects.get(slug="copy")


def test_a_restore_rebuilds_what_is_derived_and_keeps_the_counters(profile, acme, tmp_path):
    with acme.enter():
        payer = saved(Payer(email="a"))
        bulk_save(bills := [Bill(payer=payer, amount=2, tags=[f"t{n}"]) for n in range(40)])
        bills[-1].delete()
        bulk_save([Till(code="a"), Till(code="b"), Sale(till="a"), Sale(till="b")])
    with enter(restored(acme, tmp_path)):
        assert cells(Bill, 0) == {("draft",): (39, 78)}
        # As after a save, a record has its tag's index key itself, and needs no link.
        assert (len(cells(Bill, 1)), stored(heads.LINKS)) == (39, [])
        assert [bill.number for bill in Bill.objects.filter(tags__contains="t7")] == [8]
        assert cells(Sale, 0, "a") == cells(Sale, 0, "b") == {(): (1,)}
        assert saved(Bill(payer=1)).number == 41
        Bill.objects.get(number=1).delete()
        assert ("t0",) not in cells(Bill, 1)
        with pytest.raises(Duplicate):
            Payer(email="a").save()


def test_an_archive_with_duplicates_is_restored_and_they_are_named(acme, worker, tmp_path):
    with acme.enter():
        bulk_save([Plain(id=1, seat="a"), Plain(id=2, seat="a")])
    with patch.dict(registry, ticket=Declared):
        copy = restored(acme, tmp_path)
    with upgraded(worker), enter(copy):
        assert "have the same seat" in tenant_command("culprits", "copy")
        assert saved(Declared(seat="b")).id == 3


def test_a_large_cascade_hides_the_parent_and_a_task_finishes_it(profile, acme, worker):
    with acme.enter():
        till = saved(Till(code="a"))
        bulk_save(Sale(till=till) for _ in range(110))
        till.delete()
        assert Till.objects.find(code="a") is None
        with pytest.raises(AlreadyExists, match="still being deleted"):
            Till(code="a").save()
    worker.run()
    with acme.enter():
        assert not Sale.objects.filter(till="a").exists()
        assert cells(Sale, 0, "a") == {}
        assert saved(Sale(till=saved(Till(code="a")))).id == 111


def test_an_expired_document_frees_its_key_and_values_and_is_swept(profile, acme):
    past, future = (timezone.now() + timedelta(hours=hours) for hours in (-1, 1))
    with acme.enter():
        bulk_save(Voucher(code=code, owner=code, until=past) for code in "abc")
        bulk_save([Voucher(code="a", until=future), Voucher(code="d", owner="b")])
        declarations.delete_expired()
        assert len(stored(Voucher.__schema__.prefix)) == 2
        assert [each.code for each in Voucher.objects] == ["a", "d"]


def test_an_idempotency_key_does_its_work_once(profile, acme, monkeypatch):
    def create(key, by="ann", email="a"):
        return idempotent(None, key, lambda: saved(Payer()), by=by, request={"email": email}).id

    with acme.enter():
        assert [create("k"), create("k"), create("k", by="bob"), create("")] == [1, 1, 2, 3]
        with pytest.raises(KeyReused):
            create("k", email="b")
        assert [idempotent(None, "j", lambda n=n: [n]) for n in (1, 2)] == [[1], [1]]
        with pytest.raises(InvalidCommit, match="JSON"):
            idempotent(None, "l", timezone.now)
        declarations.sweep_leftovers()
        assert create("k") == 1
        monkeypatch.setattr(idempotency, "KEPT_FOR", -1)
        declarations.sweep_leftovers()
        assert create("k") == 4
