"""Examine a deployment from where it runs, and name the remedy for each fault."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from storage_backends import StorageError
from tenants.errors import Refused
from tenants.models import Placement, Pool, Stage
from tenants.provisioning.checks import check_tiers
from tenants.provisioning.doctor import catalog, routes, stores, worker
from tenants.provisioning.placements import probe_placement
from tenants.stores.conf import Azure
from tenants.tiers import all_tiers

Check = tuple[str, Callable[[], None]]


class CheckResult(NamedTuple):
    subject: str
    # What is wrong and what to do about it, or "" if all is well.
    fault: str = ""


def examine(timeout: float) -> Iterator[CheckResult]:
    """Yield each check's result. `timeout` is how many seconds a worker has to answer."""
    mistakes = check_tiers()
    yield CheckResult("Settings", " ".join(mistake.msg for mistake in mistakes))
    for subject, check in () if mistakes else _checks(timeout):
        yield outcome(subject, check)


def outcome(subject: str, check: Callable[[], object]) -> CheckResult:
    try:
        check()
    except (Refused, StorageError) as error:
        return CheckResult(subject, str(error) or type(error).__name__)
    return CheckResult(subject)


def _checks(timeout: float) -> Iterator[Check]:
    if Azure.get().subscription:
        yield "This process's Azure credential", stores.check_credential
        yield "The provisioning worker and its roles", partial(worker.check_rights, timeout)
    yield "Tiers in use", catalog.check_tiers_in_use
    yield "Provisioning jobs", catalog.check_jobs
    yield "Backups", catalog.check_backups
    yield "The catalog's routes", routes.check_routes
    yield "The catalog's placements", partial(routes.check_placements, timeout)
    for tier in all_tiers():
        yield f"Room on {tier.label}", partial(catalog.check_room, tier)
    for pool in Pool.objects.exclude(is_open=False, used=0):
        yield f"Pool {pool}: built and counted", partial(catalog.check_pool, pool, timeout)
        if pool.model.shared and pool.stage >= Stage.BUILT:
            yield from _store_checks(f"Pool {pool}", probe_placement(pool), pool, timeout)
        # Its placements were all made alike, so only the newest is checked.
        elif newest := pool.placements.filter(stage=Stage.REACHED).order_by("created").last():
            payer = pool if pool.model.throughput_of == "pool" else newest
            yield from _store_checks(f"Pool {pool}", newest, payer, timeout)
    own = Placement.objects.filter(own_accounts__isnull=False, state=Placement.State.READY)
    for placement in own.select_related("tenant").distinct():
        yield from _store_checks(f"Accounts of {placement.tenant}", placement, placement, timeout)


def _store_checks(
    name: str, placement: Placement, payer: Pool | Placement, timeout: float
) -> Iterator[Check]:
    access = "access and consistency" if placement.engine == "cosmos" else "access"
    yield f"{name}: {access}", partial(stores.check_access, placement)
    # Each of the others would only say the same again.
    if not stores.is_reachable(placement):
        return
    yield f"{name}: a stale ETag fails a transaction", partial(stores.check_etags, placement)
    yield f"{name}: of concurrent batches one wins", partial(stores.check_races, placement)
    if placement.files_account:
        yield f"{name}: files", partial(stores.check_files, placement)
    if placement.engine == "cosmos":
        yield f"{name}: partition key and indexing", partial(stores.check_container, placement)
        yield f"{name}: throughput", partial(worker.check_throughput, payer, timeout)
