"""Find and remove what a conformance run made. It goes by names, so it can follow a killed run."""

import secrets
from datetime import timedelta
from functools import partial

from django.db.models import QuerySet

from storage_backends import StorageError
from tenants.errors import Refused
from tenants.lifecycle.erasure import erase_now, schedule_deletion
from tenants.models import Pool, Stage, Tenant
from tenants.provisioning.doctor.worker import wait_for
from tenants.provisioning.removal import remove_pool

_NAME = r"^conformance[0-9a-f]{12}$"
# Seconds to wait for Azure to make or delete something, and to honour its roles.
AZURE_TIMEOUT = 1800


def new_name() -> str:
    return f"conformance{secrets.token_hex(6)}"


def leftovers() -> list[str]:
    return [*map(str, _tenants().values_list("slug", flat=True)), *map(str, _pools())]


def clean_up() -> None:
    """Delete the run's workspace and pools. Raises Refused, having removed all that it could."""
    problems = []
    steps = [partial(_erase, tenant) for tenant in _tenants()]
    for step in [*steps, *(partial(_remove, pool) for pool in _pools())]:
        try:
            step()
        except (Refused, StorageError) as error:
            problems.append(str(error))
    if problems:
        raise Refused(
            f"{problems[0]} What is left may still be billed. Mend that, and run "
            "`manage.py doctor --clean-up`."
        )


def _tenants() -> QuerySet[Tenant]:
    # Anyone may sign up under such an address, but not without becoming its owner.
    return Tenant.objects.filter(slug__regex=_NAME, memberships=None)


def _pools() -> QuerySet[Pool]:
    return Pool.objects.filter(name__regex=_NAME, is_open=False)


def _erase(tenant: Tenant) -> None:
    if not tenant.delete_after:
        schedule_deletion(tenant, wait=timedelta(0))
    erase_now(tenant)


def _remove(pool: Pool) -> None:
    pool.refresh_from_db()
    if pool.stage < Stage.REACHED and not pool.used:
        # It may be half built, or closed to this process, and so cannot be looked into.
        pool.advance(Stage.EMPTIED)
    wait_for(partial(remove_pool, pool), AZURE_TIMEOUT, f"The pool {pool} is still being removed.")
