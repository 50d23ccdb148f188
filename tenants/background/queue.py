"""Put a job in the catalog, tell a worker of it, and keep its lease alive."""

import json
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any, NamedTuple

from celery import signature
from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from tenants.catalog import async_safe
from tenants.models import Job

logger = logging.getLogger(__name__)

# How long a message, a worker, a command or a commit may stay silent before it is presumed lost.
LEASE = timedelta(seconds=20)
# Workers hold delayed messages in memory, so a job that waits longer is sent once it is due.
LONGEST_COUNTDOWN = 60


class TaskCall(NamedTuple):
    """One call of a tenant's task. As JSON it is a list, which is a stored format."""

    tenant: str
    task: str
    arguments: dict[str, Any]
    upkeep: bool
    # Seconds between being queued and being due.
    after: float

    def job(self) -> Job:
        fields = _call(self.task, self.arguments) | due_in(self.after)
        return Job(tenant_id=self.tenant, upkeep=self.upkeep, **fields)


@async_safe
def enqueue(fields: Sequence[Any]) -> None:
    """Queue a TaskCall, given as itself or as JSON, unless the same call will start by then."""
    call = TaskCall(*fields)
    job = call.job()
    same = Job.objects.filter(tenant=job.tenant_id, digest=job.digest, lane=None, failed=None)
    if not same.filter(due__lte=job.due).exists():
        job.save()
        send(job, call.after)


def assign(subject: str, task: str, arguments: dict[str, Any], queue: str = "") -> Job:
    """Make a call its subject's one job, in place of any other, and return that job.

    A call that is running ends first. One that has just failed is left failed until it is due.
    """
    call = _call(task, arguments)
    new = call | due_in(0) | {"queue": queue, "upkeep": True}
    with transaction.atomic():
        job, is_new = Job.objects.select_for_update().get_or_create(subject=subject, defaults=new)
        replaced = job.digest != call["digest"]
        if replaced:
            Job.objects.filter(pk=job.pk).update(**call)
    if is_new:
        send(job)
    elif job.failed and (replaced or job.due <= timezone.now()):
        retry(job)
    return job


def retry(job: Job) -> None:
    """Queue a job that has failed for good once more."""
    failed = Job.objects.filter(pk=job.pk, failed__isnull=False)
    if failed.update(failed=None, attempts=0, cause="", **due_in(0)):
        send(job)
    job.failed = None


def due_in(seconds: float) -> dict[str, datetime]:
    due = timezone.now() + timedelta(seconds=seconds)
    return {"due": due, "overdue": due if seconds > LONGEST_COUNTDOWN else due + LEASE}


def send(job: Job, after: float = 0) -> None:
    """Tell a worker of a job. If the broker is down, resend_lost_jobs() does that later."""
    if after > LONGEST_COUNTDOWN:
        return
    task = "tenants.background.tasks." + ("run_management_job" if job.queue else "run_job")
    publish(task, (job.pk,), after)
    if connection.in_atomic_block:
        # A worker that is quick to take the first message does not see the row yet.
        transaction.on_commit(lambda: publish(task, (job.pk,), after))


def publish(task: str, args: tuple[Any, ...], after: float) -> None:
    """Send a Celery message whose loss only delays its work."""
    try:
        signature(task, args).apply_async(countdown=after, retry=False)
    except Exception as error:
        # Each transport has errors of its own.
        logger.warning("%s%s waits for the broker: %s", task, args, type(error).__name__)


def hold(call: TaskCall) -> Job:
    """Save a job under the caller's own lease: it runs only if the caller fails to delete it."""
    job = call.job()
    job.due = job.overdue = timezone.now() + LEASE
    job.save()
    return job


def as_held(job: Job) -> QuerySet[Job]:
    """Select the job's row, unless the caller's lease has lapsed and been taken away."""
    return Job.objects.filter(pk=job.pk, started=job.started, lane=job.lane)


@contextmanager
def heartbeat(job: Job) -> Iterator[None]:
    """Renew the caller's lease on a job, from another thread, while this block runs."""
    held, done = as_held(job), threading.Event()

    def renew() -> None:
        while not done.wait(LEASE.total_seconds() / 4):
            until = timezone.now() + LEASE
            with suppress(DatabaseError):
                held.update(due=until, overdue=until)
            connection.close()

    threading.Thread(target=renew, name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _call(task: str, arguments: dict[str, Any]) -> dict[str, Any]:
    digest = sha256(json.dumps([task, arguments], sort_keys=True).encode()).hexdigest()
    return {"task": task, "arguments": arguments, "digest": digest}
