import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.db import OperationalError, connections
from django.utils import timezone
from shelf.documents import Book

from storage_backends import bulk_save, calls, save_file
from tenants import Tenant, enter, tenant_task
from tenants.context import Payer
from tenants.lifecycle import stocktaking
from tenants.moves.actions import start_move
from tenants.operations import metering, tasks, usage_scan
from tenants.operations.models import Footprint, Usage
from tests.standins.cosmos import Fault
from tests.tenants.operations.usage import Memo, metered


@tenant_task
def write_memo(number):
    Memo(number=number).save()


@pytest.mark.django_db(transaction=True)
def test_request_units_equal_the_servers_own_total(cosmos, acme, neighbour, cosmos_standin):
    def work(number):
        # Only one of them writes, so a charge to the wrong tenant would show.
        with enter((acme, neighbour)[number % 2].tenant):
            if number % 2 == 0:
                Memo(folder=str(number % 6), number=number, text="x" * 200 * number).save()
            Memo.objects.filter(folder__in=["0", "2", "4"]).page(10)
        if number % 7 == 0:
            metering.flush()
        connections.close_all()

    before = cosmos_standin.request_units
    cosmos_standin.faults.inject(Fault(429, times=3))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(40)))

    for span in Usage.Span:
        writer, reader = metered(acme, span=span), metered(neighbour, span=span)
        total = writer["request_units"] + reader["request_units"]
        assert total == pytest.approx(cosmos_standin.request_units - before)
    assert writer["request_units"] > reader["request_units"] > 0
    assert (writer["commits"] >= 20, reader["commits"]) == (True, 0)
    assert writer["store_429"] + reader["store_429"] == 3


def test_requests_are_counted_with_no_statement_of_their_own(acme, django_assert_num_queries):
    api, url = acme.api(), acme.url("api/v1/books")
    # A process's first use of a class compares its shape with the catalog's.
    with acme.enter():
        Book.objects.exists()
    with django_assert_num_queries(6):
        assert [api.get(url).status_code for _ in range(3)] == [200] * 3
    used = metered(acme)
    assert used["requests"] == 3
    assert used["request_seconds"] > used["call_seconds"] > 0


def test_failed_replies_are_counted_by_status(acme):
    for status in (200, 404, 429, 429, 500, 503):
        metering.count_request(Payer(acme.tenant.pk, "somewhere"), status, 0.25)
    used = metered(acme)
    assert [used[name] for name in ("requests", "rejected", "errors", "unavailable")] == [
        4,
        2,
        1,
        1,
    ]


def test_worker_is_metered_and_each_azure_call_is_logged(tables, acme, worker, caplog):
    write_memo.schedule(acme.tenant, 0, 1)
    with caplog.at_level(logging.INFO, "tenants.calls"):
        worker.run()
        with acme.enter():
            save_file(ContentFile(b"some bytes"))
    used = metered(acme)
    # The memo, its receipt and its slot's pass, in one transaction.
    assert (used["transactions"], used["entities"], used["hottest"]) == (1, 3, 3)
    # The file, which no document named, was written, measured and deleted.
    assert used["blob_operations"] == 3
    lines = [each.getMessage() for each in caplog.records if each.name == "tenants.calls"]
    assert len({line.rpartition("client request id ")[2] for line in lines}) == 4
    assert all(acme.tenant.pk.hex in line for line in lines)


def test_move_is_metered_as_upkeep(acme, worker):
    with acme.enter():
        bulk_save(Memo(number=number) for number in range(30))
    own = metered(acme)
    start_move(acme.tenant, "bronze")
    worker.run()
    assert metered(acme) == own
    assert metered(acme, upkeep=True)["entities"] >= 60


def test_counts_outlast_a_catalog_that_is_down(acme, monkeypatch):
    def refuse(*batch):
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(metering, "add_usage", refuse)
        for _ in range(3):
            metering.count_request(Payer(acme.tenant.pk, "somewhere"), 200, 0.1)
            metering.flush()
    assert metered(acme)["requests"] == 3


def test_usage_scan_counts_documents_and_files_in_steps(
    profile, acme, neighbour, worker, monkeypatch
):
    monkeypatch.setattr(stocktaking, "PAGE", 3)
    monkeypatch.setattr(stocktaking, "STEP", 0)
    with neighbour.enter():
        Memo(number=1).save()
    with acme.enter():
        bulk_save(Memo(number=number, text="é" * 500) for number in range(7))
        Memo(folder="b", number=1, file=save_file(ContentFile(b"12345"))).save()
        tasks.count_what_is_stored()
    steps = 0
    while worker.queue:
        worker.run_one()
        steps += 1
    stored = Footprint.objects.get(tenant=acme.tenant)
    assert steps > 16
    assert (stored.documents, stored.files, stored.file_bytes) == (8, 1, 5)
    assert 7000 < stored.largest < stored.bytes < 10_000
    assert stored.quotas["members"] == 1


def test_only_a_tenant_that_wrote_is_due_for_a_usage_scan(acme, neighbour, worker):
    def due():
        metering.flush()
        return list(Tenant.objects.filter(usage_scan.changed_and_due()))

    with acme.enter():
        Memo(number=1).save()
    with neighbour.enter():
        Memo.objects.filter(folder="a").page(1)
    assert due() == [acme.tenant]
    with acme.enter():
        tasks.count_what_is_stored()
    worker.run()
    Footprint.objects.update(due=timezone.now())
    assert due() == []


@pytest.mark.parametrize("first", ["quota", "footprint"])
def test_one_scan_serves_the_quota_and_the_footprint(acme, worker, first):
    with acme.enter():
        Memo(number=1, file=save_file(ContentFile(b"12345"))).save()
    metering.flush()

    def for_the_footprint():
        if Tenant.objects.filter(usage_scan.changed_and_due()):
            with acme.enter():
                tasks.count_what_is_stored()

    starts, heard = [stocktaking.start_stocktakes, for_the_footprint], []
    with calls.listen(heard.append):
        for start in starts if first == "quota" else reversed(starts):
            start()
            worker.run()
    stored = Footprint.objects.get()
    assert 16 <= sum(call.operation == "range" for call in heard) < 32
    assert Tenant.objects.get().stored_bytes == stored.bytes + stored.file_bytes > 5


def test_show_gives_todays_own_request_units(acme, neighbour, capsys):
    def shown():
        call_command("tenant", "show", acme.tenant.slug, "--json")
        return json.loads(capsys.readouterr().out)["request_units"]

    assert shown() == 0
    own, now = Payer(acme.tenant.pk, "one", "free"), time.time()
    others = [Payer(acme.tenant.pk), Payer(neighbour.tenant.pk, "one", "free")]
    payers = [own, own._replace(placement_id="two"), *others]
    metering.add_usage([(payer, {"request_units": 2.5}) for payer in payers], now)
    metering.add_usage([(own, {"request_units": 100})], now - Usage.Span.DAY)
    assert shown() == 5
