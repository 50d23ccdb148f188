"""The management stand-in is strict, or the other tests would prove little."""

import pytest
from azure.core.exceptions import HttpResponseError
from azure.mgmt.storage import StorageManagementClient

from storage_backends import Unavailable
from tenants.provisioning import connect
from tests.standins.cosmos import DummyCredential
from tests.standins.management.identity import APPLICATION, GROUP, PROVISIONER, SUBSCRIPTION
from tests.standins.management.server import ManagementStandIn

ACCOUNT = {"location": "eastus", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}}
NO_SERVICE = {"keySource": "Microsoft.Storage"}


@pytest.mark.parametrize(
    ("principal", "changes", "reason"),
    [
        (APPLICATION, {}, "AuthorizationFailed"),
        (PROVISIONER, {"properties": {"minimum_tls_version": "TLS1_2"}}, "minimum_tls_version"),
        (PROVISIONER, {"encryption": {}}, "encryption"),
        (PROVISIONER, {"properties": {"encryption": NO_SERVICE}}, "MissingEncryptionService"),
        (PROVISIONER, {"sku": {"name": "Standard"}}, "cannot be"),
    ],
)
def test_it_refuses_what_azure_would(azure, principal, changes, reason):
    trust = {"connection_verify": azure.settings["AZURE_CA_FILE"], "use_env_settings": False}
    with (
        StorageManagementClient(
            DummyCredential(principal), SUBSCRIPTION, azure.url, **trust
        ) as sdk,
        pytest.raises(HttpResponseError, match=reason),
    ):
        sdk.storage_accounts.begin_create(GROUP, "account", ACCOUNT | changes)


def test_accounts_outlast_a_restart_and_need_their_roles(
    azure, build, configure, storage_accounts, tmp_path
):
    placement = build("tables_account")
    with ManagementStandIn(azure.data_plane, storage_accounts["shared"], tmp_path) as again:
        configure(**again.settings)
        slot = connect(placement).partition(0)
        assert slot.get("a") is None
        again.state.roles.clear()
        with pytest.raises(Unavailable, match="AuthorizationPermissionMismatch"):
            slot.get("a")
