"""Run jobs, a few of each tenant's at a time, and send again those that were lost."""

import traceback
from contextlib import AbstractContextManager, ExitStack, suppress
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Any
from uuid import UUID

from celery import shared_task
from django.db import IntegrityError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from storage_backends import Unavailable
from storage_backends.commits import settle
from storage_backends.store import current_store
from tenants.background.heartbeat import beating
from tenants.background.jobs import Again, TenantTask, registry, upkeep_task
from tenants.background.queue import PATIENCE, enqueue, send
from tenants.background.schedule import periodic
from tenants.context import enter
from tenants.models import Tenant
from tenants.models.background import QueuedTask
from tenants.signals import work_started

# How many workers one tenant's own jobs may hold at once. Its upkeep has as many again.
LANES = 2
PASSING = (Unavailable, OSError, OperationalError)
ATTEMPTS = 20
KEEP_FAILED = timedelta(days=30)


@shared_task
def run_job(job_id: int) -> None:
    job = (
        QueuedTask.objects.select_related("tenant")
        .filter(pk=job_id, lane=None, failed=None)
        .first()
    )
    # A dropped message is sent again by the job that frees a lane, or else by the sweep.
    if job is None or not (job.upkeep or _is_open(job.tenant)) or not _take_lane(job):
        return
    try:
        with _heartbeat(job), ExitStack() as stack:
            work_started.send(
                None, tenant_id=job.tenant_id, name=job.task, request=None, stack=stack
            )
            task = _task_of(job)
            task.run(task.work, job.tenant, job.arguments)
    except Again as again:
        _put_back(job, again.after, attempts=0, cause="")
    except PASSING as error:
        _retry_or_fail(job, cause_of(error))
    except Exception as error:
        _fail(job, cause_of(error))
        raise
    else:
        _as_held(job).delete()
    finally:
        _send_next(job.tenant_id, job.upkeep)


def cause_of(error: BaseException) -> str:
    """Say what failed and where. Most messages can quote a tenant's content, so are left out."""
    frames = traceback.extract_tb(error.__traceback__)[::-1][:4]
    places = [f"{Path(frame.filename).name}:{frame.lineno} in {frame.name}" for frame in frames]
    message = f": {error}" if isinstance(error, Unavailable) else ""
    return "\n".join([f"{type(error).__name__}{message}", *places])


def retry_failed(job: QueuedTask) -> None:
    now = timezone.now()
    QueuedTask.objects.filter(pk=job.pk, failed__isnull=False).update(
        failed=None, attempts=0, due=now, overdue=now + PATIENCE
    )
    send(job.pk)


@periodic(5)
def resend_lost_jobs() -> None:
    """Brokers redeliver a dead worker's task late or never, and can lose what they hold."""
    now = timezone.now()
    overdue = QueuedTask.objects.filter(overdue__lt=now)
    for job in overdue.exclude(lane=None).select_related("tenant")[:200]:
        _retry_or_fail(job, "Its worker stopped.")
    # Tenant by tenant, so that one's backlog cannot hide another's lost message.
    waiting = overdue.filter(lane=None)
    for tenant_id, upkeep in waiting.values_list("tenant", "upkeep").distinct()[:500]:
        waiting.filter(tenant=tenant_id, upkeep=upkeep).update(overdue=now + PATIENCE)
        _send_next(tenant_id, upkeep)


@upkeep_task
def settle_commit(tenant: Tenant, slot: int, marker_key: str, jobs: list[Any]) -> None:
    """Queue the jobs that were held for a commit if it has landed, and otherwise fence it."""
    try:
        with enter(tenant):
            if settle(current_store(), slot, marker_key):
                for job in jobs:
                    enqueue(job)
    except PASSING:
        # However long an outage lasts, only the store can say what is to become of them.
        raise Again(after=PATIENCE.total_seconds()) from None


@periodic(3600)
def forget_old_failures() -> None:
    QueuedTask.objects.filter(overdue=None, failed__lt=timezone.now() - KEEP_FAILED).delete()


def _is_open(tenant: Tenant) -> bool:
    return tenant.state == Tenant.State.ACTIVE and not (tenant.suspended or tenant.delete_after)


def _take_lane(job: QueuedTask) -> bool:
    job.started = now = timezone.now()
    waiting = QueuedTask.objects.filter(pk=job.pk, lane=None, failed=None)
    for lane in range(LANES):
        with suppress(IntegrityError), transaction.atomic():
            return bool(waiting.update(lane=lane, started=now, overdue=now + PATIENCE))
    return False


def _as_held(job: QueuedTask) -> QuerySet[QueuedTask]:
    """Match nothing once the job has been taken from a worker that was presumed dead."""
    return QueuedTask.objects.filter(pk=job.pk, started=job.started)


def _heartbeat(job: QueuedTask) -> AbstractContextManager[None]:
    return beating(
        PATIENCE.total_seconds() / 4,
        lambda: _as_held(job).update(overdue=timezone.now() + PATIENCE),
    )


def _task_of(job: QueuedTask) -> TenantTask[...]:
    if job.task not in registry:
        import_module(job.task.rpartition(".")[0])
    return registry[job.task]


def _put_back(job: QueuedTask, after: float, **changes: Any) -> None:
    due = timezone.now() + timedelta(seconds=after)
    _as_held(job).update(lane=None, started=None, due=due, overdue=due + PATIENCE, **changes)
    if after:
        send(job.pk, after)


def _retry_or_fail(job: QueuedTask, cause: str) -> None:
    if job.attempts + 1 < ATTEMPTS:
        _put_back(job, min(2**job.attempts, 60), attempts=job.attempts + 1, cause=cause)
    else:
        _fail(job, cause)


def _fail(job: QueuedTask, cause: str) -> None:
    ended = _as_held(job).update(
        lane=None,
        started=None,
        overdue=None,
        failed=timezone.now(),
        attempts=job.attempts + 1,
        cause=cause,
    )
    if ended and (task := registry.get(job.task)) and task.give_up:
        task.run(task.give_up, job.tenant, job.arguments)


def _send_next(tenant_id: UUID, upkeep: bool) -> None:
    waiting = QueuedTask.objects.filter(
        tenant=tenant_id, upkeep=upkeep, lane=None, failed=None, due__lte=timezone.now()
    )
    for job_id in waiting.order_by("due").values_list("pk", flat=True)[:LANES]:
        send(job_id)
