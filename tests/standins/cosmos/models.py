"""Accounts and what they hold, apart from items."""

import base64
import secrets
from typing import Any, Literal

from pydantic import BaseModel, Field

LEVELS = ["Eventual", "ConsistentPrefix", "Session", "BoundedStaleness", "Strong"]


def new_key() -> str:
    return base64.b64encode(secrets.token_bytes(64)).decode()


def _new_rid() -> str:
    return secrets.token_hex(4)


class Throughput(BaseModel):
    # Request units a second: the maximum, under autoscale.
    units: int
    autoscale: bool = False


class Resource(BaseModel):
    name: str
    rid: str = Field(default_factory=_new_rid)
    throughput: Throughput | None = None
    highest_units: int = 0
    # These two are kept for the management stand-in, and throttle nothing.
    buckets: list[dict[str, Any]] = []
    # Each physical partition's share of the throughput, while the shares are uneven.
    partition_units: list[float] = []


class Container(Resource):
    partition_key: dict[str, Any]
    indexing_policy: dict[str, Any]


class Database(Resource):
    containers: dict[str, Container] = {}


class RoleAssignment(BaseModel):
    principal: str
    # "/", "/dbs/NAME" or "/dbs/NAME/colls/NAME".
    scope: str = "/"
    role: Literal["reader", "contributor"] = "contributor"


class Account(BaseModel, extra="forbid"):
    name: str
    keys: list[str] = Field(default_factory=lambda: [new_key(), new_key()])
    consistency: str = "Strong"
    region: str = "Local"
    serverless: bool = False
    # Whether keys are accepted, as opposed to Entra tokens alone.
    local_auth: bool = True
    # Whether the customer-managed key has been revoked.
    key_revoked: bool = False
    databases: dict[str, Database] = {}
    roles: dict[str, RoleAssignment] = {}
    # Kept for the caller and never read here.
    notes: dict[str, Any] = {}
