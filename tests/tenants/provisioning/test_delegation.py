"""Valet keys that are signed by user delegation."""

import pytest
from azure.core.credentials import AzureSasCredential
from azure.data.tables import TableClient

from storage_backends import Unavailable
from tenants.operations.models import ValetKey
from tenants.operations.valet.keys import collect_key, issue_key
from tests.standins.management.identity import APPLICATION


@pytest.fixture
def owner(azure, configure, make_workspace):
    configure(AZURE_TABLE_DELEGATION=True)
    return lambda tier: make_workspace("acme", tier=tier).tenant.memberships.first()


def test_a_key_to_a_shared_table_is_signed_at_once_with_no_account_key(azure, owner):
    member = owner("tables_shared_table")
    with pytest.raises(Unavailable, match="Storage Table Delegator"):
        issue_key(member, "A report", 5)
    assert not ValetKey.objects.exists()

    azure.table_tokens.delegators.add(APPLICATION)
    azure.log.clear()
    url = collect_key(ValetKey.objects.get(pk=issue_key(member, "A report", 60).pk))
    trust = {"connection_verify": azure.settings["AZURE_CA_FILE"], "use_env_settings": False}
    address, _, token = url.partition("?")
    table = TableClient.from_table_url(address, credential=AzureSasCredential(token), **trust)
    rows = table.list_entities()
    assert len({row["PartitionKey"] for row in rows}) == 16
    assert not azure.log


def test_a_key_to_an_own_table_stays_revocable(azure, owner, worker):
    key = issue_key(owner("tables_table"), "A report", 5)
    worker.run()
    key.refresh_from_db()
    assert f"si={key.pk.hex}" in collect_key(key)
