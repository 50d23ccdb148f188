"""Room in pools, accounts and the subscription. Only the catalog is touched."""

import pytest
from django.core.management import CommandError

from tenants import Refused
from tenants.models import Account, Placement, Pool, Stage
from tenants.provisioning import NoRoom, close_pool
from tenants.provisioning.allocation import give_back
from tests.tenants.provisioning.conftest import ABROAD, HOME, manage, reserve, tier_for

NOWHERE = {"table_url": "http://localhost:1", "blob_url": "http://localhost:1", "key": "a2V5"}


@pytest.fixture
def tiers(db, configure):
    configure(
        REGIONS=[HOME, ABROAD],
        AZURE_SUBSCRIPTION="subscription",
        AZURE_RESOURCE_GROUP="group",
        AZURE_PRINCIPALS=["web"],
    )
    return lambda *tiers, **keys: configure(TIERS=list(tiers), **keys)


def fills():
    return list(Pool.objects.values_list("used", "capacity"))


def loads(service):
    return list(Account.objects.filter(service=service).values_list("load", flat=True))


def test_the_26th_container_on_shared_throughput_opens_another_database(tiers):
    tiers(tier_for("cosmos", "shared_throughput"))
    for _ in range(26):
        reserve(None)
    assert (fills(), loads("cosmos")) == ([(25, 25), (1, 25)], [52])


def test_no_account_is_given_more_than_500_databases_and_containers(tiers):
    """https://github.com/MicrosoftDocs/azure-docs/issues/122487"""
    tiers(tier_for("cosmos", "database", pool_size=240))
    first = reserve(None)
    Pool.objects.update(used=240)
    rest = [reserve(None) for _ in range(11)]
    assert (fills(), loads("cosmos")) == ([(240, 240), (10, 10), (1, 240)], [500, 480])
    assert [each.account == first.account for each in rest] == [True] * 10 + [False]


def test_a_storage_account_takes_tenants_up_to_20000_operations_a_second(tiers):
    tiers(tier_for("tables", "table", operations=6000))
    assert len({reserve(None).account for _ in range(4)}) == 2
    assert loads("storage") == [18_000, 18_000]


def test_move_targets_and_retired_placements_hold_their_room_until_released(tiers):
    tiers(tier_for("tables", "table", pool_size=2))
    retired, _target = reserve(None), reserve(None)
    Placement.objects.filter(pk=retired.pk).update(state=Placement.State.RETIRED)
    assert reserve(None).pool != retired.pool
    retired.advance(Stage.EMPTIED)
    give_back(retired)
    give_back(retired)
    assert fills() == [(1, 2), (1, 2)]
    assert reserve(None).pool == retired.pool


def test_regions_and_workloads_share_no_pool_and_no_account(tiers):
    plain = tier_for("tables", "table", regions=[HOME, ABROAD])
    tiers(plain, plain | {"name": "premium", "workload": "premium"})
    placements = [reserve(None), reserve(None, region=ABROAD), reserve("premium")]
    assert [each.region for each in placements] == [HOME, ABROAD, HOME]
    assert len({each.account for each in placements}) == 3


def test_cosmos_accounts_are_limited_in_the_subscription_and_storage_ones_by_region(tiers):
    tiers(tier_for("tables", "account"), tier_for("cosmos", "account"), AZURE_ACCOUNT_LIMIT=1)
    reserve("cosmos_account")
    with pytest.raises(NoRoom, match="all 1 Cosmos DB accounts"):
        reserve("cosmos_account", region=ABROAD)
    with pytest.raises(NoRoom, match="all 1 storage accounts"):
        reserve("tables_account")
    reserve("tables_account", region=ABROAD)
    assert (Account.objects.count(), Placement.objects.count()) == (3, 2)


def test_role_assignments_are_counted_and_a_wider_scope_needs_fewer(tiers, configure):
    tiers(tier_for("tables", "table"), AZURE_ROLE_LIMIT=5)
    reserve(None), reserve(None)
    with pytest.raises(NoRoom, match="AZURE_ROLE_SCOPE"):
        reserve(None)
    assert fills() == [(2, 500)]
    configure(AZURE_ROLE_SCOPE="account")
    assert reserve(None).pool.used


def test_with_only_listed_accounts_a_refusal_says_what_to_list(tiers):
    listed = {"spare": NOWHERE | {"workload": "dedicated"}}
    tiers(tier_for("tables", "account"), AZURE_SUBSCRIPTION="", STORAGE_ACCOUNTS=listed)
    with pytest.raises(NoRoom, match=f"region {ABROAD}"):
        reserve(None, region=ABROAD)
    first = reserve(None)
    with pytest.raises(NoRoom, match="STORAGE_ACCOUNTS with the workload 'dedicated'"):
        reserve(None)
    give_back(first)
    assert reserve(None).account == "spare"


def test_a_closed_pool_takes_nobody_and_its_account_can_be_closed_too(tiers):
    tiers(tier_for("tables", "table"))
    first = reserve(None)
    close_pool(first.pool)
    second = reserve(None)
    assert (second.pool != first.pool, second.account) == (True, first.account)
    with pytest.raises(NoRoom, match="closed"):
        reserve(None, pool=first.pool)
    manage("pool", "close", second.pool_id, "--account")
    assert reserve(None).account != first.account
    manage("pool", "reopen", first.pool_id)
    assert reserve(None).pool == first.pool


def test_a_pool_for_another_workload_is_filled_only_by_name(tiers):
    tiers(tier_for("tables", "shared_table"), tier_for("tables", "table"))
    manage("pool", "add", "noisy", "--tier", "tables_shared_table", "--workload", "noisy")
    assert reserve(None).pool_id != "noisy"
    assert reserve(None, pool="noisy").pool_id == "noisy"
    with pytest.raises(Refused, match="another kind"):
        reserve("tables_table", pool="noisy")
    with pytest.raises(Refused, match="not in the region"):
        reserve(None, pool=Pool.objects.create(**far_pool()), region=HOME)


def far_pool():
    kind = {"engine": "tables", "isolation": "shared_table"}
    return {"name": "far", "region": ABROAD, "capacity": 1, **kind}


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("add Free-1 --tier tables_table", "small letters and digits"),
        ("add first --tier tables_table", "already a pool"),
        ("add other --tier tables_account", "has no pools"),
        ("add other --tier tables_table --account a_b", "cannot be a storage account's name"),
        ("add other --tier tables_table --files-account abc", "no use for"),
        (f"add other --tier tables_table --account stamp --region {ABROAD}", f"is in {HOME}"),
        ("add other --tier tables_table --account stamp", "limit of 20,000"),
        ("close other", "no pool"),
        ("throughput first --manual 100", "at least 400"),
        ("throughput first --manual 400", "no throughput of its own"),
    ],
)
def test_a_pool_command_that_cannot_be_done_says_why(tiers, arguments, reason):
    tiers(tier_for("tables", "table", operations=40), tier_for("tables", "account"))
    manage("pool", "add", "first", "--tier", "tables_table", "--account", "stamp")
    with pytest.raises(CommandError, match=reason):
        manage("pool", *arguments.split())


def test_placing_a_tenant_takes_the_same_few_statements_however_full_the_catalog_is(
    db, django_assert_num_queries
):
    reserve("free")
    full = {"engine": "sqlite", "isolation": "shared_file", "capacity": 1, "used": 1}
    Pool.objects.bulk_create(Pool(name=f"full{number}", **full) for number in range(50))
    # The tenant; a savepoint and its release; the lock, the pool, its count and the placement.
    with django_assert_num_queries(7):
        reserve("free")
