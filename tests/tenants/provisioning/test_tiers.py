"""Tiers, choices and settings that Azure would refuse are refused first."""

import subprocess
import sys

import pytest

from tenants import Refused
from tenants.profiles import PROFILES
from tenants.provisioning import check_choice, regions_of
from tenants.provisioning.checks import check_tiers
from tenants.tiers import all_tiers, get_tier
from tests.tenants.provisioning.conftest import ABROAD, HOME, KEY, tier_for

SERVERLESS = {"mode": "serverless"}


@pytest.fixture(autouse=True)
def _subscription(configure):
    configure(
        PROFILE="cosmos",
        REGIONS=[HOME, ABROAD],
        AZURE_SUBSCRIPTION="subscription",
        AZURE_RESOURCE_GROUP="group",
        AZURE_PRINCIPALS=["web"],
        AZURE_KEY_IDENTITY="keys",
    )


def mistakes():
    return " ".join(each.msg for each in check_tiers())


@pytest.mark.parametrize("name", PROFILES)
def test_every_profile_is_sound_and_has_the_same_plans(configure, name):
    configure(PROFILE=name)
    assert mistakes() == ""
    assert [tier.name for tier in all_tiers()] == ["free", "bronze", "silver", "gold"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"silver": {"throughput": {"mode": "manual", "units": 300}}}, "at least 400"),
        ({"silver": {"throughput": {"mode": "manual", "units": 450}}}, "steps of 100"),
        ({"silver": {"throughput": {"mode": "autoscale", "units": 400}}}, "at least 1,000"),
        ({"silver": {"throughput": None}}, "needs a throughput"),
        ({"silver": {"throughput": SERVERLESS}}, "serverless has no"),
        ({"bronze": {"throughput": SERVERLESS, "priorities": False}}, "serverless has no"),
        ({"bronze": {"pool_size": 26}}, "at most 25"),
        ({"bronze": {"throughput_bucket": 1}}, "a bucket needs"),
        ({"silver": {"customer_key": True}}, "needs an own account"),
        ({"silver": {"isolation": "table"}}, "is one of cosmos/partition_key"),
        ({"silver": {"engine": "tables", "isolation": "table"}}, "are Cosmos DB's"),
        ({"gold": {"regions": ["mars"]}}, "mars"),
        ({"gold": {"replicas": {HOME: [HOME]}}}, "own region"),
        ({"silver": {"isolation": "partition_key", "backup_days": 30}}, "workload of its own"),
        ({"tin": {}}, "does not exist"),
    ],
)
def test_a_tier_that_cannot_be_built_is_reported_at_start_up(configure, changes, reason):
    configure(TIER_OPTIONS=changes)
    assert reason in mistakes()


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"PROFILE": "mongo"}, "PROFILE is one of"),
        ({"AZURE_SUBSCRIPTION": ""}, "COSMOS_ACCOUNTS"),
        ({"AZURE_PRINCIPALS": []}, "needs AZURE_RESOURCE_GROUP and AZURE_PRINCIPALS"),
        ({"REGIONS": ["West Europe"]}, "REGIONS"),
        ({"COSMOS_ACCOUNTS": {"a": {"endpoint": "http://localhost"}}}, "key or key_file"),
        ({"TIERS": [tier_for("tables", "table")] * 2}, "same name"),
        ({"TIERS": "free"}, "TIERS"),
        ({"TIER_OPTIONS": {"gold": 3}}, "TIER_OPTIONS"),
    ],
)
def test_a_mistake_in_the_settings_is_named(configure, keys, reason):
    configure(**keys)
    assert reason in mistakes()


def test_only_own_accounts_offer_every_region():
    assert regions_of(get_tier("free")) == [HOME]
    assert regions_of(get_tier("gold")) == [HOME, ABROAD]
    with pytest.raises(Refused, match=f"Choose one of: {HOME}"):
        check_choice(get_tier("free"), ABROAD)


def test_a_key_pasted_with_its_version_is_kept_without_so_that_it_can_rotate():
    assert check_choice(get_tier("gold"), "", f" {KEY}/{'0a' * 16}\n") == (HOME, KEY)


@pytest.mark.parametrize(
    "uri",
    ["tracker", "http://acme.vault.azure.net/keys/a", KEY.replace("keys", "secrets"), f"{KEY}?a"],
)
def test_what_is_not_a_key_is_refused(uri):
    with pytest.raises(Refused, match="key's identifier"):
        check_choice(get_tier("gold"), "", uri)


def test_no_key_is_taken_without_an_identity_to_use_it(configure):
    configure(AZURE_KEY_IDENTITY="")
    with pytest.raises(Refused, match="does not take"):
        check_choice(get_tier("gold"), "", KEY)


def test_the_embedded_profile_imports_no_azure_sdk(tmp_path):
    program = f"""
import sys, django
from django.conf import settings
from django.core.management import call_command
settings.FREEHOLD["DATA"] = {str(tmp_path)!r}
django.setup()
call_command("migrate", skip_checks=False)
call_command("tenant", "create", "acme", "--owner", "owner@example.com")
call_command("doctor")
assert "azure" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
