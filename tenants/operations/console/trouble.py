"""What provisioning is doing, or failing to do, in words for the page that it concerns."""

from collections.abc import Iterable

from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from django.utils.timesince import timesince

from tenants.models import Job, Placement, subject_of
from tenants.provisioning import QUEUE
from tenants.provisioning.actions import WORKER_TIMEOUT

WORK = {
    "scale": "Changing the throughput",
    "build_placement": "Making the storage",
    "drop_placement": "Dropping an old copy",
    "build_pool": "Making the pool",
    "drop_pool": "Removing the pool",
    "build_warm_account": "Making the account",
}


def work_on(rows: Iterable[Model]) -> list[str]:
    return list(map(describe, Job.objects.filter(subject__in=map(subject_of, rows))))


def troubled_jobs() -> QuerySet[Job]:
    slow = Q(created__lt=timezone.now() - WORKER_TIMEOUT)
    return Job.objects.filter(slow | Q(failed__isnull=False), queue=QUEUE).order_by("created")


def subject_in_words(job: Job) -> str:
    model, _, pk = str(job.subject).rpartition(".")[2].partition(":")
    placement = Placement.objects.filter(pk=pk).first() if model == "placement" else None
    return f"Workspace {placement.tenant}" if placement else f"{model.capitalize()} {pk}"


def describe(job: Job) -> str:
    work = WORK.get(job.task, job.task.replace("_", " ").capitalize())
    if job.failed:
        return f"{work} failed. {job.cause}"
    if job.created > timezone.now() - WORKER_TIMEOUT:
        return f"{work} is under way. {job.cause}".strip()
    if not job.started:
        cause = f"No worker on the queue {QUEUE!r} has taken it up."
    elif job.lane is not None and job.started < timezone.now() - WORKER_TIMEOUT:
        cause = f"Its call has hung for {timesince(job.started)}. Restart the provisioning worker."
    else:
        cause = job.cause or "Azure has yet to finish."
    return f"{work} has taken {timesince(job.created)}. {cause}"
