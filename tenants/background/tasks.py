"""The job runner: lease a job, run it, retry it, and resend those that were lost."""

import traceback
from contextlib import ExitStack, suppress
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Any
from uuid import UUID

from celery import Task, current_task, shared_task
from django.db import IntegrityError, OperationalError, transaction
from django.db.models import Q
from django.utils import timezone

from storage_backends import Unavailable
from storage_backends.commits import settle
from storage_backends.store import current_store
from tenants.background.jobs import Again, Failed, handlers, upkeep_task
from tenants.background.queue import LEASE, as_held, due_in, enqueue, heartbeat, send
from tenants.background.schedule import periodic
from tenants.context import enter
from tenants.models import Job, Tenant
from tenants.signals import work_started

# The Celery queue of the one worker that has management rights on Azure.
QUEUE = "provisioning"
# How many workers one tenant's own jobs may hold at once. Its upkeep has as many again.
LANES = 2
TRANSIENT = (Unavailable, OSError, OperationalError)
ATTEMPTS = 20
# For this long, asking a subject for the same work shows its failure instead of trying again.
FAILURE_STANDS = timedelta(minutes=1)
KEEP_FAILED, KEEP_FAILED_MANAGEMENT = timedelta(days=30), timedelta(days=1)


class ManagementTask(Task):  # type: ignore[type-arg]  # generic only in the stubs
    """The base of every task that makes management calls: `@shared_task(base=ManagementTask)`."""

    def apply_async(self, *arguments: Any, **options: Any) -> Any:
        options["queue"] = QUEUE
        return super().apply_async(*arguments, **options)


def may_manage() -> bool:
    return isinstance(current_task, ManagementTask)


@shared_task
def run_job(job_id: int) -> None:
    _run(job_id, "")


@shared_task(base=ManagementTask)
def run_management_job(job_id: int) -> None:
    _run(job_id, QUEUE)


@periodic(5)
def resend_lost_jobs() -> None:
    """Take back lapsed leases, repeat overdue messages, and forget old failures.

    Brokers redeliver a dead worker's message late or never, and can lose what they hold.
    """
    now = timezone.now()
    overdue = Job.objects.filter(overdue__lt=now)
    for job in overdue.exclude(lane=None).select_related("tenant")[:200]:
        _retry_or_fail(job, "Its worker stopped.")
    waiting = overdue.filter(lane=None)
    for job in waiting.filter(tenant=None).order_by("overdue")[:500]:
        if waiting.filter(pk=job.pk).update(overdue=now + LEASE):
            send(job)
    # Tenant by tenant, so that one's backlog cannot hide another's lost message.
    backlogs = waiting.exclude(tenant=None).values_list("tenant", "upkeep").distinct()
    for tenant_id, upkeep in backlogs[:500]:
        waiting.filter(tenant=tenant_id, upkeep=upkeep).update(overdue=now + LEASE)
        _send_next(tenant_id, upkeep)
    old = Q(failed__lt=now - KEEP_FAILED) | Q(failed__lt=now - KEEP_FAILED_MANAGEMENT, queue=QUEUE)
    Job.objects.filter(old, overdue=None).delete()


@upkeep_task
def settle_commit(tenant: Tenant, slot: int, marker_key: str, calls: list[Any]) -> None:
    """Queue the calls that were held for a commit if it has landed, and otherwise fence it."""
    try:
        with enter(tenant):
            if settle(current_store(), slot, marker_key):
                for call in calls:
                    enqueue(call)
    except TRANSIENT:
        # Only the store knows whether the commit landed, so wait for it however long it is down.
        raise Again(after=LEASE.total_seconds()) from None


def cause_of(error: BaseException) -> str:
    """Say what failed and where. Most messages can quote a tenant's content, so are left out."""
    frames = traceback.extract_tb(error.__traceback__)[::-1][:4]
    places = [f"{Path(frame.filename).name}:{frame.lineno} in {frame.name}" for frame in frames]
    message = f": {error}" if isinstance(error, Unavailable) else ""
    return "\n".join([f"{type(error).__name__}{message}", *places])


def _run(job_id: int, queue: str) -> None:
    # A dropped message is sent again by the job that frees a lane, or else by resend_lost_jobs().
    if (job := _take_lease(job_id, queue)) is None:
        return
    try:
        with heartbeat(job), ExitStack() as stack:
            if job.tenant_id:
                work_started.send(
                    None, tenant_id=job.tenant_id, name=job.task, request=None, stack=stack
                )
            # Whoever can write to the catalog must not choose what the provisioning worker imports.
            if not queue and (queue, job.task) not in handlers:
                import_module(job.task.rpartition(".")[0])
            handlers[queue, job.task].run(job)
    except Again as again:
        _put_back(job, again.after, attempts=0, cause=again.cause)
    except Failed as error:
        _fail(job, str(error))
    except TRANSIENT as error:
        _retry_or_fail(job, cause_of(error))
    except Exception as error:
        _fail(job, cause_of(error))
        raise
    else:
        if not as_held(job).filter(digest=job.digest).delete()[0]:
            # Its subject may have been assigned another call meanwhile.
            _put_back(job, 0, attempts=0, cause="")
    finally:
        if job.tenant_id:
            _send_next(job.tenant_id, job.upkeep)


def _take_lease(job_id: int, queue: str) -> Job | None:
    now = timezone.now()
    # A subject's job never starts early, since Azure may have asked for a pause.
    ready = Q(subject=None) | Q(due__lte=now)
    waiting = Job.objects.filter(ready, pk=job_id, queue=queue, lane=None, failed=None)
    job = waiting.select_related("tenant").first()
    if job is None or (job.tenant and not job.upkeep and not _is_open(job.tenant)):
        return None
    # If the row has run or been assigned anew since it was read, a resend picks it up.
    unchanged = waiting.filter(started=job.started, digest=job.digest)
    for lane in range(LANES):
        with suppress(IntegrityError), transaction.atomic():
            job.lane, job.started = lane, now
            return job if unchanged.update(lane=lane, started=now, overdue=now + LEASE) else None
    return None


def _is_open(tenant: Tenant) -> bool:
    return tenant.state == Tenant.State.ACTIVE and not (tenant.suspended or tenant.delete_after)


def _put_back(job: Job, after: float, **changes: Any) -> None:
    held = as_held(job).update(lane=None, checkpoint=job.checkpoint, **due_in(after), **changes)
    # A tenant's job that is due now waits its turn in _send_next().
    if held and (after or not job.tenant_id):
        send(job, after)


def _retry_or_fail(job: Job, cause: str) -> None:
    if job.attempts + 1 < ATTEMPTS:
        _put_back(job, min(2**job.attempts, 60), attempts=job.attempts + 1, cause=cause)
    else:
        _fail(job, cause)


def _fail(job: Job, cause: str) -> None:
    now = timezone.now()
    same_call = as_held(job).filter(digest=job.digest)
    if not same_call.update(
        lane=None,
        checkpoint=job.checkpoint,
        due=now + FAILURE_STANDS,
        overdue=None,
        failed=now,
        attempts=job.attempts + 1,
        cause=cause,
    ):
        _put_back(job, 0, attempts=0, cause="")
    elif handler := handlers.get((job.queue, job.task)):
        handler.give_up(job)


def _send_next(tenant_id: UUID, upkeep: bool) -> None:
    waiting = Job.objects.filter(
        tenant=tenant_id, upkeep=upkeep, lane=None, failed=None, due__lte=timezone.now()
    )
    for job in waiting.order_by("due").only("queue")[:LANES]:
        send(job)
