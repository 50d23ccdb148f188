"""The tracker's issue as a document and as a model. The model has no totals and no label index."""

from contextlib import nullcontext
from itertools import cycle

from django.db import connection, models
from django.utils import timezone

from benchmarks import data
from benchmarks.inside.moves import embedded_placement, fill
from benchmarks.report import timed
from benchmarks.web import NEW
from saas.tracker.documents import Issue
from saas.tracker.values import OPEN
from tests.support.stores import MemoryRoutes

TIMES = 60
_routes = _numbers = None


class Row(models.Model):
    project = models.CharField(max_length=10)
    number = models.IntegerField()
    title = models.CharField(max_length=500)
    body = models.TextField()
    status = models.CharField(max_length=20, default="todo")
    is_open = models.BooleanField(default=True)
    priority = models.CharField(max_length=10, default="none")
    assignee = models.EmailField(blank=True)
    reporter = models.EmailField(blank=True)
    labels = models.JSONField(default=list)
    due = models.DateField(null=True)
    created = models.DateTimeField(default=timezone.now)
    updated = models.DateTimeField(default=timezone.now)
    alias = models.CharField(max_length=100)
    comments = models.IntegerField(default=0)

    class Meta:
        app_label = "tracker"
        indexes = [
            models.Index(fields=["project", "number"]),
            models.Index(fields=["project", "is_open", "number"]),
            models.Index(fields=["project", "status", "-updated"]),
            models.Index(fields=["project", "status", "priority", "-number"]),
            models.Index(fields=["assignee", "is_open", "-number"]),
        ]

    def __str__(self):
        return self.title


def set_up(count):
    global _routes, _numbers
    fill(_routes := MemoryRoutes(embedded_placement(shared=True)), count)
    _numbers = cycle(range(1, count + 1))
    with connection.schema_editor() as editor:
        editor.create_model(Row)
    Row.objects.bulk_create(
        Row(
            project="WEB",
            number=number,
            is_open=fields["status"] in OPEN,
            reporter=data.OWNER,
            **fields | {"assignee": fields["assignee"] or ""},
        )
        for number, fields in enumerate(data.issues(count), 1)
    )


def time(name, orm):
    model = Row if orm else Issue

    def get():
        return model.objects.get(project="WEB", number=next(_numbers))

    def page():
        # A document's list leaves its body unread too.
        issues = Row.objects.defer("body") if orm else Issue.objects
        return list(issues.filter(project="WEB", is_open=True).order_by("number")[:50])

    def edit():
        issue = next(loaded)
        issue.updated = timezone.now()
        issue.save()

    def add():
        model(project="WEB", **NEW, **({"number": 0} if orm else {})).save()

    work = {"Get": get, "List of 50": page, "Save an edit": edit, "Save a new one": add}[name]
    with nullcontext() if orm else _routes.request():
        loaded = iter([get() for _ in range(TIMES)])
        return timed(work, TIMES)
