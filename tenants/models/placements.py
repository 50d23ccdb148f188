import secrets

from django.db import models

from tenants.models.pools import Pool
from tenants.models.resources import Resource
from tenants.models.tenants import Tenant


def new_placement_id() -> str:
    return secrets.token_hex(6)


class Placement(Resource):
    """One home for a tenant's data. Its id is in its keys and names, and is never reused."""

    class State(models.TextChoices):
        PENDING = "pending"
        READY = "ready"
        # Left by its tenant, and kept until `purge_after`.
        RETIRED = "retired"
        PURGED = "purged"

    id = models.CharField(primary_key=True, max_length=12, default=new_placement_id)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="placements")
    tier = models.CharField(max_length=40)
    pool = models.ForeignKey(Pool, models.PROTECT, related_name="placements", null=True, blank=True)
    # The URL of the customer's key in Key Vault, which is no secret.
    key_uri = models.CharField(max_length=255, blank=True)
    throughput_bucket = models.PositiveSmallIntegerField(null=True, blank=True)
    state = models.CharField(max_length=20, choices=State, default=State.PENDING)
    purge_after = models.DateTimeField(null=True, blank=True, db_index=True)

    def __str__(self) -> str:
        return self.id

    @property
    def own_name(self) -> str:
        """The name of each table, container or database that is this placement's alone."""
        return f"tenant{self.id}"

    @property
    def home_name(self) -> str:
        """The name of the table or blob container that holds it, whether shared or its own."""
        return str(self.pool_id) if self.model.shared else self.own_name
