"""Find every placement in the stores, with no help from the catalog."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID

from storage_backends import Unavailable
from storage_backends.errors import PlacementGone
from tenants.background.tasks import QUEUE
from tenants.conf import Core
from tenants.errors import Refused
from tenants.models import Inventory, Job, Placement, Pool, Stage, subject_of
from tenants.provisioning import actions
from tenants.provisioning.accounts import COSMOS, STORAGE, is_listed
from tenants.provisioning.admins import cosmos_by_key, storage_by_key
from tenants.provisioning.roster import Label, labels_beside
from tenants.stores.conf import Azure, Stores

_OWN_NAME = re.compile(r"tenant([0-9a-f]{12})")
_POOL_NAME = re.compile(r"pool[0-9a-f]{8}")


@dataclass
class Survey:
    # By placement id.
    labels: dict[str, Label] = field(default_factory=dict)
    # The engine and name of every file, table and container that was seen.
    homes: set[tuple[str, str]] = field(default_factory=set)
    # What could not be searched, so that a placement may have been missed.
    problems: list[str] = field(default_factory=list)
    # What has one of Freehold's names, but no label and no row in the catalog.
    strays: list[str] = field(default_factory=list)

    def lacks(self, placement: Placement) -> bool:
        """Say whether a placement's file, table or container is known not to exist."""
        return not self.problems and (placement.engine, placement.home_name) not in self.homes


def survey_stores(timeout: float) -> Survey:
    """`timeout` is how many seconds the provisioning worker has to begin its part."""
    survey = Survey()
    probes = list(_embedded())
    for service in (STORAGE, COSMOS):
        for account in Stores.get().listed(service):
            try:
                probes += _probes(service, account, _list_by_key(service, account))
            except (Refused, Unavailable) as error:
                survey.problems.append(str(error))
    try:
        for place, paths in _list_managed(timeout).items() if Azure.get().subscription else ():
            kind, _, account = place.partition("/")
            probes += _probes(kind, account, paths)
    except (Refused, Unavailable) as error:
        survey.problems.append(f"The subscription's accounts could not be listed. {error}")
    for probe in probes:
        _read_roster(survey, probe)
    return survey


def _embedded() -> Iterator[Placement]:
    data = Core.get().data
    for path in sorted(data.glob("pools/*.sqlite3")):
        yield _probe("sqlite", "shared_file", pool_id=path.stem)
    for path in sorted(data.glob("tenants/*.sqlite3")):
        yield _probe("sqlite", "file", id=path.stem)
    for path in sorted(data.glob("tenants/*/records.sqlite3")):
        yield _probe("sqlite", "directory", id=path.parent.name)


def _list_by_key(service: str, account: str) -> list[str]:
    if service == STORAGE:
        return storage_by_key(account).tables()
    admin = cosmos_by_key(account)
    return [f"{each}/{name}" for each in admin.databases() for name in admin.containers(each)]


def _list_managed(timeout: float) -> dict[str, list[str]]:
    inventory = Inventory.objects.create()
    pending = Job.objects.filter(subject=subject_of(inventory))
    deadline = time.monotonic() + timeout
    try:
        actions.submit(take_inventory, inventory)
        while job := pending.first():
            if job.failed:
                raise Refused(job.cause)
            if not job.started and time.monotonic() > deadline:
                raise Refused(f"Run a Celery worker with --queues={QUEUE}, and try again.")
            time.sleep(0.1)
        return dict(Inventory.objects.get(pk=inventory.pk).contents)
    finally:
        pending.delete()
        inventory.delete()


@actions.action
def take_inventory(inventory: Inventory) -> None:
    # Only the provisioning worker loads the management SDKs.
    from tenants.provisioning.admins.management.inventory import accounts_in_group, contents_of

    for service, account in accounts_in_group():
        place = f"{service}/{account}"
        # Azure allows few listings a minute, so a run that it throttles keeps what it has.
        if place not in inventory.contents and not is_listed(service, account):
            inventory.contents[place] = contents_of(service, account)
            Inventory.objects.filter(pk=inventory.pk).update(contents=inventory.contents)


def _probes(service: str, account: str, paths: list[str]) -> Iterator[Placement]:
    """Yield a placement that would lie in each table, or in each `database/container`."""
    for path in paths:
        outer, _, inner = path.partition("/")
        own = _OWN_NAME.fullmatch(inner) or _OWN_NAME.fullmatch(outer)
        place = {"account": account, "pool_id": outer} | ({"id": own[1]} if own else {})
        if service == STORAGE:
            yield _probe("tables", "table" if own else "shared_table", **place)
        elif own:
            yield _probe("cosmos", "container" if own[0] == inner else "database", **place)
        elif inner == "tenants":
            yield _probe("cosmos", "partition_key", **place)


def _probe(engine: str, isolation: str, **place: str) -> Placement:
    return Placement(tenant_id=UUID(int=0), engine=engine, isolation=isolation, **place)


def _read_roster(survey: Survey, probe: Placement) -> None:
    name = probe.home_name
    known = (Pool if probe.model.shared else Placement).objects.filter(
        pk=name if probe.model.shared else probe.id
    )
    # An account may hold other things than Freehold's, under any other name.
    is_ours = not probe.model.shared or _POOL_NAME.fullmatch(name) or known.exists()
    where = f"{name} in {probe.account or 'the data directory'}"
    survey.homes.add((probe.engine, name))
    try:
        labels = []
        with suppress(PlacementGone):
            labels = list(labels_beside(probe))
    except Unavailable as error:
        # One that is being made or dropped has no role that lets this process in.
        if is_ours and not known.exclude(stage=Stage.REACHED).exists():
            survey.problems.append(f"{where} could not be read. {error}")
        return
    survey.labels |= {label.placement["id"]: label for label in labels}
    if is_ours and not labels and not known.exists():
        survey.strays.append(where)
