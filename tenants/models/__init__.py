"""The catalog: who the tenants are, who belongs to them, and where their data lies."""

from tenants.models.jobs import Job, Operation, subject_of
from tenants.models.moves import Move
from tenants.models.placements import (
    Account,
    Inventory,
    Placement,
    Pool,
    Resource,
    RoomLock,
    Route,
    Stage,
)
from tenants.models.quotas import PendingUpload, QuotaLease
from tenants.models.schemas import DocumentShape
from tenants.models.tenants import ApiToken, Membership, Profile, Role, Tenant

__all__ = [
    "Account",
    "ApiToken",
    "DocumentShape",
    "Inventory",
    "Job",
    "Membership",
    "Move",
    "Operation",
    "PendingUpload",
    "Placement",
    "Pool",
    "Profile",
    "QuotaLease",
    "Resource",
    "Role",
    "RoomLock",
    "Route",
    "Stage",
    "Tenant",
    "subject_of",
]
