from datetime import timedelta

import pytest
from django.utils import timezone

from tenants.models import Move, Pool
from tenants.moves.cleanup import purge_retired_placements
from tenants.operations import advisor, tasks
from tenants.operations.advisor import balancer
from tenants.operations.models import Decision
from tests.tenants.operations.usage import home, state_flood, state_usage
from tests.tenants.provisioning.conftest import manage


@pytest.fixture
def balance(configure, worker):
    def balance(mode="on", **keys):
        configure(BALANCE=mode, RETENTION=0, **{f"BALANCE_{k}": v for k, v in keys.items()})
        advisor.review_load()
        balancer.relieve_pools()
        balancer.retire_pools()
        for step in (tasks.advance_drains, purge_retired_placements):
            worker.run()
            step()
        worker.run()
        return list(Decision.objects.order_by("pk").values_list("outcome", flat=True))

    return balance


@pytest.fixture
def crowded(acme, neighbour):
    state_flood(acme)
    state_usage(neighbour, requests=10, entities=1000)
    return home(acme).pool


def test_it_is_off_by_default_and_a_dry_run_changes_nothing(crowded, balance):
    advisor.review_load()
    balancer.relieve_pools()
    assert not Decision.objects.exists()
    assert balance("dry_run", MONTHLY_CAP=5) == balance("dry_run") == ["dry_run"]
    assert (Move.objects.count(), Pool.objects.count()) == (0, 1)
    assert balance() == ["dry_run", "done"]


def test_dominant_tenant_goes_to_a_quieter_pool_on_the_same_plan(crowded, acme, balance, operator):
    manage("pool", "add", "quiet", "--tier", "free")
    assert balance() == ["done"]
    assert (home(acme).pool_id, home(acme).tier) == ("quiet", "free")
    assert "Move it to quiet" in operator.get("/console/tenants_operations/decision/").text


def test_new_pools_are_opened_only_within_the_cap(crowded, acme, make_workspace, balance):
    assert balance(MONTHLY_CAP=0.9, COOL_DOWN=0) == ["refused"]
    assert "the cap is 0.90" in Decision.objects.get().summary
    assert balance(MONTHLY_CAP=1.5) == ["refused", "done"]
    assert (home(acme).pool != crowded, balancer.committed()) == (True, 1)
    Pool.objects.filter(pk=home(acme).pool_id).update(is_open=False)
    state_flood(make_workspace("second"))
    assert (balance()[-1], Pool.objects.count()) == ("refused", 2)


def test_a_tenant_that_has_just_moved_stays_for_the_cool_down(
    crowded, acme, make_workspace, balance
):
    balance(MONTHLY_CAP=10)
    crowded.is_open = False
    crowded.save(update_fields=["is_open"])
    state_usage(make_workspace("newcomer"), requests=10, entities=1000)
    state_flood(acme)
    Decision.objects.update(made=timezone.now() - timedelta(days=1))
    assert balance() == ["done"]
    assert balance(COOL_DOWN=0) == ["done", "done"]


def test_a_tenant_that_disturbs_nobody_stays(acme, neighbour, balance):
    state_flood(acme)
    assert balance(MONTHLY_CAP=10) == []


def test_idle_pool_is_emptied_and_removed_but_not_the_last(acme, neighbour, balance, worker):
    first = home(acme).pool
    Pool.objects.update(is_open=False)
    manage("pool", "add", "idle", "--tier", "free")
    neighbour.move("bronze")
    neighbour.move("free")
    Pool.objects.update(is_open=True, created=timezone.now() - timedelta(days=8))
    state_usage(acme, ago=7200, entities=10**6)
    for _ in range(3):
        outcomes = balance(COOL_DOWN=0)
    assert (outcomes, list(Pool.objects.all())) == (["done", "done"], [first])
    assert (home(neighbour).pool, home(neighbour).tier) == (first, "free")


def test_idle_pool_stays_if_the_others_have_no_room(acme, neighbour, balance):
    manage("pool", "add", "small", "--tier", "free")
    Pool.objects.filter(pk="small").update(capacity=1)
    Pool.objects.exclude(pk="small").update(created=timezone.now() - timedelta(days=8))
    assert balance() == []


def test_new_tenants_go_to_the_pool_with_the_least_load(acme, make_workspace):
    manage("pool", "add", "quiet", "--tier", "free")
    state_usage(acme, entities=300)
    balancer.measure_pools()
    assert home(make_workspace("early")).pool == home(acme).pool
    state_usage(acme, entities=100_000)
    balancer.measure_pools()
    assert home(make_workspace("late")).pool_id == "quiet"
