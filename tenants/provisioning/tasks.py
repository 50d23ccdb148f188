"""Upkeep that any worker may run: it touches the catalog, and leaves Azure to the jobs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from storage_backends import Unavailable
from tenants.background import periodic
from tenants.errors import Refused
from tenants.isolation import MODELS
from tenants.models.management import ManagementJob
from tenants.models.pools import Account, Pool
from tenants.models.sites import Stage
from tenants.provisioning import doctor, jobs  # noqa: F401  # the worker must know its actions
from tenants.provisioning.building import build_stock
from tenants.provisioning.placements import provision_pool
from tenants.provisioning.stock import restock, shelves
from tenants.stores.conf import Azure

OVERDUE = timedelta(seconds=10)
# How long a failure that nobody asks about again is kept for operators to see.
FAILURES_KEPT = timedelta(days=1)

logger = logging.getLogger(__name__)


@periodic(15)
def resume_jobs() -> None:
    """Brokers redeliver a dead worker's task late or never."""
    overdue = ManagementJob.objects.filter(failed=False, due__lt=timezone.now() - OVERDUE)
    for key in overdue.values_list("pk", flat=True):
        jobs.run_job.delay(key)
    ManagementJob.objects.filter(failed=True, due__lt=timezone.now() - FAILURES_KEPT).delete()


@periodic(30)
def keep_stock() -> None:
    if not Azure.get().subscription:
        return
    for shelf in shelves():
        with _logged("The stock of accounts is short"):
            restock(*shelf)
    for account in Account.objects.stock().filter(ready=False):
        with _logged(f"The {account} is not ready"):
            jobs.submit(build_stock, account)


@periodic(30)
def prepare_pools() -> None:
    shared = [isolation for (_, isolation), model in MODELS.items() if model.shared]
    unfinished = Q(stage=Stage.RESERVED) | Q(stage=Stage.BUILT, isolation__in=shared)
    for pool in Pool.objects.filter(unfinished, is_open=True):
        with _logged(f"The pool {pool} is not ready"):
            provision_pool(pool)


@contextmanager
def _logged(what: str) -> Iterator[None]:
    try:
        yield
    except (Refused, Unavailable) as error:
        logger.warning("%s: %s", what, error)
