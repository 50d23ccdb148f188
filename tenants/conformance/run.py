"""One conformance run: check each home of a workspace, and move it on while writing to it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from itertools import count
from typing import Any, cast

from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone

from storage_backends import calls, conformance, keys, open_file, save_file
from storage_backends.commits import rewrite
from storage_backends.conformance import expect
from storage_backends.contract import Partition, Record, read_pages
from storage_backends.slots import SLOTS
from storage_backends.store import current_store
from storage_backends.uploads import take_upload
from tenants.conformance import measures
from tenants.conformance.cleanup import AZURE_TIMEOUT, new_name
from tenants.conformance.plan import TWO_PARTITIONS, RunPlan
from tenants.context import enter, upkeep
from tenants.errors import Refused
from tenants.lifecycle.creation import prepare_tenant
from tenants.models import Move, Placement, Route, Tenant
from tenants.moves.actions import start_move
from tenants.moves.estimates import estimate_move
from tenants.provisioning import allocate, close_pool, connect, containers, provision
from tenants.provisioning.doctor import CheckResult, outcome
from tenants.provisioning.doctor.worker import ask, wait_for
from tenants.provisioning.pools import add_pool
from tenants.signals import placement_examined
from tenants.tiers import Tier

# A measurement, or the failure of an option that the deployment does not use.
Note = str
Report = Iterator[CheckResult | Note]

FIRST_RECORDS = 15
FILE = b"conformance"
# How many round trips a handover pauses a slot's writes for.
PAUSE_ROUND_TRIPS = 4
_SLOW = "Azure has not finished after half an hour. `manage.py pool list` shows what it is doing."


class Run:
    def __init__(self, plan: RunPlan, timeout: float) -> None:
        """`timeout` is how many seconds a worker has to answer."""
        self._plan, self._timeout = plan, timeout
        self._tenant = Tenant(slug=new_name(), name="Conformance", state=Tenant.State.PREPARING)
        self._written: list[Record] = []
        self._spent: list[float] = []
        self._round_trip = 0.0

    def results(self) -> Report:
        """Yield each result. The ring ends at the first home that cannot be reached."""
        for stop, tier in enumerate(self._plan.ring):
            subject = "move, losing no write or file" if stop else "create a workspace"
            arrive = partial(self._move_to if stop else self._create, tier)
            yield (arrival := outcome(f"{tier.label}: {subject}", arrive))
            if arrival.fault:
                return
            source_round_trip = self._round_trip
            if stop < len(self._plan.tiers):
                yield from self._examine(tier)
            if stop:
                yield self._timing(tier, max(source_round_trip, self._round_trip))
        if large := self._plan.large:
            redistribute = partial(self._redistribute, large)
            yield _optional(outcome("Redistributing throughput", redistribute))
        if estimate := self._plan.request_units:
            yield f"The checks spent {sum(self._spent):,.0f} RU (estimate {estimate:,})"

    def _create(self, tier: Tier) -> None:
        with self._own_pool(tier) as pool:
            self._tenant.save(force_insert=True)
            allocate(self._tenant, tier, pool=pool)
        wait_for(partial(prepare_tenant, self._tenant), AZURE_TIMEOUT, _SLOW)
        with self._inside():
            take_upload(current_store(), name := save_file(ContentFile(FILE)))
            self._write(name)
            for _ in range(FIRST_RECORDS):
                self._write()

    def _examine(self, tier: Tier) -> Report:
        placement = Route.objects.get(tenant=self._tenant).source
        stored, spare_slots = connect(placement), count(len(SLOTS))
        found: list[measures.Measure] = []

        def new_partition() -> Partition:
            return stored.partition(next(spare_slots))

        checks: list[tuple[str, Callable[[], object], bool]] = [
            (check.__name__.replace("_", " "), partial(conformance.run, check, new_partition), True)
            for check in conformance.CHECKS
        ]
        checks.append(
            ("time single calls", lambda: found.extend(measures.measure(new_partition())), True)
        )
        for _, more in placement_examined.send(None, placement=placement, timeout=self._timeout):
            checks += cast(Any, more)
        for subject, check, required in checks:
            with calls.listen(lambda call: self._spent.append(call.request_units)):
                result = outcome(f"{tier.label}: {subject}", check)
            yield result if required else _optional(result)
        for action, estimate, units, seconds in found:
            cost = f", {units:.1f} RU (estimate {estimate:g})" if tier.engine == "cosmos" else ""
            yield f"{tier.label}: {action} took {seconds * 1000:.1f} ms{cost}"
        self._round_trip = measures.round_trip(found) if found else 0

    def _move_to(self, tier: Tier) -> None:
        self._tenant = Tenant.objects.get(pk=self._tenant.pk)
        self._estimate = estimate_move(self._tenant, tier.name, records=len(self._written))
        with self._own_pool(tier) as pool:
            self._move = start_move(self._tenant, tier.name, pool=pool)
        wait_for(self._write_until_moved, AZURE_TIMEOUT, _SLOW)
        if self._move.phase != Move.Phase.DONE:
            raise Refused(self._move.problem or "The move was cancelled.")
        with self._inside():
            self._write()
            expect(sorted(self._read_back(), key=lambda found: found.key), self._written)
            with open_file(self._written[0].files[0]) as file:
                expect(file.read(), FILE)

    def _write_until_moved(self) -> bool:
        move = self._move
        move.refresh_from_db()
        if move.stalled and move.heartbeat < timezone.now() - timedelta(seconds=self._timeout):
            raise Refused("No worker has taken the move up. Start a worker and the scheduler.")
        if move.started and not move.ended:
            with self._inside():
                self._write()
        return move.ended is not None

    def _timing(self, tier: Tier, round_trip: float) -> Note:
        move, pause = self._move, PAUSE_ROUND_TRIPS * round_trip * 1000
        return (
            f"{tier.label}: the move took {move.duration.total_seconds():.1f} s "
            f"(estimate {self._estimate.total_seconds():.1f}), and paused writes for at most "
            f"{move.longest_pause_ms:.1f} ms (estimate {pause:.1f})"
        )

    def _redistribute(self, tier: Tier) -> None:
        with self._own_pool(tier) as pool:
            placement = allocate(self._tenant, tier, pool=pool)
        wait_for(partial(provision, placement), AZURE_TIMEOUT, _SLOW)
        payer = Placement.objects.get(pk=placement.pk)
        owner = payer.pool if payer.pool and tier.model.throughput_of == "pool" else payer
        ask(
            containers.redistribute,
            owner,
            AZURE_TIMEOUT,
            partition="0",
            units=TWO_PARTITIONS.units * 2 // 3,
        )
        ask(containers.redistribute, owner, AZURE_TIMEOUT)

    @contextmanager
    def _own_pool(self, tier: Tier) -> Iterator[str]:
        """Open a pool for this block alone, so that no other workspace is ever placed in it."""
        with transaction.atomic():
            if not tier.model.pool_size:
                yield ""
                return
            pool = add_pool(new_name(), tier.model_copy(update={"pool_size": 1}))
            yield pool.name
            close_pool(pool)

    @contextmanager
    def _inside(self) -> Iterator[None]:
        with upkeep(self._tenant.pk), enter(self._tenant):
            yield

    def _write(self, *files: str) -> None:
        number = len(self._written)
        key = keys.CONTENT + keys.join(["conformance", number])
        new = Record(key, measures.VALUE, indexes={"number": key}, files=files)
        rewrite(current_store(), number % len(SLOTS), key, lambda old: None if old else new)
        self._written.append(new)

    def _read_back(self) -> Iterator[Record]:
        for slot in SLOTS:
            read = current_store().locate(slot).partition.key_range
            for page, _ in read_pages(read, keys.CONTENT, keys.CONTENT_END, 200):
                yield from page


def _optional(result: CheckResult) -> CheckResult | Note:
    return f"{result.subject} (optional) failed: {result.fault}" if result.fault else result
