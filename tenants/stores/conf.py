"""Where accounts come from: the settings, each with its key, or an Azure subscription."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from storage_backends import Unavailable
from tenants.conf import Section

Region = Annotated[str, Field(pattern=r"^[a-z0-9]{1,40}$")]
Bucket = Annotated[int, Field(ge=1, le=5)]
Percentage = Annotated[int, Field(ge=1, le=100)]


class Listed(BaseModel, frozen=True, extra="forbid"):
    """An account that exists already and is reached by key, as an emulator must be."""

    key: str = Field(default="", repr=False)
    # Read at each use, so that the key can change while Freehold runs.
    key_file: Path | None = None
    # By default the home region.
    region: Region | None = None
    # That of the tiers whose pools it holds, or "dedicated" if it waits for one tenant.
    workload: str = "shared"

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if bool(self.key) == bool(self.key_file):
            raise ValueError("give either key or key_file")
        return self

    def current_key(self) -> str:
        try:
            return self.key_file.read_text().strip() if self.key_file else self.key
        except OSError as error:
            raise Unavailable("The file that holds an account's key cannot be read.") from error


class ListedStorage(Listed, frozen=True):
    table_url: str
    blob_url: str
    # Its name in Azure, if that is not the one that it is listed under.
    name: str = ""


class ListedCosmos(Listed, frozen=True):
    endpoint: str
    # An emulator: it cannot be stale, so it need not be Strong, and it has no real throughput.
    single_node: bool = False
    serverless: bool = False


class Stores(Section):
    # Where tenants may be, as Azure spells it. The first is the home region.
    regions: list[Region] = Field(default=["local"], min_length=1)
    # Accounts that are reached by key, by name.
    storage_accounts: dict[str, ListedStorage] = {}
    cosmos_accounts: dict[str, ListedCosmos] = {}
    # The warm pool: own accounts to keep ready for each tier, in every region, or by region.
    account_stock: NonNegativeInt | dict[Region, NonNegativeInt] = 1
    # The part of a container's throughput that moves and purges may use.
    cosmos_background_share: float = Field(default=0.5, gt=0)
    # The most of its container's throughput that each throughput bucket may use.
    cosmos_buckets: dict[Bucket, Percentage] = {}

    def listed(self, service: str) -> dict[str, ListedCosmos] | dict[str, ListedStorage]:
        return self.cosmos_accounts if service == "cosmos" else self.storage_accounts


class Azure(Section):
    model_config = ConfigDict(alias_generator=lambda name: f"AZURE_{name.upper()}")

    # Where accounts are made and managed. Without it, there are only the listed ones.
    subscription: str = ""
    resource_group: str = ""
    # Object ids of the identities that web servers and ordinary workers run as.
    principals: tuple[str, ...] = Field(default=(), max_length=4)
    # Whether their data roles are assigned on each tenant's resources or once on each account.
    role_scope: Literal["tenant", "account"] = "tenant"
    # Resource id of the user-assigned identity with which accounts reach customers' keys.
    key_identity: str = ""
    # Client id of a multi-tenant application, for vaults in the customers' own directories.
    key_application: str = ""
    # Whether valet keys to shared tables are signed by user delegation, with no account key.
    table_delegation: bool = False
    # The most Cosmos DB accounts to have, and the most storage accounts in each region.
    account_limit: int = 250
    # The most role assignments to make. A subscription has 4,000 for all its purposes.
    role_limit: int = 3500
    # Seconds between looks at an operation in flight.
    poll_seconds: float = 5
    # Dotted path of a callable that returns the token credential.
    credential: str = "azure.identity.DefaultAzureCredential"
    # Endpoints, for other clouds and for stand-ins, and the certificates to trust there.
    management_url: str = "https://management.azure.com"
    cosmos_url: str = "https://{account}.documents.azure.com/"
    table_url: str = "https://{account}.table.core.windows.net"
    blob_url: str = "https://{account}.blob.core.windows.net"
    ca_file: str = ""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.subscription and not (self.resource_group and self.principals):
            raise ValueError("AZURE_SUBSCRIPTION needs AZURE_RESOURCE_GROUP and AZURE_PRINCIPALS")
        return self
