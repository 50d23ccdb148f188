import json
import random
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db.models import Sum
from django.utils import timezone

from tenants import Tenant
from tenants.models import Account, Placement, Pool
from tenants.operations.cost import rates
from tenants.operations.cost.capacity import HOUR, midnight, month_of, note_reservations
from tenants.operations.cost.charges import update_statements
from tenants.operations.cost.limits import GB
from tenants.operations.models import Charge, Footprint, Price
from tenants.operations.planner.fleet import Kind, metered_fleet, read_fleet, write_fleet
from tenants.operations.planner.plans import plan, settings_to_paste
from tenants.tiers import all_tiers
from tests.support.manual import blocks
from tests.tenants.operations.usage import Memo, metered, state_usage
from tests.tenants.provisioning.conftest import manage, reserve, tier_for

pytestmark = pytest.mark.django_db

HEADER = "tenants,gigabytes,reads_per_second,writes_per_second"


def kind(tenants, gigabytes=0, reads=0, writes=0, **more):
    sizes = {"gigabytes": gigabytes, "reads_per_second": reads, "writes_per_second": writes}
    return Kind(tenants=tenants, **sizes, **more)


def models(*kinds):
    return {f"{each['engine']}/{each['isolation']}": each for each in plan(kinds)["models"]}


@pytest.fixture
def command(tmp_path):
    def run(data, *options):
        (file := tmp_path / "fleet.csv").write_bytes(data)
        return manage("plan", str(file), *options)

    return run


def test_idle_fleet_on_each_of_the_eight_models(command):
    found = json.loads(command(f"{HEADER}\n5000,0,0,0".encode(), "--json"))["models"]
    columns = ("engine", "isolation", "monthly", "accounts", "subscriptions", "feasible")
    assert [tuple(map(each.get, columns)) for each in found] == [
        ("cosmos", "partition_key", 175.2, 1, 1, True),
        ("cosmos", "shared_throughput", 7008, 11, 1, True),
        ("cosmos", "container", 175_200, 11, 1, True),
        ("cosmos", "database", 175_200, 20, 1, True),
        ("cosmos", "account", 438_000, 5000, 20, False),
        ("tables", "shared_table", 0, 1, 1, True),
        ("tables", "table", 0, 5, 1, True),
        ("tables", "account", 0, 5000, 20, False),
    ]
    assert found[-1]["limit"] == "250 storage accounts in a region"


def test_settings_planned_on_the_embedded_engine_name_only_azure_regions():
    settings = plan([kind(10), kind(1, region="westeurope")])["mix"]["settings"]
    assert settings["REGIONS"] == ["eastus", "westeurope"]
    assert sorted(tier["regions"] for tier in settings["TIERS"]) == [["eastus"], ["westeurope"]]


def test_an_edited_price_and_the_deployments_own_tier_are_used(configure):
    configure(TIERS=[tier_for("cosmos", "container")])
    Price.objects.create(item="cosmos_manual", amount=1)
    assert models(kind(2))["cosmos/container"]["monthly"] == 2 * 4 * 730


@pytest.mark.parametrize(
    ("tenant", "model", "limit"),
    [
        (kind(1, gigabytes=400), "cosmos/account", "20 GB in a partition"),
        (kind(1, writes=5000), "cosmos/container", "10,000 RU/s in a partition"),
        (kind(1, reads=400, peak=3), "tables/account", "20,000 entities/s in a storage account"),
        (kind(1, own_key=True, name="bank"), "tables/table", "bank needs a key of its own"),
    ],
)
def test_a_model_that_cannot_hold_a_tenant_names_the_limit(tenant, model, limit):
    found = models(kind(100), tenant)[model]
    assert (found["feasible"], found["limit"]) == (False, limit)


@pytest.mark.parametrize(
    ("tenant", "throughput"),
    [
        (kind(1, reads=0.1, engine="cosmos"), "serverless"),
        (kind(1, reads=100, own_throughput=True), "manual, 900 RU/s each"),
        (kind(1, reads=100, peak=8, own_throughput=True), "autoscale, up to 8,000 RU/s each"),
        (kind(1, reads=100), "pay for use"),
    ],
)
def test_the_mix_chooses_the_throughput_that_suits_the_load(tenant, throughput):
    assert [tier["throughput"] for tier in plan([tenant])["mix"]["tiers"]] == [throughput]


def test_kinds_too_small_for_a_pool_of_their_own_share_one():
    small = kind(2, reads=3, engine="cosmos")
    assert plan([small] * 7)["mix"]["monthly"] == 4 * 0.008 * 730


def test_a_few_large_tenants_do_not_size_every_pool():
    def monthly(*kinds):
        return models(*kinds)["cosmos/shared_throughput"]["monthly"]

    small, large = kind(5000), kind(10, reads=200)
    assert monthly(small, large) == pytest.approx(monthly(small) + monthly(large))


def test_no_mix_is_offered_for_a_tenant_that_fits_nowhere(command):
    assert "No mix meets" in command(f"{HEADER}\n1,1,100000,0".encode())


def test_pasted_settings_place_the_fleet_in_the_accounts_forecast(configure):
    fleet = [
        kind(30, reads=30, name="Small shops"),
        kind(3, reads=50, own_throughput=True, name="2nd"),
        kind(2, own_key=True, region="westeurope", name="bank"),
    ]
    mix, pasted = plan(fleet)["mix"], {"FREEHOLD": {}}
    exec(settings_to_paste(mix["settings"]), pasted)
    azure = {"SUBSCRIPTION": "s", "RESOURCE_GROUP": "g", "PRINCIPALS": ["p"], "KEY_IDENTITY": "k"}
    configure(**pasted["FREEHOLD"], **{f"AZURE_{key}": value for key, value in azure.items()})
    assert all(tier.request_rate <= tier.highest_rate for tier in all_tiers())
    for row in mix["tiers"]:
        for _ in range(row["tenants"]):
            assert reserve(row["tier"]).region == row["region"]
    assert Account.objects.count() == mix["accounts"] + mix["file_accounts"]
    assert [tier.customer_key for tier in all_tiers()] == [False, False, True]


@pytest.mark.parametrize(
    "text",
    [
        f'{HEADER}\r\n"5,000",1.5,0.125,2\r\n\r\n,,,\r\n',
        "\ufeffOur fleet\n\nTenants;Gigabytes;Reads per second;Writes per second;Notes\n"
        "5.000;1,5;0,125;2;Café",
        "writes_per_second\ttenants\tgigabytes\treads_per_second\r2\t5 000\t1.5\t1.25E-1",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_means_the_same_however_it_was_saved(command, text, encoding):
    assert command(text.encode(encoding)) == command(f"{HEADER}\n5000,1.5,0.125,2".encode())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "header lacks tenants"),
        (HEADER, "no tenants"),
        (f'{HEADER}\n1,"1,250",0,0', "Line 2: gigabytes is '1,250', which is ambiguous"),
        (f"{HEADER}\n5,000,1,1,1", "Line 2: it has more cells"),
        (f"{HEADER}\n1,1,1", "writes_per_second is empty"),
        (f"{HEADER}\n1,-1,1,1", "gigabytes is '-1'"),
        (f"{HEADER}\n1,nan,1,1", "gigabytes is 'nan'"),
        (f"{HEADER},own_keys\n1,1,1,1,yes", "Call it own_key"),
        (f"name,{HEADER}\na,1,1,1,1\nTotal,1,1,1,1", "Line 3: a row of totals"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(command, text, message):
    with pytest.raises(CommandError, match=message):
        command(text.encode())


@pytest.mark.parametrize("tier", ["free", "bronze", "silver"])
def test_forecast_is_within_a_tenth_of_a_simulated_days_bill(cosmos, make_workspace, tier):
    """Real reads and writes are metered, and then replayed at an uneven office-hours pace."""
    fleet = [make_workspace(f"t{number}", tier=tier) for number in range(3)]
    units = [metered(fleet[0])["request_units"]]
    for work in (lambda n: Memo(number=n).save(), lambda n: Memo.objects.get(folder="a", number=n)):
        with fleet[0].enter():
            for number in range(5):
                work(number)
        units.append(metered(fleet[0])["request_units"])
    a_write, a_read = (units[1] - units[0]) / 5, (units[2] - units[1]) / 5
    described = kind(3, 20, 40, 8, peak=3, units_per_read=a_read, units_per_write=a_write)

    start = midnight(month_of(timezone.now() - timedelta(days=62)))
    for model in (Pool, Placement):
        model.objects.update(created=start)
    chance = random.Random(0)
    for hour in range(24):
        moment = start + hour * HOUR
        for workspace in fleet if 9 <= hour < 17 else ():
            rate = described.load("cosmos") * 3 * chance.uniform(0.8, 1.2)
            state_usage(
                workspace,
                ago=(timezone.now() - moment).total_seconds() - 5,
                request_units=10 * rate,
            )
        note_reservations(moment)
    Footprint.objects.all().delete()
    Footprint.objects.bulk_create(Footprint(tenant=each.tenant, bytes=20 * GB) for each in fleet)
    update_statements(start + 24 * HOUR - timedelta(seconds=1))

    billed = float(Charge.objects.aggregate(all=Sum("total"))["all"]) * 730 / 24
    forecast = models(described)[f"cosmos/{Placement.objects.first().isolation}"]["monthly"]
    assert forecast == pytest.approx(billed, rel=0.1)
    assert (
        billed
        > 1.1 * models(kind(3, 20))[f"cosmos/{Placement.objects.first().isolation}"]["monthly"]
    )


def test_the_metered_fleet_is_forecast_at_its_bill_on_tables(tables, acme, neighbour):
    start = timezone.now() - timedelta(days=7)
    Tenant.objects.update(created=start)
    for day in range(7):
        counts = {"requests": 96_000, "commits": 9600, "transactions": 200_000}
        state_usage(acme, ago=day * 86_400, **counts)
    [found] = fleet = metered_fleet()
    assert (found.tenants, found.reads_per_second) == (2, pytest.approx(0.5, rel=0.02))
    assert (found.peak, found.units_per_read) == (pytest.approx(24, rel=0.02), rates.UNITS_A_READ)
    assert read_fleet(write_fleet(fleet)) == fleet
    [forecast] = [
        m
        for m in json.loads(manage("plan", "--json"))["models"]
        if m["isolation"] == "shared_table"
    ]
    assert forecast["monthly"] == pytest.approx(200_000 * 730 / 24 * 0.00036 / 10_000, rel=0.1)


def test_the_worked_example_prints_what_the_manual_shows(command, configure):
    configure(REGIONS=["eastus"])
    [fleet], [printed] = (blocks("isolation-models.md", language) for language in ("csv", "text"))
    assert command(fleet.encode()).startswith(printed)
