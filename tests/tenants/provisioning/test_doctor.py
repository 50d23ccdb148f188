"""Going live on accounts that a template made, and each fault that `doctor` must find."""

import json
from dataclasses import replace

import pytest
from django.core.management import CommandError

from tenants import Refused
from tenants.models import Placement, Pool, Tenant
from tenants.provisioning import survey
from tenants.provisioning.doctor import examine
from tenants.provisioning.tasks import prepare_pools
from tests.standins.cosmos import Throughput, batches, gateway, indexing
from tests.support.stores import new_id
from tests.tenants.provisioning.conftest import ABROAD, HOME, manage, tier_for


@pytest.fixture
def stamp(azure, configure):
    """Return a function that registers a pool in accounts that Freehold did not make."""
    configure(TIERS=[tier_for("cosmos", "partition_key", name="free", priorities=True)])

    def register(consistency="Strong", region=HOME, account="stamp"):
        policy = {"consistencyPolicy": {"defaultConsistencyLevel": consistency}}
        azure.cosmos.add("stamp", {"location": region, "properties": policy})
        azure.storage.add("files", {"location": HOME, "properties": {}})
        name = f"free{new_id()}"
        manage(
            "pool", "add", name, "--tier", "free", "--account", account, "--files-account", "files"
        )
        return name

    return register


@pytest.fixture
def pool(stamp, worker):
    name = stamp()
    worker.run()
    return name


def faults(timeout=30):
    return {subject: fault for subject, fault in examine(timeout) if fault}


def test_a_stamp_goes_live(azure, stamp, worker, make_workspace):
    pool = stamp()
    assert "being built" in manage("pool", "list")
    worker.run()
    prepare_pools()
    report = manage("doctor")
    for check in ("worker and its roles", "consistency", "stale ETag", "indexing", "throughput"):
        assert check in report
    resources = azure.data_plane.resources
    assert not resources.items("stamp", pool, "tenants")
    assert not Tenant.objects.exists()
    assert resources.account("stamp").notes["properties"]["enablePriorityBasedExecution"]

    azure.log.clear()
    assert make_workspace("acme").tenant.placements.get().pool_id == pool
    assert not azure.log
    assert "1/1,000" in manage("pool", "list")


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        ({"consistency": "Session"}, "--default-consistency-level Strong"),
        ({"region": ABROAD}, f"is in West Europe, not {HOME}"),
        ({"account": "typo"}, "no Cosmos DB account typo"),
    ],
)
def test_an_unfit_account_is_refused_and_not_replaced(azure, stamp, worker, build, mistake, reason):
    pool = stamp(**mistake)
    worker.run()
    assert reason in faults()[f"Pool {pool}: built and counted"]
    with pytest.raises(Refused, match=reason):
        build(None)
    assert list(azure.data_plane.resources.accounts) == ["stamp"]


def test_faults_that_creep_in_are_found_each_with_its_remedy(azure, pool):
    resources = azure.data_plane.resources
    resources.set_indexing_policy("stamp", pool, "tenants", indexing.DEFAULT_POLICY)
    resources.set_throughput(
        "stamp", resources.container("stamp", pool, "tenants"), Throughput(units=900)
    )
    azure.state.roles.clear()
    azure.permissions = [
        {"actions": ["*"], "notActions": ["Microsoft.DocumentDB/databaseAccounts/sqlRole*/write"]}
    ]
    Pool.objects.update(used=3)
    found = faults()
    remedies = {
        "The provisioning worker and its roles": "identity: DocumentDB Account Contributor.",
        f"Pool {pool}: built and counted": "set `used` to 0",
        f"Pool {pool}: files": "AZURE_PRINCIPALS",
        f"Pool {pool}: partition key and indexing": "Set its indexing policy",
        f"Pool {pool}: throughput": "should have 400 RU/s, and has 900 RU/s",
    }
    assert found.keys() == remedies.keys()
    assert all(remedy in found[subject] for subject, remedy in remedies.items())


def test_an_account_that_was_weakened_is_found(azure, pool):
    azure.data_plane.resources.update_account("stamp", consistency="Session")
    assert "Strong" in faults()[f"Pool {pool}: access and consistency"]


def test_a_store_that_ignores_etags_in_batches_is_found(pool, monkeypatch):
    """https://github.com/Azure/azure-cosmos-db-emulator-docker/issues/319"""
    apply = batches._apply

    def heedless(partition, operation):
        operation.pop("ifMatch", None)
        return apply(partition, operation)

    monkeypatch.setattr(batches, "_apply", heedless)
    assert list(faults()) == [f"Pool {pool}: a stale ETag fails a transaction"]


def test_a_store_that_keeps_part_of_a_losing_batch_is_found(azure, pool, monkeypatch):
    """https://github.com/Azure/azure-cosmos-db-emulator-docker/issues/304"""
    run_batch = gateway.run_batch

    def leaky(partition, request):
        reply, operations = run_batch(partition, request), request.json()
        if reply.status == 207 and operations[-1]["operationType"] == "Create":
            run_batch(partition, replace(request, body=json.dumps(operations[-1:]).encode()))
        return reply

    monkeypatch.setattr(gateway, "run_batch", leaky)
    assert list(faults()) == [f"Pool {pool}: of concurrent batches one wins"]
    assert not azure.data_plane.resources.items("stamp", pool, "tenants")


def test_a_silent_worker_and_a_full_subscription_are_found(azure, configure):
    configure(TIERS=[tier_for("tables", "account", name="gold")], AZURE_ACCOUNT_LIMIT=0)
    found = faults(timeout=-1)
    assert "--queues=provisioning" in found["The provisioning worker and its roles"]
    assert "AZURE_ACCOUNT_LIMIT" in found["Room on Gold"]
    with pytest.raises(CommandError, match=r"Found 1 fault\."):
        manage("doctor")


def test_each_engine_is_healthy_by_key(profile, make_workspace, monkeypatch):
    # These accounts also hold other tests' workspaces, which this catalog lacks.
    listing = survey._list_by_key

    def only_ours(*account):
        homes = {each.home_name for each in Placement.objects.all()}
        return [path for path in listing(*account) if homes & {*path.split("/")}]

    monkeypatch.setattr(survey, "_list_by_key", only_ours)
    for tier in ("free", "gold"):
        make_workspace(tier, tier=tier)
    assert "a stale ETag fails a transaction" in manage("doctor")


def test_a_tier_that_was_removed_while_in_use_is_found(acme, configure):
    configure(TIERS=[{"name": "starter", "engine": "sqlite", "isolation": "shared_file"}])
    assert "cannot be opened: free." in faults()["Tiers in use"]
