"""Put a job in the catalog, and tell a worker of it."""

import json
import logging
from collections.abc import Sequence
from datetime import timedelta
from hashlib import sha256
from typing import Any, NamedTuple

from celery import signature
from django.db import connection, transaction
from django.utils import timezone

from tenants.catalog import async_safe
from tenants.models.background import QueuedTask

logger = logging.getLogger(__name__)

# How long a message, a worker or a commit may stay silent before it is presumed lost.
PATIENCE = timedelta(seconds=20)


class Job(NamedTuple):
    """One call of a task. As JSON it is a list, which is a stored format."""

    tenant: str
    task: str
    arguments: dict[str, Any]
    upkeep: bool
    # Seconds between being queued and being due.
    after: float

    def row(self) -> QueuedTask:
        call = json.dumps([self.task, self.arguments], sort_keys=True)
        due = timezone.now() + timedelta(seconds=self.after)
        return QueuedTask(
            tenant_id=self.tenant,
            task=self.task,
            arguments=self.arguments,
            digest=sha256(call.encode()).hexdigest(),
            upkeep=self.upkeep,
            due=due,
            overdue=due + PATIENCE,
        )


@async_safe
def enqueue(fields: Sequence[Any]) -> None:
    """Queue a job, given as itself or as JSON, unless the same call will start by then."""
    job = Job(*fields)
    row = job.row()
    same = QueuedTask.objects.filter(tenant=row.tenant_id, digest=row.digest, lane=None)
    if same.filter(failed=None, due__lte=row.due).exists():
        return
    row.save()
    send(row.pk, job.after)
    if connection.in_atomic_block:
        # A worker that is quick to take the first message does not see the row yet.
        transaction.on_commit(lambda: send(row.pk, job.after))


def send(job_id: int, after: float = 0) -> None:
    """Tell a worker of a job. If the broker is down, or the wait is long, the sweep does that."""
    if after <= 3 * PATIENCE.total_seconds():
        publish("tenants.background.tasks.run_job", (job_id,), after)


def publish(task: str, args: tuple[Any, ...], after: float) -> None:
    """Send a Celery message whose loss only delays its work."""
    try:
        signature(task, args).apply_async(countdown=after, retry=False)
    except Exception as error:
        # Each transport has errors of its own.
        logger.warning("%s%s waits for the broker: %s", task, args, type(error).__name__)
