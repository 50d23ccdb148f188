from django.db import models
from django.utils import timezone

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
