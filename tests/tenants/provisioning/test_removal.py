from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from storage_backends.cosmos.failures import CredentialRefused
from storage_backends.errors import PlacementGone
from tenants import Tenant
from tenants.lifecycle.erasure import erase_now, schedule_deletion
from tenants.models import Account, Operation, Placement, Pool
from tenants.moves.cleanup import purge_retired_placements
from tenants.provisioning import connect, placements, release
from tests.tenants.operations.usage import Memo, home
from tests.tenants.provisioning.conftest import manage


def test_a_pool_is_removed_once_its_last_copy_is_purged(profile, acme, configure, worker):
    configure(RETENTION=0)
    old = home(acme)
    with acme.enter():
        Memo(number=1).save()
    acme.move("gold")
    with pytest.raises(CommandError, match="not empty"):
        manage("pool", "remove", old.pool_id)
    purge_retired_placements()
    worker.run()
    assert manage("pool", "remove", old.pool_id) == f"Removed {old.pool_id}.\n"
    assert not Pool.objects.exists()
    assert not Account.objects.exclude(load=0).exists()
    with pytest.raises(PlacementGone):
        connect(old).partition(0).key_range("a", "b", 1)

    schedule_deletion(acme.tenant, wait=timedelta(0))
    worker.run()
    Operation.objects.update(expires=timezone.now())
    erase_now(acme.tenant)
    assert not Tenant.objects.exists()


def forget_tenants():
    Placement.objects.update(state=Placement.State.PURGED)
    Pool.objects.update(used=0)


def test_a_pool_that_only_the_catalog_calls_empty_is_left_alone(profile, acme):
    forget_tenants()
    with pytest.raises(CommandError, match="its store still holds a workspace"):
        manage("pool", "remove", home(acme).pool_id)
    with acme.enter():
        Memo(number=1).save()


def test_a_database_that_holds_a_container_is_left_alone(cosmos, make_workspace):
    bronze = make_workspace("bronze", tier="bronze")
    forget_tenants()
    with pytest.raises(CommandError, match=f"holds the container {home(bronze).own_name}"):
        manage("pool", "remove", home(bronze).pool_id)
    with bronze.enter():
        Memo(number=1).save()


@pytest.mark.parametrize("tier", ["cosmos_partition_key", "cosmos_shared_throughput"])
def test_the_provisioning_worker_removes_a_managed_pool(azure, build, drop, tier):
    drop(placement := build(tier))
    manage("pool", "remove", placement.pool_id)
    assert not Pool.objects.exists()
    with pytest.raises((CredentialRefused, PlacementGone)):
        connect(placement).partition(0).key_range("a", "b", 1)


def test_a_release_succeeds_when_another_has_just_dropped_the_roles(
    azure, build, drop, monkeypatch
):
    placement, empty = build("cosmos_container"), placements._empty

    def overtaken(*arguments):
        monkeypatch.setattr(placements, "_empty", empty)
        drop(Placement.objects.get())
        return empty(*arguments)

    monkeypatch.setattr(placements, "_empty", overtaken)
    release(placement, 10, even_if_open=True)
    assert Placement.objects.get().state == Placement.State.PURGED
