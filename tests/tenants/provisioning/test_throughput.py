"""Throughput is read back, and changes without a move."""

import pytest

from tenants import Refused
from tenants.models import Placement
from tenants.provisioning import connect, needs_move, provision, set_bucket, set_throughput
from tenants.tiers import Throughput, get_tier
from tests.standins import cosmos
from tests.tenants.provisioning.conftest import finish, manage, reserve, tier_for


def manual(units):
    return Throughput(mode="manual", units=units)


def autoscale(units):
    return Throughput(mode="autoscale", units=units)


def container_of(azure, placement):
    container = connect(placement).container
    return azure.data_plane.resources.container(
        placement.account, container.database, container.name
    )


def test_a_placements_throughput_changes_in_size_and_in_mode(azure, build, worker):
    placement = build("cosmos_container")
    for wanted in (manual(1500), autoscale(5000), manual(600)):
        assert not set_throughput(placement, wanted)
        finish(worker, set_throughput, placement, wanted)
        has = container_of(azure, placement).throughput
        assert has == cosmos.Throughput(units=wanted.units, autoscale=wanted.autoscale)


def test_of_two_changes_the_later_one_stands(azure, build, worker):
    placement = build("cosmos_container")
    set_throughput(placement, manual(9000))
    worker.run_one()
    finish(worker, set_throughput, placement, manual(400))
    worker.run()
    assert container_of(azure, placement).throughput.units == 400


def test_what_azure_refuses_leaves_the_catalog_telling_the_truth(azure, build, worker):
    placement = build("cosmos_database")
    finish(worker, set_throughput, placement, manual(100_000))
    with pytest.raises(Refused, match="at least 1000"):
        finish(worker, set_throughput, placement, manual(400))
    assert Placement.objects.get().throughput == 100_000


def test_a_pools_throughput_changes_for_all_its_tenants_and_not_for_one(azure, build):
    placement = build("cosmos_shared_throughput")
    with pytest.raises(Refused, match="no throughput of its own"):
        set_throughput(placement, manual(800))
    assert "up to 2,000 RU/s" in manage(
        "pool", "throughput", placement.pool_id, "--autoscale", "2000"
    )
    database = azure.data_plane.resources.database(placement.account, placement.pool_id)
    assert database.throughput == cosmos.Throughput(units=2000, autoscale=True)
    assert Placement.objects.values_list("throughput", "autoscale").get() == (2000, True)


def test_a_database_that_has_nothing_to_share_gets_no_container(azure, build, worker):
    """https://github.com/Azure/azure-cosmos-dotnet-v3/issues/1942"""
    account = build("cosmos_container").account
    placement = reserve("cosmos_shared_throughput")
    database = azure.data_plane.resources.create_database(account, placement.pool_id)
    with pytest.raises(Refused, match="should have 400 RU/s, and has none"):
        finish(worker, provision, placement)
    assert not database.containers


def test_serverless_tenants_get_accounts_of_their_own_kind_and_no_throughput(
    azure, build, configure
):
    plain = tier_for("cosmos", "container")
    configure(TIERS=[plain, plain | {"name": "pay", "throughput": {"mode": "serverless"}}])
    provisioned, placement = reserve(None), build("pay")
    assert placement.account != provisioned.account
    assert azure.data_plane.resources.account(placement.account).serverless
    assert container_of(azure, placement).throughput is None
    assert needs_move(placement, get_tier(None))


def test_a_tier_that_differs_only_in_throughput_is_reached_without_a_move(
    azure, configure, make_workspace
):
    plain = tier_for("cosmos", "container")
    more = {"name": "fast", "throughput": autoscale(4000).model_dump(), "throughput_bucket": 2}
    configure(TIERS=[plain, plain | more])
    acme = make_workspace("acme")
    acme.move("fast")
    placement = acme.tenant.placements.get()
    assert (placement.tier, connect(placement).container.throughput_bucket) == ("fast", 2)
    assert container_of(azure, placement).throughput.units == 4000


def test_a_bucket_is_set_only_where_azure_has_them(azure):
    set_bucket(placement := reserve("cosmos_partition_key"), 3)
    assert Placement.objects.get(pk=placement.pk).throughput_bucket == 3
    with pytest.raises(Refused, match="Buckets need"):
        set_bucket(reserve("cosmos_shared_throughput"), 3)


def test_by_key_throughput_changes_in_size_but_not_in_mode(db, keyed_accounts, configure, build):
    configure(TIERS=[tier_for("cosmos", "container", throughput=autoscale(1000).model_dump())])
    placement = build(None)
    if connect(placement).container.account.single_node:
        pytest.skip("Emulators cannot read throughput back.")
    assert set_throughput(placement, autoscale(3000))
    with pytest.raises(Refused, match="cannot change between"):
        set_throughput(placement, manual(400))
