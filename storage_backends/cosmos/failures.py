"""What each Cosmos DB failure means to the layers above."""

from azure.core.exceptions import AzureError, ClientAuthenticationError, ServiceRequestTimeoutError
from azure.cosmos.exceptions import CosmosBatchOperationError, CosmosHttpResponseError
from requests import ConnectionError
from urllib3.exceptions import NewConnectionError

from storage_backends.errors import (
    ConditionFailed,
    PlacementGone,
    ReplyLost,
    StorageError,
    Throttled,
    TooLarge,
    Unavailable,
)

# Substatus codes.
WRITE_REGION_MOVED = 3
OWNER_MISSING = 1003
NOT_IN_REGION = 1008
PARTITION_FULL = 1014
CONTAINER_REPLACED = 1024
KEY_VAULT_DOWN = {4001, 4004, 4008}
KEY_VAULT = range(4000, 4020)


class CredentialRefused(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "Cosmos DB did not accept this service's credential. Ask the service's operator to "
            "check the account's key, role assignments and firewall with `manage.py doctor`."
        )


class KeyRevoked(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "This workspace's encryption key cannot be used. In Key Vault, check that the key "
            "exists and is enabled, and that the workspace's identity may get, wrap and unwrap "
            "it. Access can take an hour to return."
        )


class WeakConsistency(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "The Cosmos DB account's consistency is weaker than Strong, so one worker could read "
            "what another has already replaced. Run `az cosmosdb update "
            "--default-consistency-level Strong` on it. Only a single-node emulator may be exempt."
        )


def translate(error: AzureError, *, writing: bool) -> StorageError:
    """Name a failure. `writing` says that it answers a request that carried a commit."""
    if isinstance(error, CosmosBatchOperationError) and error.status_code in (404, 409, 412):
        return ConditionFailed(error.error_index)
    if isinstance(error, CosmosBatchOperationError | CosmosHttpResponseError):
        return _from_status(error, writing)
    if isinstance(error, ClientAuthenticationError):
        return CredentialRefused()
    if writing and not _never_connected(error):
        return ReplyLost("Cosmos DB did not answer a commit.")
    return Throttled("Cosmos DB could not be reached.")


def _from_status(
    error: CosmosBatchOperationError | CosmosHttpResponseError, writing: bool
) -> StorageError:
    status, substatus = error.status_code or 0, error.sub_status
    answer = f"Cosmos DB answered {status}" + (f".{substatus}" if substatus else "")
    if status == 408 or status >= 500:
        return ReplyLost(f"{answer} to a commit.") if writing else Throttled(f"{answer}.")
    if (
        status in (410, 429, 449)
        or (status == 403 and substatus in (WRITE_REGION_MOVED, NOT_IN_REGION))
        # Such as a container still being made, or a replica that lags. Neither means it is gone.
        or (status == 404 and substatus not in (None, 0, OWNER_MISSING))
        or substatus in KEY_VAULT_DOWN
    ):
        return Throttled(f"{answer}.", float(error.headers.get("x-ms-retry-after-ms", 0)) / 1000)
    if substatus in KEY_VAULT:
        return KeyRevoked()
    if status == 404:
        return PlacementGone("The Cosmos DB container, or its database, is not there.")
    if (status, substatus) == (403, PARTITION_FULL):
        return Unavailable("This part of the workspace has reached 20 GB. Delete some of it.")
    if status in (401, 403):
        return CredentialRefused()
    if status == 413:
        return TooLarge("The commit is larger than Cosmos DB accepts.")
    if status == 400 and "ConsistencyLevel" in str(error.http_error_message):
        return WeakConsistency()
    return StorageError(f"{answer}: {error.http_error_message}")


def _never_connected(error: AzureError) -> bool:
    # ServiceRequestError is no proof: it also stands for a reply that stalled half way.
    cause = error.inner_exception
    reason = getattr(cause.args[0], "reason", None) if isinstance(cause, ConnectionError) else None
    return isinstance(error, ServiceRequestTimeoutError) or isinstance(reason, NewConnectionError)
