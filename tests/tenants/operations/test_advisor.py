from datetime import timedelta

import pytest
from django.utils import timezone

from tenants import Refused
from tenants.models import Placement, Pool
from tenants.operations import advisor
from tenants.operations.cost.limits import GB
from tenants.operations.models import Finding, Footprint
from tests.tenants.operations.usage import home, state_flood, state_usage


def findings():
    advisor.review_load()
    advisor.review_size_and_idleness()
    return {(each.tenant.slug, each.kind): each for each in Finding.objects.filter(ended=None)}


def test_most_of_a_quiet_pool_or_one_burst_is_not_flagged(acme, neighbour):
    state_usage(acme, requests=50, rejected=500, entities=2000)
    assert findings() == {}


def test_dominant_tenant_is_flagged_once_moved_and_cleared(acme, neighbour, worker):
    state_flood(acme)
    state_usage(neighbour, requests=10, entities=1000)
    finding = findings()["acme", "dominant"]
    assert "90% of the 10,000 records" in finding.evidence
    # Bronze's budget of 50 a second would still turn it away.
    assert finding.tier == "silver"
    assert (finding.cost_now, finding.cost_after) == pytest.approx((0.9, 1))
    assert list(findings().values()) == [finding]

    advisor.follow(finding)
    worker.run()
    assert home(acme).tier == "silver"
    with pytest.raises(Refused, match="no longer holds"):
        advisor.follow(finding)
    assert findings() == {}


def test_throttled_tenant_is_flagged_though_its_budget_keeps_its_use_low(acme, neighbour):
    state_flood(acme, entities=2000)
    state_usage(neighbour, requests=750, entities=5000)
    [(key, finding)] = findings().items()
    assert key == ("acme", "dominant")
    assert "sent 80% of the requests" in finding.evidence


def test_hot_partition_is_sent_to_more_throughput(cosmos, make_workspace):
    state_usage(make_workspace("hot", tier="silver"), request_units=35_000, hottest=35_000)
    state_usage(make_workspace("spread", tier="silver"), request_units=35_000, hottest=3000)
    [(key, finding)] = findings().items()
    assert (key, finding.tier) == (("hot", "hot_partition"), "gold")
    assert "3,500 request units a second" in finding.evidence
    assert finding.cost_change == pytest.approx((10 - 4) * 0.012 * 730)


def test_large_partition_gets_no_move_that_would_not_help(cosmos, acme, neighbour):
    Footprint.objects.create(tenant=acme.tenant, largest=17 * GB)
    Footprint.objects.create(tenant=neighbour.tenant, largest=2 * GB, bytes=30 * GB)
    [(key, finding)] = findings().items()
    assert (key, finding.tier) == (("acme", "large_partition"), "")
    assert "17.0 GB" in finding.evidence


def test_busy_storage_account_sheds_its_busiest_tenant(tables, acme, neighbour):
    state_usage(acme, entities=2_000_000)
    state_usage(neighbour, entities=3_100_000)
    finding = findings()["acme-two", "full_account"]
    assert "17,000 of its 20,000 entities/s" in finding.evidence
    assert finding.tier == "gold"


def test_cosmos_account_near_500_resources_is_flagged(cosmos, make_workspace):
    make_workspace("one", tier="bronze")
    Pool.objects.update(capacity=450, used=420)
    assert "421 of its 500" in findings()["one", "full_account"].evidence


def test_idle_capacity_goes_to_a_cheaper_plan_that_holds_it(cosmos, make_workspace):
    _, busy, large, _ = (
        make_workspace(slug, tier="silver") for slug in ("idle", "busy", "large", "young")
    )
    make_workspace("small", tier="bronze")
    old = Placement.objects.exclude(tenant__slug="young")
    old.update(created=timezone.now() - timedelta(days=8))
    state_usage(busy, ago=86_400, requests=5000)
    Footprint.objects.create(tenant=large.tenant, quotas={"members": 500_000})
    found = findings()
    assert {slug: each.tier for (slug, _), each in found.items()} == {"idle": "bronze", "large": ""}
    assert found["idle", "idle"].cost_change == pytest.approx(-4 * 0.012 * 730 / 2)
