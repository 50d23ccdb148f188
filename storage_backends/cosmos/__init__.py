"""Azure Cosmos DB for NoSQL. Importing this package imports its SDK."""

from storage_backends.cosmos.accounts import CosmosAccount
from storage_backends.cosmos.failures import CredentialRefused, KeyRevoked, WeakConsistency
from storage_backends.cosmos.items import container_definition
from storage_backends.cosmos.placement import Container, CosmosPlacement

__all__ = [
    "Container",
    "CosmosAccount",
    "CosmosPlacement",
    "CredentialRefused",
    "KeyRevoked",
    "WeakConsistency",
    "container_definition",
]
