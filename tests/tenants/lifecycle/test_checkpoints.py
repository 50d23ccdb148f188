"""A record's key is made of field values, so no scan may leave one in the catalog."""

import pytest
from django.apps import apps

from storage_backends import backfill, bulk_save
from storage_backends.exports import export, snapshot
from tenants.lifecycle import backfills, backups, exports, stocktaking
from tenants.models import Job, Placement
from tests.support.commands import tenant_command
from tests.tenants.lifecycle.helpers import stored_in
from tests.tenants.lifecycle.releases import First, Wider, release

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _tiny_steps(acme, monkeypatch):
    for module in (backfills, backups, exports, stocktaking):
        monkeypatch.setattr(module, "STEP", 0)
    for module in (backfill, snapshot, stocktaking):
        monkeypatch.setattr(module, "PAGE", 2)
    monkeypatch.setattr(export, "MEMBER_CHARACTERS", 1)
    with acme.enter():
        bulk_save(First(book="Secret", number=n, rank=n) for n in range(5))


def catalog():
    ours = (model for model in apps.get_models() if model.__module__.startswith("tenants."))
    return repr([list(model._base_manager.values()) for model in ours])


@pytest.mark.parametrize(
    "start",
    [
        stocktaking.take_stock.enqueue,
        backfills.build_indexes.enqueue,
        backups.back_up.enqueue,
        exports.request_export,
    ],
    ids=["usage scan", "backfill", "backup", "export"],
)
def test_a_job_keeps_its_place_outside_the_catalog(acme, worker, start):
    with release(Wider):
        start(acme.tenant)
        while worker.queue:
            worker.run_one()
            assert "Secret" not in catalog()
    assert not Job.objects.exists()
    kept = exports.latest_export(acme.tenant)
    files = stored_in(Placement.objects.get())[1]
    assert sorted(files) == sorted(kept.checkpoint["segments"] if kept else [])


def test_a_blocked_backfill_names_its_records_outside_the_catalog_and_the_log(acme, worker, caplog):
    with acme.enter():
        culprit = First(book="Secret", number=9, rank=10**30)
        culprit.save()
    with release(Wider):
        backfills.build_indexes.enqueue(acme.tenant)
        worker.run()
        assert "`tenant culprits acme`" in acme.tenant.operations.get().problem
        assert "Secret" not in catalog() + caplog.text
        assert "Secret" in tenant_command("culprits", "acme")
    with acme.enter():
        culprit.delete()
    with release(Wider):
        backfills.build_indexes.enqueue(acme.tenant)
        worker.run()
    assert "No record" in tenant_command("culprits", "acme")
