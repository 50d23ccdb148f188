"""Hand work to the one worker that has management rights, as jobs on its queue.

An action makes Azure match its subject's row, and writes the result there. It never waits: having
started something slow it raises NotYet, and is run again from the top.
"""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from django.apps import apps
from django.db import models
from django.utils import timezone

from storage_backends import Unavailable
from tenants.background.arguments import pack, unpack
from tenants.background.jobs import Again, Failed, Handler
from tenants.background.queue import assign
from tenants.background.tasks import QUEUE
from tenants.errors import NotYet, Refused
from tenants.models import Job, subject_of
from tenants.stores.conf import Azure

Work = TypeVar("Work", bound=Callable[..., None])

WORKER_TIMEOUT = timedelta(minutes=2)
# More than any action needs. Past it, Azure keeps confirming what it then does not show.
MOST_OPERATIONS = 20

logger = logging.getLogger(__name__)


def action(work: Work) -> Work:
    """Let the provisioning worker run a function. It runs no job that names any other."""
    ActionHandler(work)
    return work


def request(work: Callable[..., None], subject: models.Model, **arguments: Any) -> Job:
    """Queue `work(subject, **arguments)` in place of the subject's other work. Safe to repeat."""
    return assign(subject_of(subject), work.__name__, pack((), arguments), QUEUE)


def submit(work: Callable[..., None], subject: models.Model, **arguments: Any) -> None:
    """Request work. Raises Refused if it has just failed, and Unavailable if no worker is there."""
    job = request(work, subject, **arguments)
    if job.failed:
        raise Refused(job.cause)
    if not job.started and job.created < timezone.now() - WORKER_TIMEOUT:
        raise Unavailable(f"Waiting for a Celery worker on the queue {QUEUE!r}. None has answered.")


def is_busy(subject: models.Model) -> bool:
    return Job.objects.filter(subject=subject_of(subject), failed=None).exists()


class ActionHandler(Handler):
    def __init__(self, work: Callable[..., None]) -> None:
        super().__init__(work.__name__, QUEUE)
        self.work = work

    def run(self, job: Job) -> None:
        try:
            _await_operation(job)
            model, _, pk = str(job.subject).partition(":")
            if subject := apps.get_model(model)._default_manager.filter(pk=pk).first():
                self.work(subject, **unpack(job.arguments)[1])
        except NotYet as wait:
            job.checkpoint["operation"] = wait.operation
            raise Again(max(Azure.get().poll_seconds, wait.after), cause=str(wait)) from None
        except (Refused, Unavailable) as error:
            logger.error("The job %s failed: %s", job, error)
            job.checkpoint = {}
            raise Failed(str(error)) from error


def _await_operation(job: Job) -> None:
    """Raise NotYet while the Azure operation that the job last started is running."""
    if url := job.checkpoint.pop("operation", ""):
        # Only the provisioning worker loads the management SDKs.
        from tenants.provisioning.admins.management.calls import await_operation

        await_operation(url)
        # Counted under the call's digest, so that a call which replaces it starts from zero.
        job.checkpoint = {job.digest: job.checkpoint.get(job.digest, 0) + 1}
        if job.checkpoint[job.digest] > MOST_OPERATIONS:
            raise Refused("Azure keeps confirming a change that does not show when read back.")
