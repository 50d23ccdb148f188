from django.conf import settings
from django.db import models
from django.utils import timezone

from tenants.models.pools import Pool
from tenants.models.tenants import Tenant


class Finding(models.Model):
    """Something the advisor saw. It is kept for a while after it has ended."""

    class Kind(models.TextChoices):
        DOMINANT = "dominant", "Dominates its pool"
        HOT_PARTITION = "hot_partition", "Partition near its throughput target"
        LARGE_PARTITION = "large_partition", "Partition near 20 GB"
        FULL_ACCOUNT = "full_account", "Account near its limit"
        IDLE = "idle", "Idle dedicated capacity"

    kind = models.CharField(max_length=20, choices=Kind)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="findings")
    # The id of the placement that it is about. The advice lapses when the tenant leaves that.
    placement = models.CharField(max_length=12)
    evidence = models.TextField()
    advice = models.TextField()
    # Where to move the tenant, if a move would help, and the cost of a month before and after.
    tier = models.CharField(max_length=40, blank=True)
    cost_now = models.FloatField()
    cost_after = models.FloatField()
    raised = models.DateTimeField(default=timezone.now)
    ended = models.DateTimeField(null=True, blank=True, db_index=True)

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_finding"
        ordering = ["-raised"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "placement"], condition=models.Q(ended=None), name="one_finding"
            )
        ]

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def cost_change(self) -> float:
        return self.cost_after - self.cost_now


class Drain(models.Model):
    """A closed pool whose tenants are being moved out, a few at a time."""

    pool = models.OneToOneField(Pool, models.CASCADE, primary_key=True, related_name="drain")
    requested_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, related_name="+", null=True, blank=True
    )
    requested = models.DateTimeField(default=timezone.now)
    # The last tenant tried in this sweep, and why one could not go.
    cursor = models.UUIDField(null=True, blank=True)
    problem = models.TextField(blank=True)

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_drain"

    def __str__(self) -> str:
        return f"Drain of {self.pool_id}"
