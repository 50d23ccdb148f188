"""Usage, charges, the advisor's findings and valet keys."""

from tenants.operations.models import advice, costs, usage, valet  # noqa: F401
