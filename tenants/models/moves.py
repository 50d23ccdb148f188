from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from tenants.models.jobs import Job
from tenants.models.placements import Placement
from tenants.models.tenants import Tenant

TASK = "tenants.moves.tasks.advance_move"
STALLED_AFTER = timedelta(seconds=10)
# How the time usually divides. The rest goes to the handover.
COPY_SHARE, VERIFY_SHARE = 0.6, 0.37


class Move(models.Model):
    """A move's progress and history, for people. The route and the slots decide what happens."""

    class Phase(models.TextChoices):
        PROVISIONING = "provisioning", "Preparing storage"
        COPYING = "copying", "Copying"
        VERIFYING = "verifying", "Verifying"
        HANDING_OVER = "handing_over", "Switching over"
        DONE = "done", "Done"
        CANCELLED = "cancelled", "Cancelled"
        FAILED = "failed", "Failed"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="moves")
    # The route's term while this move is under way.
    term = models.PositiveBigIntegerField()
    source = models.ForeignKey(Placement, models.PROTECT, related_name="+")
    target = models.ForeignKey(Placement, models.PROTECT, related_name="+")
    # Kept here, since a placement can change its tier in place.
    from_tier = models.CharField(max_length=40, default="")
    to_tier = models.CharField(max_length=40, default="")
    requested_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, related_name="+", null=True, blank=True
    )
    phase = models.CharField(max_length=20, choices=Phase, default=Phase.PROVISIONING)
    total = models.PositiveBigIntegerField(default=0)
    copied = models.PositiveBigIntegerField(default=0)
    verified = models.PositiveBigIntegerField(default=0)
    # Seconds for which writes waited, by slot.
    pauses = models.JSONField(default=dict, blank=True)
    # Why it failed, or why it is waiting.
    problem = models.TextField(blank=True)
    requested = models.DateTimeField(default=timezone.now)
    # When its target was ready and work on the records began.
    started = models.DateTimeField(null=True, blank=True)
    ended = models.DateTimeField(null=True, blank=True)
    # When a worker last reported on it.
    heartbeat = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-requested"]
        constraints = [
            models.UniqueConstraint(
                fields=["tenant"], condition=models.Q(ended=None), name="one_move_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"Move {self.pk}"

    @property
    def in_place(self) -> bool:
        """Say whether the tiers differ so little that nothing is copied."""
        return self.source_id == self.target_id

    @property
    def duration(self) -> timedelta:
        return (self.ended or timezone.now()) - self.requested

    @property
    def longest_pause(self) -> float:
        return max(self.pauses.values(), default=0.0)

    @property
    def longest_pause_ms(self) -> float:
        return self.longest_pause * 1000

    @property
    def can_cancel(self) -> bool:
        return not (self.ended or self.in_place or self.phase == self.Phase.HANDING_OVER)

    @property
    def steps(self) -> list[tuple[str, str]]:
        """Return the phases of a move under way, each with "done", "current" or "ahead"."""
        phases = list(self.Phase)[:4]
        now = self.Phase.values.index(self.phase)
        marks = ["done"] * now + ["current"] + ["ahead"] * len(phases)
        return [(phase.label, mark) for phase, mark in zip(phases, marks, strict=False)]

    @property
    def percent(self) -> int:
        return 100 if self.phase == self.Phase.DONE else int(100 * self._share_done)

    @property
    def remaining(self) -> timedelta | None:
        """Return the time left at the pace so far, or None while there is too little to go by."""
        if self.ended or self.started is None or not self.copied:
            return None
        return (self.heartbeat - self.started) * (1 / self._share_done - 1)

    @property
    def stalled(self) -> bool:
        """Say whether the move is waiting for a worker."""
        now = timezone.now()
        held = self.jobs.filter(lane__isnull=False, overdue__gt=now)
        return not self.ended and now - self.heartbeat > STALLED_AFTER and not held.exists()

    @property
    def jobs(self) -> models.QuerySet[Job]:
        """Return the tenant's move jobs. One can outlast a cancel, while it makes the target."""
        return Job.objects.filter(tenant=self.tenant_id, task=TASK, failed=None)

    @property
    def _share_done(self) -> float:
        return (COPY_SHARE * self.copied + VERIFY_SHARE * self.verified) / max(self.total, 1)
