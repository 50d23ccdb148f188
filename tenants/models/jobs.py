"""Unfinished work: the job queue, and the progress of long operations on a tenant."""

from typing import Any

from django.db import models
from django.utils import timezone

from tenants.models.placements import Placement
from tenants.models.tenants import Tenant


def subject_of(row: models.Model) -> str:
    """Return the `subject` of the job that works on a catalog row."""
    return f"{row._meta.label_lower}:{row.pk}"


class Job(models.Model):
    """Work that has yet to succeed. A Celery message only tells a worker to look at this row."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="jobs", null=True, blank=True)
    # What it works on, if not a tenant. A subject has one job, so a drop cannot overtake a build.
    subject = models.CharField(max_length=220, null=True, blank=True, unique=True)
    # The Celery queue, unless it is the default one.
    queue = models.CharField(max_length=20, blank=True, default="")
    task = models.CharField(max_length=200)
    # As tenants.background.arguments packs them: ids, and never content.
    arguments = models.JSONField()
    # Of the task and its arguments, to recognise the same work asked for twice.
    digest = models.CharField(max_length=64)
    # What one run leaves for the next: a sweep's cursor, or the URL of an Azure operation.
    checkpoint = models.JSONField(default=dict, blank=True)
    upkeep = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)
    due = models.DateTimeField(default=timezone.now)
    # When its lease ends, or its message is presumed lost. Empty once it has failed.
    overdue = models.DateTimeField(null=True, db_index=True)
    # Set while it runs: which of the tenant's few lanes it holds.
    lane = models.PositiveSmallIntegerField(null=True, blank=True)
    # When a worker last took it. This tells one lease from the next.
    started = models.DateTimeField(null=True, blank=True)
    # Failures in a row, and why it last failed or had to wait.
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
        return f"{self.task} {self.subject}" if self.subject else self.task


class Operation(models.Model):
    """Long work on a whole tenant, other than a move, and how far it has come."""

    class Kind(models.TextChoices):
        EXPORT = "export"
        RESTORE = "restore"
        BACKFILL = "backfill"
        DELETION = "deletion"
        BACKUP = "backup"
        # One of its backups is being restored as another tenant.
        COPY = "copy", "Restore of a backup"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="operations")
    kind = models.CharField(max_length=20, choices=Kind)
    checkpoint = models.JSONField(default=dict, blank=True)
    # Counts checkpoints, so that of two workers on the same step only one records it.
    step = models.PositiveIntegerField(default=0)
    # Where an export's or a backup's pieces lie.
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
