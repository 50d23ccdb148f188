import csv
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.db.models import Sum
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from tenants.lifecycle.erasure import schedule_deletion
from tenants.models import Placement, Pool
from tenants.operations.cost.capacity import HOUR, note_reservations
from tenants.operations.cost.charges import split, update_statements
from tenants.operations.cost.limits import GB
from tenants.operations.drains import start_drain
from tenants.operations.models import Charge, Footprint, Price, Reservation, Share, Usage
from tests.tenants.operations.usage import home, state_usage

# A month of 30 days.
START, END = datetime(2020, 6, 1, tzinfo=UTC), datetime(2020, 7, 1, tzinfo=UTC)
LAST_MINUTE = END - timedelta(minutes=1)


def ago(moment):
    return (timezone.now() - moment).total_seconds()


def since_june():
    for model in (Pool, Placement):
        model.objects.update(created=START)


def totals(column="total"):
    return dict(
        Charge.objects.filter(statement=START).values_list("workspace").annotate(Sum(column))
    )


@given(
    st.decimals(0, 10**8, places=6),
    st.lists(st.floats(0, 1e12), min_size=1, max_size=30).filter(any),
)
def test_parts_sum_to_the_bill_and_each_is_fair(bill, weights):
    parts = split(bill, weights)
    assert sum(parts) == bill
    for part, weight in zip(parts, weights, strict=True):
        assert part >= 0
        assert float(part) == pytest.approx(float(bill) * (weight / sum(weights)), abs=2e-6)


def test_pool_is_split_by_use_and_dedicated_capacity_is_paid_in_full(
    cosmos, acme, neighbour, make_workspace
):
    make_workspace("alone", tier="silver")
    since_june()
    state_usage(acme, ago=ago(START) - 60, request_units=2000)
    state_usage(neighbour, ago=ago(START) - 60, request_units=1000)
    state_usage(neighbour, ago=ago(START) - 60, request_units=10**6, upkeep=True)
    update_statements(LAST_MINUTE)
    # Idle autoscale of 4,000 RU/s bills 400, for 720 hours at 0.012 a hundred. One had any use.
    assert totals() == {
        "acme": Decimal("17.288"),
        "acme-two": Decimal("17.272"),
        "alone": Decimal("34.56"),
    }
    assert Charge.objects.get(resource="upkeep").request_units == 10**6


def test_autoscale_bills_each_hours_peak_once(cosmos, acme, neighbour):
    Pool.objects.update(created=START)
    note_reservations(START)
    for workspace in (acme, neighbour):
        state_usage(workspace, ago=ago(START) - 605, request_units=10_000)
    for minutes in (15, 20, 65, 190):
        note_reservations(START + timedelta(minutes=minutes))
    assert Reservation.objects.get().quantity == 20 + 3 * 4


def test_tables_bill_transactions_and_storage(tables, acme):
    since_june()
    state_usage(acme, ago=ago(START) - 60, transactions=5_000_000, blob_operations=20_000)
    Footprint.objects.create(tenant=acme.tenant, bytes=2 * GB, file_bytes=10 * GB)
    update_statements(START + timedelta(days=15))
    charge = Charge.objects.get()
    assert (charge.capacity, charge.operations) == (0, Decimal("0.18") + Decimal("0.10"))
    assert charge.storage == (Decimal("0.09") + Decimal("0.20")) / 2


def test_new_price_changes_this_month_and_no_closed_one(acme):
    since_june()
    update_statements(LAST_MINUTE)
    update_statements(END)
    closed = totals()
    Price.objects.create(item="sqlite_file", amount=730)
    update_statements(END + timedelta(minutes=1))
    assert totals() == closed == {"acme": round(Decimal(720) / 730, 6)}
    assert Charge.objects.get(statement=END).total == 1


def test_deleted_tenant_keeps_its_share_of_the_bill(acme, neighbour, worker):
    since_june()
    state_usage(acme, ago=ago(START) - 60, entities=900)
    state_usage(neighbour, ago=ago(START) - 60, entities=100)
    update_statements(LAST_MINUTE)
    before = totals()
    schedule_deletion(acme.tenant, wait=timedelta(0))
    worker.run()
    assert not Usage.objects.filter(tenant=acme.tenant).exists()
    update_statements(LAST_MINUTE)
    assert totals() == before


def test_empty_pool_is_billed_to_nobody(acme):
    Pool.objects.update(created=START)
    update_statements(LAST_MINUTE)
    assert totals() == {"": round(Decimal(720) / 730, 6)}


def test_chargeback_file_has_every_charge(acme, neighbour, operator):
    since_june()
    state_usage(acme, ago=ago(START) - 60, requests=7, entities=30)
    state_usage(neighbour, ago=ago(START) - 60, entities=10)
    update_statements(START)
    response = operator.get("/console/tenants_operations/charge/2020-06.csv")
    rows = list(csv.DictReader(response.text.splitlines()))
    assert [(row["workspace"], round(float(row["share"]), 2), row["requests"]) for row in rows] == [
        ("acme", 0.75, "7"),
        ("acme-two", 0.25, "0"),
    ]
    assert sum(Decimal(row["total"]) for row in rows) == round(Decimal(1) / 730, 6)
    assert operator.get("/console/tenants_operations/charge/2020-13.csv").status_code == 404


def test_each_hour_is_paid_by_those_who_were_there(make_workspace, worker, monkeypatch, operator):
    """A pool or a file costs 1 an hour. Nothing is purged, so a file that is left stays billed."""
    Price.objects.create(item="sqlite_file", amount=730)
    now, paid = START + timedelta(minutes=30), {}
    monkeypatch.setattr(timezone, "now", lambda: now)
    monkeypatch.setattr("time.time", lambda: now.timestamp())
    a, b, c = map(make_workspace, "abc")

    def hour():
        nonlocal now, paid
        update_statements(now)
        held = Reservation.objects.aggregate(all=Sum("quantity"))["all"]
        assert sum(totals().values()) == round(Decimal(730 * held), 6)
        before, paid, now = paid, totals(), now + HOUR
        parts = {slug: round(float(paid[slug] - before.get(slug, 0)), 3) for slug in paid}
        return {slug: part for slug, part in parts.items() if part}

    state_usage(a, entities=300)
    state_usage(b, entities=100)
    assert hour() == {"a": 0.75, "b": 0.25}
    c.move("bronze")
    assert hour() == {"a": 0.333, "b": 0.333, "c": 1.333}
    assert hour() == {"a": 0.5, "b": 0.5, "c": 1}
    state_usage(b, entities=100)
    update_statements(now)
    schedule_deletion(b.tenant, wait=timedelta(0))
    worker.run()
    assert hour() == {"b": 1, "c": 1}
    start_drain(home(a).pool)
    worker.run()
    assert hour() == {"a": 2, "c": 1}
    assert hour() == {"": 1, "a": 1, "c": 1}

    monkeypatch.undo()
    file = operator.get("/console/tenants_operations/charge/2020-06.csv").text.splitlines()
    in_all = {row["workspace"]: row["workspace_total"] for row in csv.DictReader(file)}
    assert float(in_all["c"]) == pytest.approx(16 / 3)
    for page in (f"tenants/tenant/{c.tenant.pk}/", "tenants_operations/charge/"):
        assert in_all["c"] in operator.get(f"/console/{page}").text


def test_hours_noted_by_the_last_release_stay_divided_as_they_were(acme, neighbour):
    since_june()
    state_usage(acme, ago=ago(START) - 60, entities=30)
    update_statements(START + 9 * HOUR)
    before = totals()
    Share.objects.all().delete()
    migration = import_module("tenants.operations.migrations.0003_shares_and_decisions")
    migration.share_out_open_months(apps, SimpleNamespace(connection=connection))
    update_statements(START + 10 * HOUR)
    for slug, total in totals().items():
        assert float(total - before[slug]) == pytest.approx(0.5 / 730, rel=0.15)
