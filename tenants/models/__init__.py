"""The catalog: who the tenants are, who belongs to them, and where their data lies."""

# Each feature imports its own models from their modules. Django must see them all from here.
from tenants.models import lifecycle, pools, schemas  # noqa: F401
from tenants.models.jobs import Job
from tenants.models.members import ApiToken, Membership, Role
from tenants.models.moves import Move
from tenants.models.placements import Placement
from tenants.models.routes import Route
from tenants.models.tenants import Tenant

__all__ = ["ApiToken", "Job", "Membership", "Move", "Placement", "Role", "Route", "Tenant"]
