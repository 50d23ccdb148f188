from django.db import models
from django.utils import timezone

from tenants.models.tenants import Tenant


class QueuedTask(models.Model):
    """A task that has yet to succeed. The broker only hurries it along: this row is the promise."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="queued_tasks")
    task = models.CharField(max_length=200)
    # As tenants.background.arguments packs them: ids, and never content.
    arguments = models.JSONField()
    # Of the task and its arguments, to recognise the same work asked for twice.
    digest = models.CharField(max_length=64)
    upkeep = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)
    due = models.DateTimeField(default=timezone.now)
    # When to presume that its message or its worker is lost. Empty once it has failed.
    overdue = models.DateTimeField(null=True, db_index=True)
    # While it runs: which of the tenant's few lanes it holds, and since when.
    lane = models.PositiveSmallIntegerField(null=True, blank=True)
    started = models.DateTimeField(null=True, blank=True)
    # Failures in a row, and the cause of the last.
    attempts = models.PositiveSmallIntegerField(default=0)
    cause = models.TextField(blank=True)
    failed = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["tenant", "digest"], name="task_by_digest")]
        constraints = [
            models.UniqueConstraint(fields=["tenant", "upkeep", "lane"], name="one_task_a_lane"),
            models.UniqueConstraint(
                fields=["tenant", "digest"],
                condition=models.Q(lane__isnull=False),
                name="same_task_never_runs_twice_at_once",
            ),
        ]

    def __str__(self) -> str:
        return self.task


class Round(models.Model):
    """How far a periodic task has come on its way through all tenants."""

    task = models.CharField(primary_key=True, max_length=200)
    started = models.DateTimeField()
    # The last tenant visited.
    cursor = models.UUIDField(null=True, blank=True)
    # When it last showed life. Empty between rounds.
    heartbeat = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.task
