"""Backups in accounts that Freehold manages, where the application may make no container."""

import pytest

from tenants import Tenant
from tenants.errors import Refused
from tenants.lifecycle import backups, restores
from tenants.lifecycle.backup_restores import find_backup, restore_backup, tier_for_owners
from tenants.lifecycle.creation import create_tenant
from tenants.models import Job, Route
from tenants.moves.actions import start_move
from tenants.moves.cleanup import purge_retired_placements
from tenants.provisioning.vaults import open_vault, vaults_of
from tests.tenants.provisioning.conftest import ABROAD, KEY


def home(tenant):
    return Route.objects.get(pk=tenant).source


def back_up(tenant, worker):
    backups.back_up.enqueue(tenant)
    worker.run()
    assert not Job.objects.exclude(cause="").exists()
    [backup] = open_vault(home(tenant)).backups()
    return backup


def test_the_provisioning_worker_makes_the_container_when_it_is_first_needed(azure, worker):
    tenant = create_tenant("acme", owner="ada@example.com", tier="tables_shared_table")
    assert backups.backups_of(tenant) == []
    assert [back_up(tenant, worker)] == backups.backups_of(tenant)


def test_backups_and_restores_stay_in_the_region_and_under_the_customers_key(
    azure, worker, configure, monkeypatch
):
    configure(RETENTION=0)
    monkeypatch.setattr(restores, "time", type("Clock", (), {"sleep": lambda _: worker.run()}))
    options = {"tier": "tables_account", "region": ABROAD, "key_uri": KEY}
    tenant = create_tenant("acme", owner="ada@example.com", **options)
    backup, first = back_up(tenant, worker), home(tenant)
    assert first.files_account in open_vault(first).manifests.service_client.url

    with pytest.raises(Refused, match="Ask the service’s operator"):
        tier_for_owners(Tenant.objects.get(pk=tenant.pk))
    copy = home(restore_backup(find_backup(vaults_of(tenant)), "copy"))
    assert (copy.tier, copy.region, copy.key_uri) == tuple(options.values())

    start_move(tenant, "cosmos_account")
    worker.run()
    purge_retired_placements()
    worker.run()
    assert first.files_account not in azure.state.accounts
    assert (home(tenant).region, home(tenant).key_uri) == (ABROAD, KEY)
    assert backup in open_vault(home(tenant)).backups()
