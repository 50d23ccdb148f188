"""What only the provisioning worker can find out. The checks ask it, and wait for its answer."""

import time
from collections.abc import Callable
from fnmatch import fnmatchcase

from django.db import models, transaction

from tenants.errors import Refused
from tenants.models import Placement
from tenants.models.management import ManagementJob
from tenants.models.pools import Pool, RoomLock
from tenants.provisioning import jobs
from tenants.provisioning.building import is_managed
from tenants.provisioning.queue import QUEUE
from tenants.stores.conf import Azure
from tenants.tiers import all_tiers

# Something that each of the worker's roles must allow.
_STORAGE_NEEDS = {
    "Microsoft.Storage/storageAccounts/write": "Storage Account Contributor",
    "Microsoft.Authorization/roleAssignments/write": "Role Based Access Control Administrator",
}
_COSMOS_NEEDS = {
    "Microsoft.DocumentDB/databaseAccounts/sqlRoleAssignments/write": (
        "DocumentDB Account Contributor"
    )
}


def check_rights(patience: float) -> None:
    # A job needs a subject, and this row has no other jobs.
    with transaction.atomic():
        RoomLock.take()
    _ask(confirm_rights, RoomLock.objects.get(), patience)


def check_throughput(site: Pool | Placement, patience: float) -> None:
    if is_managed(site):
        _ask(confirm_throughput, site, patience)
    else:
        confirm_throughput(site)


def wait_for(is_done: Callable[[], bool], patience: float, otherwise: str) -> None:
    deadline = time.monotonic() + patience
    while not is_done():
        if time.monotonic() > deadline:
            raise Refused(otherwise)
        time.sleep(0.1)


@jobs.action
def confirm_rights(subject: RoomLock) -> None:
    from azure.mgmt.authorization.v2022_04_01 import AuthorizationManagementClient

    from tenants.provisioning.admins.management.calls import call, client

    group = Azure.get().resource_group
    pages = client(AuthorizationManagementClient).permissions.list_for_resource_group(group)
    roles = call(lambda: list(pages))
    uses_cosmos = any(tier.engine == "cosmos" for tier in all_tiers())
    lacking = [
        name
        for need, name in (_STORAGE_NEEDS | (_COSMOS_NEEDS if uses_cosmos else {})).items()
        if not any(_names(r.actions, need) and not _names(r.not_actions, need) for r in roles)
    ]
    if lacking:
        raise Refused(f"On the resource group {group}, give its identity: {', '.join(lacking)}.")


@jobs.action
def confirm_throughput(site: Pool | Placement) -> None:
    from tenants.provisioning.engines import cosmos

    cosmos.check_throughput(site)


def _names(patterns: list[str] | None, action: str) -> bool:
    return any(fnmatchcase(action.lower(), pattern.lower()) for pattern in patterns or [])


def _ask(question: Callable[..., None], subject: models.Model, patience: float) -> None:
    row = ManagementJob.objects.filter(pk=jobs.key_of(subject))
    mine = row.filter(action=question.__name__)
    # A question must not take the place of real work.
    if work := row.exclude(action=question.__name__).filter(failed=False).first():
        raise Refused(f"The job {work} is under way. Run this again when it has ended.")
    jobs.submit(question, subject)
    try:
        silence = (
            f"No answer. Run a Celery worker with --queues={QUEUE} as the provisioning identity."
        )
        wait_for(lambda: not mine.filter(problem="").exists(), patience, silence)
        if answer := mine.first():
            raise Refused(answer.problem)
    finally:
        mine.delete()
