"""What the application's own identity finds in a store. Each check raises, naming the remedy."""

import secrets
from contextlib import suppress

from django.core.files.base import ContentFile

from storage_backends import StorageError, Unavailable
from storage_backends.conformance import RACERS, ContractBroken, race
from storage_backends.contract import Partition, Record, Write
from storage_backends.errors import ConditionFailed, PlacementGone
from storage_backends.retry import with_retries
from storage_backends.slots import SLOTS
from tenants.errors import Refused
from tenants.models import Placement
from tenants.provisioning.building import is_managed
from tenants.stores import connect


def check_credential() -> None:
    # Only a deployment on Azure loads its SDK.
    from azure.core.exceptions import AzureError

    from tenants.stores.identity import credential

    try:
        credential().get_token("https://storage.azure.com/.default")
    except AzureError as error:
        raise Refused(
            f"No token: {error} Attach a managed identity, and set AZURE_CLIENT_ID to its id."
        ) from error


def check_access(placement: Placement) -> None:
    try:
        _spare_slot(placement).key_range("a", "b", 1)
    except PlacementGone as error:
        raise Refused(f"{error} Restore it from a backup, or close its pool.") from error
    except Unavailable as error:
        raise Refused(f"{error} {_remedy(placement)}") from error


def is_reachable(placement: Placement) -> bool:
    with suppress(Refused, StorageError):
        check_access(placement)
        return True
    return False


def check_etags(placement: Placement) -> None:
    """Every safeguard of a move rests on this, and some emulators have got it wrong."""
    slot, key = _spare_slot(placement), f"doctor{secrets.token_hex(8)}"
    stale, bystander = Record(key, "1"), Record(f"{key}x", "1")
    try:
        [stale.version] = with_retries(lambda: slot.commit([Write(None, stale)]))
        with_retries(lambda: slot.commit([Write(stale, Record(key, "2"))]))
        with suppress(ConditionFailed):
            with_retries(
                lambda: slot.commit([Write(None, bystander), Write(stale, Record(key, "3"))])
            )
    finally:
        left = slot.key_range(key, f"{key}z", 2)
        if left:
            slot.commit([Write(record, None) for record in left])
    if left != [Record(key, "2")]:
        raise Refused(
            "The store committed a write that carried a stale ETag, so edits and moves can lose "
            "data. Use Azure itself, or a build of the emulator that honours ETags in batches."
        )


def check_races(placement: Placement) -> None:
    """Some emulators keep part of a batch that lost to a concurrent one."""
    slot, key = _spare_slot(placement), f"doctor{secrets.token_hex(8)}"
    try:
        race(slot, key, None)
    except ContractBroken as error:
        raise Refused(
            f"Concurrent batches are not atomic, so edits and moves can lose data. {error} Use "
            "Azure itself, or another build of the emulator."
        ) from error
    finally:
        left = with_retries(lambda: slot.key_range(key, f"{key}z", 2 * RACERS))
        with_retries(lambda: left and slot.commit([Write(record, None) for record in left]))


def check_files(placement: Placement) -> None:
    files = connect(placement).files
    try:
        files.delete(files.save(f"doctor{secrets.token_hex(8)}", ContentFile(b"")))
    except Unavailable as error:
        raise Refused(f"{error} {_remedy(placement)}") from error


def check_container(placement: Placement) -> None:
    # Only a tier on Cosmos DB loads its SDK.
    from storage_backends.cosmos import container_definition
    from storage_backends.cosmos.transport import operation
    from tenants.stores.cosmos import container_of, cosmos_account

    account, path = cosmos_account(placement.account), container_of(placement)
    with account.container(*path) as container, operation("metadata"):
        found = container.read()
    wanted = container_definition(shared=placement.model.shared)
    if found["partitionKey"]["paths"] != wanted["partitionKey"]["paths"]:
        raise Refused(
            f"{path} is partitioned on {found['partitionKey']['paths']}, which cannot be "
            "changed. Close its pool and add one under a new name."
        )
    policy, paths = found["indexingPolicy"], wanted["indexingPolicy"]["includedPaths"]
    indexed = {each["path"] for each in policy.get("includedPaths", [])}
    # Emulators take no notice of the policy.
    if indexed != {each["path"] for each in paths} and not account.single_node:
        raise Refused(
            f"{path} indexes {sorted(indexed)}, so queries fail or writes cost more. Set its "
            f"indexing policy to {wanted['indexingPolicy']}."
        )


def _spare_slot(placement: Placement) -> Partition:
    """Return a partition beside the tenant's slots, which no request, move or export reads."""
    return connect(placement).partition(len(SLOTS))


def _remedy(placement: Placement) -> str:
    if not placement.account:
        return "Check that the data directory is there and can be written."
    if not is_managed(placement):
        return "Check the account's endpoints and key in the settings."
    return (
        "Check that this process runs as one of AZURE_PRINCIPALS and that the account's firewall "
        "lets it in. A new role assignment can take ten minutes."
    )
