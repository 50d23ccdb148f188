"""What only the provisioning worker can find out. The checks ask it, and wait for its answer."""

import time
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from django.db import models, transaction

from tenants.background.tasks import QUEUE
from tenants.errors import Refused
from tenants.models import Job, Placement, Pool, RoomLock, subject_of
from tenants.provisioning import actions
from tenants.provisioning.building import is_managed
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


def check_rights(timeout: float) -> None:
    # A job needs a subject, and this row has no other jobs.
    with transaction.atomic():
        RoomLock.take()
    ask(confirm_rights, RoomLock.objects.get(), timeout)


def check_throughput(resource: Pool | Placement, timeout: float) -> None:
    if is_managed(resource):
        ask(confirm_throughput, resource, timeout)
    else:
        confirm_throughput(resource)


def wait_for(is_done: Callable[[], bool], timeout: float, otherwise: str) -> None:
    deadline = time.monotonic() + timeout
    while not is_done():
        if time.monotonic() > deadline:
            raise Refused(otherwise)
        time.sleep(0.1)


@actions.action
def confirm_rights(subject: RoomLock) -> None:
    # Only the provisioning worker loads the management SDKs.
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


@actions.action
def confirm_throughput(resource: Pool | Placement) -> None:
    # Only a tier on Cosmos DB loads its SDK.
    from tenants.provisioning.engines import cosmos

    cosmos.check_throughput(resource)


def _names(patterns: list[str] | None, action: str) -> bool:
    return any(fnmatchcase(action.lower(), pattern.lower()) for pattern in patterns or [])


def ask(
    question: Callable[..., None], subject: models.Model, timeout: float, **arguments: Any
) -> None:
    """Have the provisioning worker run an action, and wait. Raises Refused with its objection."""
    row = Job.objects.filter(subject=subject_of(subject))
    mine = row.filter(task=question.__name__)
    # A question must not take the place of real work.
    if work := row.exclude(task=question.__name__).filter(failed=None).first():
        raise Refused(f"The job {work} is under way. Run this again when it has ended.")
    actions.submit(question, subject, **arguments)
    try:
        silence = (
            f"No answer. Run a Celery worker with --queues={QUEUE} as the provisioning identity."
        )
        slow = "Azure has yet to finish. Run this again in a few minutes."
        with suppress(Refused):
            wait_for(lambda: not mine.filter(failed=None).exists(), timeout, silence)
        if answer := mine.first():
            raise Refused(answer.cause or (slow if answer.started else silence))
    finally:
        mine.delete()
