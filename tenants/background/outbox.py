"""Send jobs with a commit of documents: at least once if it lands, and otherwise never.

The catalog and the store share no transaction, so the commit's marker decides. Before the commit,
a catalog row holds its jobs. The writer releases or drops them; if it dies or gets no verdict, the
row comes due as a job that looks for the marker. Where that row cannot be relied on, the marker
carries the jobs itself.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from celery import shared_task
from django.db import Error as CatalogError
from django.db import connection, transaction
from django.utils import timezone

from storage_backends import Unavailable
from storage_backends.commits import Commit, deliver_messages
from storage_backends.documents.transactions import send_with_commit
from storage_backends.errors import StorageError
from storage_backends.store import current_store
from tenants.background import arguments
from tenants.background.queue import LEASE, TaskCall, enqueue, hold, publish
from tenants.catalog import async_safe, in_transaction
from tenants.context import active_scope, current_tenant, enter
from tenants.errors import Refused
from tenants.models import Job, Tenant

logger = logging.getLogger(__name__)

SETTLE = "tenants.background.tasks.settle_commit"


def send(job: TaskCall) -> None:
    """Send a job with the enclosing atomic(), or at once if there is none."""
    if not send_with_commit(job, _commit_with):
        _commit_with(None, [job])


def has_unsettled_commits() -> bool:
    """Say whether the active tenant has held jobs that their writer never came back to."""
    held = Job.objects.filter(tenant=current_tenant(), task=SETTLE)
    return held.filter(created__lt=timezone.now() - LEASE).exists()


@shared_task(autoretry_for=(Unavailable, CatalogError), retry_backoff=True, max_retries=20)
def queue_carried_jobs(tenant_id: str, slot: int, marker_key: str) -> None:
    with suppress(Tenant.DoesNotExist), enter(tenant_id):
        deliver_messages(current_store(), slot, marker_key, enqueue)


@async_safe
def _commit_with(commit: Commit | None, jobs: list[TaskCall]) -> None:
    if commit is None:
        _queue(jobs)
    elif in_transaction():
        _carry(commit, jobs)
    else:
        _hold(commit, jobs)


def _queue(jobs: list[TaskCall]) -> None:
    try:
        for job in jobs:
            enqueue(job)
    except CatalogError as error:
        scope = active_scope()
        if scope is None or in_transaction():
            raise
        # The caller may have just saved a document, and must not be made to fail now.
        logger.warning("Jobs wait in the store for the catalog: %s", type(error).__name__)
        _carry(Commit(scope.store, 0, []), jobs)


def _hold(commit: Commit, jobs: list[TaskCall]) -> None:
    commit.awaited = True
    packed = arguments.pack([commit.slot, commit.marker_key, jobs], {})
    try:
        held = hold(TaskCall(commit.store.tenant, SETTLE, packed, True, 0))
    except CatalogError as error:
        raise Unavailable("The catalog is out of reach, so nothing was written.") from error
    try:
        commit.run()
    except (StorageError, Refused):
        if not commit.in_doubt:
            with _or_later():
                held.delete()
        raise
    with _or_later():
        for job in jobs:
            enqueue(job)
        held.delete()


def _carry(commit: Commit, jobs: list[TaskCall]) -> None:
    """Commit with the jobs in the marker, where no rollback of the catalog can reach them."""
    commit.awaited, commit.messages = True, jobs
    marker = (commit.store.tenant, commit.slot, commit.marker_key)
    # Sent first, in case of a crash. If it is lost too, the markers' daily sweep queues the jobs.
    publish(queue_carried_jobs.name, marker, LEASE.total_seconds())
    commit.run()
    if connection.in_atomic_block:
        transaction.on_commit(partial(_or_later()(queue_carried_jobs), *marker))


@contextmanager
def _or_later() -> Iterator[None]:
    """Leave a failed step to a worker, so that the caller learns the commit's own outcome."""
    try:
        yield
    except Exception as error:
        logger.warning("A commit's jobs are left to a worker: %s", type(error).__name__)
