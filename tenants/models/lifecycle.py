from typing import Any

from django.db import models
from django.utils import timezone

from tenants.models.placements import Placement
from tenants.models.tenants import Tenant


class Operation(models.Model):
    """Long work on a whole tenant, other than a move, and how far it has come."""

    class Kind(models.TextChoices):
        EXPORT = "export"
        RESTORE = "restore"
        BACKFILL = "backfill"
        DELETION = "deletion"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="operations")
    kind = models.CharField(max_length=20, choices=Kind)
    checkpoint = models.JSONField(default=dict, blank=True)
    # Counts checkpoints, so that of two workers on the same step only one records it.
    step = models.PositiveIntegerField(default=0)
    # Where an export's pieces lie.
    placement = models.ForeignKey(
        Placement, models.CASCADE, related_name="+", null=True, blank=True
    )
    # Why it failed.
    problem = models.TextField(blank=True)
    requested = models.DateTimeField(default=timezone.now)
    ended = models.DateTimeField(null=True, blank=True)
    # When this row goes, with whatever it left in storage.
    expires = models.DateTimeField(null=True, blank=True, db_index=True)
    # A command does the work in its own process, and holds a job that cleans up if it is killed.
    by_command = models.BooleanField(default=False)

    class Meta:
        ordering = ["-requested"]
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "kind"],
                condition=models.Q(ended=None),
                name="one_operation_of_a_kind",
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"

    def advance(self, **changes: Any) -> bool:
        """Record a step, unless someone else has recorded it or ended the operation."""
        changes["step"] = self.step + 1
        if not Operation.objects.filter(pk=self.pk, step=self.step, ended=None).update(**changes):
            return False
        vars(self).update(changes)
        return True
