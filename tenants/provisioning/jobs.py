"""Hand work to the one worker that has management rights, and hear back through the catalog.

An action makes Azure match its subject's row, and writes the result there. It never waits: having
started something slow it raises NotYet, and is run again from the top.
"""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from celery import shared_task
from django.apps import apps
from django.db import models, transaction
from django.db.models import F
from django.utils import timezone

from storage_backends import Unavailable
from tenants.errors import Refused
from tenants.models.management import ManagementJob
from tenants.provisioning.errors import NotYet
from tenants.provisioning.queue import QUEUE, ManagementTask
from tenants.stores.conf import Azure

Action = TypeVar("Action", bound=Callable[..., None])

LEASE = timedelta(minutes=2)
# How long a failure stands, for everyone who is waiting to see, before asking tries afresh.
FAILURE_STANDS = timedelta(minutes=1)
NO_WORKER_AFTER = timedelta(minutes=2)
# More than any action needs. Past it, Azure keeps confirming what it then does not show.
MOST_OPERATIONS = 20

logger = logging.getLogger(__name__)

# By name, so that whoever can write to the catalog cannot have the worker run anything else.
_actions: dict[str, Callable[..., None]] = {}


def action(work: Action) -> Action:
    _actions[work.__name__] = work
    return work


def submit(work: Callable[..., None], subject: models.Model, **arguments: Any) -> None:
    """See that `work(subject, **arguments)` is done or on its way. Safe to repeat.

    Raises Refused if it has just failed, and Unavailable if no worker seems to be there.
    """
    now, wanted = timezone.now(), {"action": work.__name__, "arguments": arguments}
    job, is_new = ManagementJob.objects.get_or_create(key=key_of(subject), defaults=wanted)
    is_same = (job.action, job.arguments) == (work.__name__, arguments)
    if job.failed and is_same and job.due > now:
        raise Refused(job.problem)
    if job.failed or not is_same:
        ManagementJob.objects.filter(pk=job.pk, revision=job.revision).update(
            **wanted,
            revision=F("revision") + 1,
            operations_done=0,
            failed=False,
            due=now if job.failed else F("due"),
        )
    if is_new or job.failed:
        transaction.on_commit(lambda: run_job.delay(job.pk), robust=True)
    elif not job.taken_up and job.asked < now - NO_WORKER_AFTER:
        raise Unavailable(f"Waiting for a Celery worker on the queue {QUEUE!r}. None has answered.")


def is_busy(subject: models.Model) -> bool:
    return ManagementJob.objects.filter(pk=key_of(subject), failed=False).exists()


def key_of(subject: models.Model) -> str:
    return f"{subject._meta.model_name}:{subject.pk}"


@shared_task(base=ManagementTask)
def run_job(key: str) -> None:
    now, pause = timezone.now(), Azure.get().poll_seconds
    row = ManagementJob.objects.filter(pk=key)
    if not row.filter(failed=False, due__lte=now).update(due=now + LEASE, taken_up=True):
        return
    job = row.get()
    # If another action has taken its place meanwhile, that one is still to be done.
    unchanged = row.filter(revision=job.revision)
    try:
        _run(job)
        if unchanged.delete()[0]:
            return
    except NotYet as wait:
        job.operation, job.problem = wait.operation, str(wait)
        pause = max(pause, wait.after)
    except Exception as error:
        expected = isinstance(error, Refused | Unavailable)
        logger.error("The job %s failed: %s", job, error, exc_info=not expected)
        problem = str(error) if expected else "Provisioning failed. See the worker's log."
        due = timezone.now() + FAILURE_STANDS
        if unchanged.update(failed=True, problem=problem, operation="", due=due):
            return
        job.operation = ""
    row.update(
        operation=job.operation,
        operations_done=job.operations_done,
        problem=job.problem,
        due=timezone.now() + timedelta(seconds=pause),
    )
    run_job.apply_async((key,), countdown=pause)


def _run(job: ManagementJob) -> None:
    if job.operation:
        from tenants.provisioning.admins.management.calls import await_operation

        await_operation(job.operation)
        job.operation, job.operations_done = "", job.operations_done + 1
        if job.operations_done > MOST_OPERATIONS:
            raise Refused("Azure keeps confirming a change that does not show when read back.")
    model, _, pk = job.key.partition(":")
    if subject := apps.get_model("tenants", model)._default_manager.filter(pk=pk).first():
        _actions[job.action](subject, **job.arguments)
