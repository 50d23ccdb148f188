from django.db import models

from tenants.models.placements import Placement
from tenants.models.tenants import Tenant


class Route(models.Model):
    """The stored form of storage_backends.routes.ResolvedRoute.

    It has a table of its own, so that no save() of a stale Tenant can turn it back.
    """

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="route")
    term = models.PositiveBigIntegerField(default=1)
    source = models.ForeignKey(Placement, models.PROTECT, related_name="+")
    target = models.ForeignKey(Placement, models.PROTECT, related_name="+", null=True, blank=True)
    handing_over = models.BooleanField(default=False)
    write_delay = models.FloatField(default=0)
    write_delay_until = models.FloatField(default=0)
    # Which indexes hold every record; see tenants.indexes.
    indexes = models.TextField(default="", blank=True)

    def __str__(self) -> str:
        return f"{self.source_id} at term {self.term}"
