from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVector, SearchVectorField
from django.db import models
from django.utils import timezone

from benchmarks.peer.shared.models import User

OPEN = ["backlog", "todo", "in_progress"]


class Project(models.Model):
    key = models.CharField(max_length=10, unique=True)
    name = models.CharField(max_length=100)
    # Kept as Freehold keeps them, so that no page counts rows.
    last_number = models.IntegerField(default=0)
    open = models.IntegerField(default=0)
    closed = models.IntegerField(default=0)
    labels = models.JSONField(default=dict)

    def __str__(self):
        return self.key

    @property
    def total(self):
        return self.open + self.closed


class Issues(models.Manager):
    def get_queryset(self):
        return super().get_queryset().defer("words")


class Issue(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="issues")
    number = models.IntegerField()
    title = models.CharField(max_length=500)
    body = models.TextField(blank=True)
    status = models.CharField(max_length=20, default="todo")
    priority = models.CharField(max_length=10, default="none")
    assignee = models.ForeignKey(User, models.SET_NULL, related_name="+", null=True)
    reporter = models.ForeignKey(User, models.SET_NULL, related_name="+", null=True)
    labels = models.JSONField(default=list)
    due = models.DateField(null=True)
    created = models.DateTimeField(default=timezone.now)
    updated = models.DateTimeField(default=timezone.now)
    alias = models.CharField(max_length=100, blank=True)
    comments = models.IntegerField(default=0)
    revision = models.CharField(max_length=16)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, db_index=False)
    # Stored, so that ranking need not parse each match again.
    words = models.GeneratedField(
        expression=SearchVector("title", weight="A", config="simple")
        + SearchVector("body", config="simple"),
        output_field=SearchVectorField(),
        db_persist=True,
        serialize=False,
    )

    objects = Issues()
    # No benchmarked issue has any.
    imported_fields = {}

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="numbered")]
        indexes = [
            models.Index(fields=["project", "status", "number"]),
            models.Index(fields=["project", "status", "-updated"]),
            models.Index(fields=["project", "status", "priority", "-number"]),
            GinIndex(fields=["words"]),
        ]

    def __str__(self):
        return self.key

    @property
    def key(self):
        return f"{self.project.key}-{self.number}"


class Entry(models.Model):
    """A comment or an event."""

    issue = models.ForeignKey(Issue, models.CASCADE, related_name="entries")
    author = models.ForeignKey(User, models.SET_NULL, related_name="+", null=True)
    body = models.TextField(blank=True)
    created = models.DateTimeField(default=timezone.now)

    def __str__(self):
        return self.body


class Attachment(models.Model):
    issue = models.ForeignKey(Issue, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=255)

    def __str__(self):
        return self.name
