"""`doctor --conformance`: what it says first, what it finds, and that it leaves nothing."""

import io
import re
import time
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

from storage_backends import conformance
from storage_backends.moves import mover
from tenants.conformance import Run, RunPlan, leftovers
from tenants.conformance.plan import UNITS_A_TIER
from tenants.conformance.run import FIRST_RECORDS
from tenants.models import Account, Placement, Pool, Tenant
from tests.standins.management.identity import APPLICATION
from tests.standins.management.wire import Refusal
from tests.tenants.provisioning.conftest import manage, tier_for


@pytest.fixture(autouse=True)
def working(transactional_db, keep_working, worker, monkeypatch):
    clock = SimpleNamespace(sleep=lambda seconds: worker.run(), monotonic=time.monotonic)
    monkeypatch.setattr("tenants.lifecycle.erasure.time", clock)


@pytest.fixture
def brief(monkeypatch):
    """Keep one of the contract's checks. test_contract.py runs them all on each engine."""
    monkeypatch.setattr(conformance, "CHECKS", conformance.CHECKS[:1])


@pytest.fixture
def no_moves(monkeypatch):
    monkeypatch.setattr(RunPlan, "ring", property(lambda plan: plan.tiers))


def prove(*tiers):
    out = io.StringIO()
    try:
        call_command("doctor", "--conformance", *tiers, "--no-input", stdout=out)
    except CommandError as error:
        out.write(str(error))
    assert not leftovers()
    return out.getvalue()


def assert_nothing_is_left(azure):
    assert not Pool.objects.exists()
    assert not Placement.objects.exclude(state=Placement.State.PURGED).exists()
    assert not Account.objects.exclude(load=0).exists()
    assert not any(each.databases for each in azure.data_plane.resources.accounts.values())
    assert not any(any(each.holds.values()) for each in azure.state.accounts.values())


def test_it_says_what_it_will_make_and_spend_and_asks_first(azure, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "no")
    out = io.StringIO()
    with pytest.raises(CommandError, match="Nothing was created"):
        call_command("doctor", "--conformance", "tables_table", "cosmos_container", stdout=out)
    for fact in ("A table of its own, eastus", "400 RU/s", "up to 12,000 RU/s", "costs 1.47"):
        assert fact in out.getvalue()
    assert not any([Tenant.objects.exists(), Pool.objects.exists(), azure.log])


def test_a_ring_is_checked_measured_and_removed(azure, configure, brief):
    models = [("tables", "shared_table"), ("cosmos", "container"), ("tables", "account")]
    configure(TIERS=[tier_for(*model) for model in models])
    azure.table_tokens.delegators.add(APPLICATION)
    report = prove()
    assert report.endswith("No faults found.\n"), report
    for passed, times in {
        "move, losing no write or file": 3,
        "a valet key keeps to its bounds": 2,
        "so does a user-delegation SAS": 1,
        "Redistributing throughput": 1,
    }.items():
        assert len(re.findall(f"^ok .*{passed}", report, re.M)) == times, report
    assert re.search(r"read 1 KB took [\d.]+ ms, 2.0 RU \(estimate 2\)", report)
    assert report.count("paused writes for at most") == 3
    assert_nothing_is_left(azure)


def test_the_estimates_are_near_the_stand_ins_charges(azure, no_moves):
    report = prove("cosmos_partition_key")
    assert report.endswith("No faults found.\n"), report
    pairs = re.findall(r"([\d.]+) RU \(estimate ([\d.]+)\)", report.replace(",", ""))
    assert len(pairs) == 5
    assert float(pairs[-1][1]) == UNITS_A_TIER
    for measured, estimate in pairs:
        assert float(measured) == pytest.approx(float(estimate), rel=0.15), report
    assert_nothing_is_left(azure)


@pytest.mark.parametrize("in_use", [False, True])
def test_delegation_that_fails_is_a_fault_only_where_it_is_used(
    azure, configure, brief, no_moves, in_use
):
    configure(AZURE_TABLE_DELEGATION=in_use)
    report = prove("tables_shared_table")
    assert "Storage Table Delegator" in report
    assert ("Found 1 fault." in report) is in_use


@pytest.mark.parametrize("profile", ["tables"], indirect=True)
def test_a_store_that_ignores_a_keys_range_is_found(profile, brief, no_moves):
    report = prove("bronze")
    assert "read another workspace's row and listed another workspace's rows." in report
    assert "Found 1 fault." in report


def test_a_refused_build_is_reported_and_removed(azure, brief, monkeypatch):
    def refuse(*arguments):
        raise Refusal(400, "BadRequest", "No more containers.")

    monkeypatch.setattr(azure.data_plane.resources, "create_container", refuse)
    assert "No more containers." in prove("tables_table", "cosmos_partition_key")
    assert_nothing_is_left(azure)


def test_writes_go_on_during_moves_and_one_that_is_lost_is_found(acme, brief, worker, monkeypatch):
    step, write, runs = mover.step, Run._write, []

    def forgetful(run, *files):
        write(run, *files)
        runs.append(run)

    def step_and_write(*arguments):
        if not runs[0]._write_until_moved() and len(runs) == FIRST_RECORDS + 2:
            runs[0]._written.append(conformance.record("never stored"))
        return step(*arguments)

    monkeypatch.setattr(Run, "_write", forgetful)
    monkeypatch.setattr(mover, "step", step_and_write)
    assert re.search("FAULT +Bronze: move, losing no write", prove())
    assert list(Tenant.objects.filter(state=Tenant.State.ACTIVE)) == [acme.tenant]


def test_an_interrupted_run_is_removed_and_a_killed_one_can_be(make_workspace, brief, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    lookalike = make_workspace("conformance0123456789ab").tenant
    monkeypatch.setattr(Run, "_write_until_moved", interrupt)
    with pytest.raises(KeyboardInterrupt):
        prove()
    assert not leftovers()
    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        killed.setattr("tenants.conformance.clean_up", interrupt)
        prove()
    with pytest.raises(CommandError, match="--clean-up"):
        manage("doctor", "--conformance", "--no-input")
    manage("doctor", "--clean-up")
    assert list(Tenant.objects.exclude(state=Tenant.State.DELETING)) == [lookalike]
    assert Pool.objects.get() == lookalike.route.source.pool
