"""Own accounts: what is asked of Azure, the stock, and keys."""

import pytest
from celery import shared_task
from django.core import serializers
from django.utils import timezone

from storage_backends import Unavailable
from storage_backends.retry import with_retries
from tenants import Refused
from tenants.models import Account, Job, Placement
from tenants.moves.actions import start_move
from tenants.provisioning import ManagementTask, connect, provision
from tenants.provisioning.admins import signing_key
from tenants.provisioning.tasks import fill_warm_pool
from tests.standins.cosmos.models import new_key
from tests.standins.management.identity import KEY_IDENTITY
from tests.tenants.provisioning.conftest import ABROAD, HOME, KEY, finish, manage, reserve, tier_for


def creations(azure, provider):
    return [
        body
        for method, path, body in azure.log
        if method == "PUT" and path.split("/")[-3] == provider
    ]


def test_accounts_are_asked_for_in_the_rest_apis_own_spelling(azure, build, configure):
    """https://github.com/ansible-collections/azure/pull/2260"""
    options = {"replicas": {ABROAD: [HOME]}, "backup_days": 30, "redundancy": "ZRS"}
    options |= {"burst_capacity": True, "priorities": True}
    configure(TIERS=[tier_for("cosmos", "account", **options)], AZURE_KEY_APPLICATION="app")
    assert connect(build(None, region=ABROAD, key_uri=KEY)).container.priorities

    [cosmos], [storage] = (
        creations(azure, "Microsoft.DocumentDB"),
        creations(azure, "Microsoft.Storage"),
    )
    identity = {"type": "UserAssigned", "userAssignedIdentities": {KEY_IDENTITY: {}}}
    assert {(each["location"], each["identity"] == identity) for each in (cosmos, storage)} == {
        (ABROAD, True)
    }
    assert cosmos["properties"] == cosmos["properties"] | {
        "locations": [
            {"locationName": ABROAD, "failoverPriority": 0},
            {"locationName": HOME, "failoverPriority": 1},
        ],
        "backupPolicy": {
            "type": "Continuous",
            "continuousModeProperties": {"tier": "Continuous30Days"},
        },
        "keyVaultKeyUri": KEY,
        "defaultIdentity": f"UserAssignedIdentity={KEY_IDENTITY}&FederatedClientId=app",
        "enableBurstCapacity": True,
        "enablePriorityBasedExecution": True,
    }
    assert storage["sku"] == {"name": "Standard_ZRS"}
    assert storage["properties"]["encryption"] == {
        "keySource": "Microsoft.Keyvault",
        "keyvaultproperties": {"keyvaulturi": "https://acme.vault.azure.net", "keyname": "tracker"},
        "identity": {"userAssignedIdentity": KEY_IDENTITY, "federatedIdentityClientId": "app"},
        "services": {"blob": {"keyType": "Account"}, "table": {"keyType": "Account"}},
    }


def test_stock_is_kept_by_region_used_first_and_replaced(azure, build, worker, configure):
    configure(TIERS=[tier_for("cosmos", "account")], ACCOUNT_STOCK={ABROAD: 1})
    fill_warm_pool(), fill_warm_pool(), worker.run()
    stock = Account.objects.warm_pool()
    assert set(stock.values_list("region", "ready")) == {(ABROAD, True)}
    assert f"Warm pool in {ABROAD}: 1 of 1 Cosmos DB accounts ready." in manage("pool", "list")
    names = set(stock.values_list("name", flat=True))

    assert reserve(None, region=ABROAD, key_uri=KEY).account not in names
    azure.log.clear()
    placement = build(None, region=ABROAD)
    assert {placement.account, placement.files_account} == names
    assert not creations(azure, "Microsoft.DocumentDB")
    fill_warm_pool()
    assert stock.count() == 2


def test_an_account_that_is_taken_while_being_stocked_is_made_once(azure, worker, configure):
    configure(TIERS=[tier_for("tables", "account")], ACCOUNT_STOCK={HOME: 1})
    fill_warm_pool(), worker.run_one()
    provision(placement := reserve(None))
    worker.run()
    assert provision(placement)
    assert list(azure.state.accounts) == [placement.account]


@pytest.mark.parametrize("tier", ["cosmos_account", "tables_account"])
def test_a_key_that_may_not_be_used_is_refused_and_nothing_is_left(azure, build, drop, tier):
    azure.set_key_usable(KEY, False)
    with pytest.raises(Refused, match="may not"):
        build(tier, key_uri=KEY)
    drop(Placement.objects.get())
    assert not Account.objects.exists()


def test_an_account_that_failed_is_made_afresh_once_its_key_may_be_used(azure, build, worker):
    azure.set_key_usable(KEY, False)
    with pytest.raises(Refused, match="may not"):
        build("cosmos_account", key_uri=KEY)
    azure.set_key_usable(KEY, True)
    Job.objects.update(due=timezone.now())
    finish(worker, provision, placement := Placement.objects.get())
    assert list(azure.data_plane.resources.accounts) == [placement.account]


def test_one_workspace_cannot_name_anothers_key(azure):
    reserve("tables_account", key_uri=KEY)
    with pytest.raises(Refused, match="Another workspace uses this key"):
        reserve("cosmos_account", key_uri=KEY.upper())


@pytest.mark.parametrize("engine", ["cosmos", "tables"])
def test_a_revoked_key_is_that_workspaces_503_and_it_can_still_be_deleted(
    azure, configure, make_workspace, worker, drop, engine
):
    configure(TIERS=[tier_for("sqlite", "shared_file"), tier_for(engine, "account", name="gold")])
    acme, neighbour = make_workspace("acme"), make_workspace("other")
    placement = start_move(acme.tenant, "gold", key_uri=KEY).target
    worker.run()
    azure.set_key_usable(KEY, False)
    reply = acme.api().get(acme.url("api/v1/books"))
    assert (reply.status_code, "encryption key" in reply.json()["detail"]) == (503, True)
    assert neighbour.api().get(neighbour.url("api/v1/books")).status_code == 200
    azure.set_key_usable(KEY, True)
    assert acme.api().get(acme.url("api/v1/books")).status_code == 200

    azure.set_key_usable(KEY, False)
    drop(placement)
    assert placement.files_account not in azure.state.accounts


@shared_task(base=ManagementTask)
def fetch_key(account):
    return signing_key(account).named_key.key


def test_a_signing_key_is_fetched_afresh_and_is_never_in_the_catalog(azure, build):
    name = build("tables_table").account
    for _ in range(2):
        azure.state.accounts[name].keys[0] = key = new_key()
        assert fetch_key.apply([name]).get() == key
        assert key not in serializers.serialize(
            "json", [*Account.objects.all(), *Placement.objects.all()]
        )


def test_keys_in_files_are_rotated_without_a_restart(
    db, cosmos_standin, storage_accounts, configure, build, drop, tmp_path
):
    name, storage = "rotating", dict(storage_accounts["shared"])
    cosmos_file, storage_file = tmp_path / "cosmos", tmp_path / "storage"
    cosmos_file.write_text(cosmos_standin.resources.create_account(name).keys[0] + "\n")
    storage_file.write_text(storage_key := storage.pop("key"))
    configure(
        TIERS=[tier_for("cosmos", "container")],
        COSMOS_ACCOUNTS={
            name: {"endpoint": cosmos_standin.endpoint(name), "key_file": cosmos_file}
        },
        STORAGE_ACCOUNTS={"shared": storage | {"key_file": storage_file}},
    )
    placement = build(None)

    cosmos_file.write_text(cosmos_standin.resources.update_account(name, keys=[new_key()]).keys[0])
    assert with_retries(lambda: connect(placement).partition(0).get("a")) is None
    # Azurite's key is fixed, so here it is the file that goes wrong and comes right.
    storage_file.write_text(new_key())
    with pytest.raises(Unavailable):
        connect(placement).files.listdir("")
    storage_file.write_text(storage_key)
    assert connect(placement).files.listdir("")[1] == []
    drop(placement)
