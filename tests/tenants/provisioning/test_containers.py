"""Throughput buckets, and throughput that is redistributed among physical partitions."""

import pytest
from django.core.management import CommandError

from tenants.provisioning import set_throughput
from tenants.stores.cosmos import container_of
from tenants.tiers import Throughput
from tests.tenants.provisioning.conftest import finish, manage, tier_for


def container(azure, placement):
    return azure.data_plane.resources.container(placement.account, *container_of(placement))


def caps(azure, placement):
    buckets = container(azure, placement).buckets
    return {each["id"]: each["maxThroughputPercentage"] for each in buckets}


@pytest.mark.parametrize(
    ("tier", "expected"),
    [
        ("cosmos_partition_key", {2: 25}),
        ("cosmos_container", {2: 25}),
        ("cosmos_shared_throughput", {}),
    ],
)
def test_a_new_container_gets_the_buckets_if_it_can(azure, configure, build, tier, expected):
    configure(COSMOS_BUCKETS={"2": 25})
    assert caps(azure, build(tier)) == expected


def test_an_account_with_burst_capacity_gets_no_buckets(azure, configure, build):
    configure(COSMOS_BUCKETS={2: 25}, TIERS=[tier_for("cosmos", "container", burst_capacity=True)])
    assert caps(azure, build(None)) == {}


def test_buckets_reach_older_containers_and_outlast_scaling(azure, configure, build, worker):
    placement = build("cosmos_container")
    configure(COSMOS_BUCKETS={1: 10, 3: 50})
    assert "checked: 1." in manage("container", "buckets")
    # As if they had been set by hand.
    configure(COSMOS_BUCKETS={})
    manage("container", "buckets")
    finish(worker, set_throughput, placement, Throughput(mode="autoscale", units=3000))
    assert container(azure, placement).throughput.units == 3000
    assert caps(azure, placement) == {1: 10, 3: 50}


@pytest.fixture
def large(azure, configure, build):
    throughput = {"mode": "manual", "units": 18_000}
    configure(TIERS=[tier_for("cosmos", "partition_key", throughput=throughput)])
    return build(None)


def redistribute(placement, *how):
    return manage("container", "redistribute", "--pool", placement.pool_id, *how)


def test_a_hot_partition_takes_throughput_from_the_others_and_gives_it_back(azure, large):
    assert redistribute(large, "--partition", "0", "9000") == "Partition 0 has 9,000 RU/s.\n"
    assert container(azure, large).partition_units == [9000, 4500, 4500]
    with pytest.raises(CommandError, match="redistributed"):
        manage("pool", "throughput", large.pool_id, "--manual", "19000")
    redistribute(large, "--evenly")
    assert container(azure, large).partition_units == []


@pytest.mark.parametrize(
    ("how", "reason"), [(("7", "9000"), "are 0, 1, 2"), (("1", "10001"), "100 to 10,000")]
)
def test_an_impossible_redistribution_is_refused(large, how, reason):
    with pytest.raises(CommandError, match=reason):
        redistribute(large, "--partition", *how)


@pytest.mark.parametrize(
    ("tier", "reason"),
    [("cosmos_partition_key", "one physical partition"), ("tables_table", "needs a Cosmos DB")],
)
def test_only_a_container_with_several_partitions_is_redistributed(azure, build, tier, reason):
    with pytest.raises(CommandError, match=reason):
        redistribute(build(tier), "--partition", "0", "300")
