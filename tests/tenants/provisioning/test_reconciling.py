"""`tenant reconcile` from an empty catalog, on each of the eight Azure models."""

from tenants import Tenant, enter
from tenants.lifecycle.creation import create_tenant
from tenants.models import Account, Job, Placement, Pool, Route
from tenants.moves.actions import start_move
from tenants.moves.cleanup import purge_retired_placements
from tests.storage_backends.cards import Tally
from tests.support.commands import tenant_command
from tests.tenants.lifecycle.restoring import back_up, needing_a_person, put_back
from tests.tenants.provisioning.conftest import EIGHT, KEY


def rows():
    """Return all that the catalog says of where data lies, but for dates."""
    dated = {"created", "staged", "purge_after"}
    return [
        sorted(str([(k, v) for k, v in row.items() if k not in dated | skipped]) for row in table)
        for table, skipped in [
            (Account.objects.values(), {"id"}),
            (Pool.objects.values(), set()),
            (Placement.objects.values(), set()),
            (Route.objects.values("tenant", "source", "target"), set()),
        ]
    ]


def total_of(slug):
    with enter(Tenant.objects.get(slug=slug)):
        return Tally.objects.get(deck="A").total


def test_every_model_comes_back_with_its_pools_and_accounts(azure):
    totals = {}
    for number, tier in enumerate(EIGHT):
        key = KEY if tier["name"] == "tables_account" else ""
        tenant = create_tenant(f"w{number}", owner="a@example.com", tier=tier["name"], key_uri=key)
        with enter(tenant):
            Tally(deck="A", total=totals.setdefault(tenant.slug, number)).save()
    before = rows()
    put_back({})
    assert needing_a_person() == sorted(totals)
    assert rows() == before
    assert {slug: total_of(slug) for slug in totals} == totals


def test_an_account_that_was_deleted_since_the_backup_is_let_go(azure, worker, configure):
    configure(RETENTION=0)
    tenant = create_tenant("acme", owner="a@example.com", tier="tables_account")
    with enter(tenant):
        Tally(deck="A", total=7).save()
    backup = back_up()
    start_move(tenant, "cosmos_container")
    for restored in (False, True):
        if restored:
            put_back(backup)
            assert needing_a_person() == []
        worker.run()
        purge_retired_placements()
        worker.run()
        assert Placement.objects.exclude(state="purged").get().tier == "cosmos_container"
        assert (total_of("acme"), Job.objects.exclude(failed=None).exists()) == (7, False)


def test_a_workspace_is_not_given_up_while_its_key_is_revoked(azure):
    tenant = create_tenant("acme", owner="a@example.com", tier="tables_account", key_uri=KEY)
    azure.set_key_usable(KEY, False)
    assert needing_a_person() == ["acme", "storage"]
    assert Route.objects.filter(pk=tenant.pk).exists()
    tenant_command("delete", "acme", "--confirm", "acme")
    assert Tenant.objects.get().delete_after
