"""A history with one more fault: the catalog goes back to any earlier state, or is lost.

Every process stops for the restore. The workers then act on whatever the catalog says, and only
sometimes does anyone reconcile it. The next restore may bring back a state from before this one.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from greenlet import getcurrent

from storage_backends import Unavailable, arbiter
from storage_backends.moves import deeds, mover, purge, recovery
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import STATE_KEY, Deed, Mode, State, create_slots
from tests.storage_backends.simulation.clients import Client
from tests.storage_backends.simulation.engines import Catalog, MemoryPlacement
from tests.storage_backends.simulation.history import require
from tests.storage_backends.simulation.invariants import check_commit
from tests.storage_backends.simulation.world import World

# Longer than any call is delayed in the network.
RESTORE = 4
# Longer than any request.
KEPT = 20
DATE = datetime(2030, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Rows:
    route: ResolvedRoute
    # The move under way: its term, source and target.
    move: tuple | None = None
    # Each placement that awaits its purge: when it is due, and whether it is known to have slots.
    retired: tuple = ()
    deleting: bool = False


class RestorableCatalog(Catalog):
    def __init__(self, route, network):
        self.network, self.rows = network, Rows(route)
        self.backups = [self.rows]

    @property
    def route(self):
        return self.rows.route

    @route.setter
    def route(self, route):
        self.keep(route=route)

    def keep(self, **changes):
        self.rows = replace(self.rows, **changes)
        self.backups.append(self.rows)

    def transact(self, what, change):
        return self.network.call(f"catalog {what}", change, writes=True, retried=False)


class PatientClient(Client):
    """Until the catalog is reconciled a request may fail, but it may never be wrong."""

    def serve(self, work):
        def excused():
            self.request.excused |= self.world.is_stale
            work()

        super().serve(excused)


class Rollbacks(World):
    client = PatientClient

    def __init__(self, seed, show):
        super().__init__(seed, show)
        self.processes, self.provocations = [], 0
        self.is_stale = self.is_kept = False

    def operate(self):
        first = self.place()
        self.catalog = RestorableCatalog(ResolvedRoute(1, first), self.network)
        create_slots(first, open_at=1, deed=Deed(tenant="tenant"))
        for _ in range(self.random.randint(1, 3)):
            self.run_site()
            self.restore()
        self.run_site()
        self.stop()
        self.reconcile()
        self.audit(self.client(self, self.operator))

    def run_site(self):
        self.network.storm()
        self.network.crashes, self.fickleness = 0, self.random.choice([0, 0, 0.05, 0.2])
        if self.is_stale and self.random.random() < 0.3:
            # The operator finds a move under way in the restored catalog.
            with suppress(Unavailable):
                self.cancel_move()
        for _ in range(self.random.randint(1, 2)):
            self.spawn("client", self.be_client)
            self.spawn("mover", partial(self.repeat, self.advance_move), True)
        for role in (self.start_or_cancel, self.clear_retired, self.erase_if_due):
            self.spawn(role.__name__, partial(self.repeat, role))
        if not self.is_kept:
            self.spawn("owner", self.change_mind)
        if self.is_stale and self.random.random() < 0.4:
            self.sleep(self.random.random())
            self.reconcile()
        self.network.await_movers(self.random.choice([60, 250, 600]), timeout=8)

    def stop(self):
        for process in self.processes:
            process.dead = True
        self.processes.clear()
        self.network.calm()
        self.sleep(RESTORE + self.random.choice([0, KEPT]))
        arbiter._confirmed.clear()

    def restore(self):
        self.stop()
        self.is_stale = True
        self.seen["rollbacks"] += 1
        if self.random.random() < 0.15:
            self.seen["lost catalogs"] += 1
            self.reconcile(empty=True)
        else:
            self.catalog.rows = self.random.choice(self.catalog.backups)
        self.trace(self.operator, f"the catalog is back at {self.catalog.route.version}")

    def reconcile(self, *, empty=False):
        def attempt():
            known = None if empty else self.catalog.read()
            found = [recovery.inspect(each) for each in self.placements]
            lives = recovery.live_among(recovery.finish_moves(found, known))
            require(len(lives) < 2, "Two placements hold the tenant.")
            # On a site that is running, a handover may have come between two of these reads.
            require(lives or self.processes, "No placement holds the tenant.")
            if term := lives and recovery.take_over(lives[0], known.term if known else 0):
                route = ResolvedRoute(term, lives[0].placement)
                self.catalog.transact("reconcile", lambda: self.enter(route))
                recovery.fence(route)
            return term

        self.insist(attempt)
        self.is_stale = False
        self.seen["reconciliations"] += 1

    def enter(self, route):
        if self.catalog.route.term < route.term:
            due = self.scheduler.now + KEPT
            retired = tuple((p, due, True) for p in self.placements if p is not route.source)
            self.catalog.keep(route=route, move=None, retired=retired)

    # The site's processes, which know only what the catalog says.

    def repeat(self, work):
        while True:
            with suppress(Unavailable, purge.StillOpen):
                work()
            if getcurrent().process.dead:
                return

    def be_client(self):
        client = self.client(self, getcurrent().process)
        while True:
            client.serve(client.anything)
            self.network.await_movers(self.random.randint(1, self.idleness), timeout=1)

    def start_or_cancel(self):
        self.network.await_movers(self.random.choice([1, 40, 200]), timeout=self.random.random())
        if not self.catalog.rows.move:
            self.catalog.transact("start a move", self.start_move)
        elif self.random.random() < self.fickleness:
            self.cancel_move()

    def cancel_move(self):
        if (move := self.catalog.rows.move) and mover.veto(self.catalog, move[0]):
            begun = self.catalog.route.term >= move[0]
            mover.leave(self.catalog, move[0])
            self.catalog.transact("end a move", lambda: self.end_move(move, begun))

    def start_move(self):
        if not self.catalog.rows.move:
            route = self.catalog.route
            self.catalog.keep(move=(route.term + 1, route.source, self.place()))

    def advance_move(self):
        self.sleep(0.2)
        last = None
        while move := self.catalog.rows.move:
            term, _, target = move
            if self.catalog.read().term < term:
                mover.begin(self.catalog, target, term)
            seconds = self.random.choice([0, 0.05, 2])
            last = mover.step(self.catalog, term, seconds, last)
            if last.phase is mover.Phase.ENDED:
                self.catalog.transact("end a move", partial(self.end_move, move, True))

    def end_move(self, move, begun):
        rows, (term, source, target) = self.catalog.rows, move
        if rows.move == move and rows.route.term > term:
            arrived = rows.route.source is target
            self.seen["moves" if arrived else "cancels"] += 1
            left = (source if arrived else target, self.scheduler.now + KEPT * arrived, begun)
            self.catalog.keep(move=None, retired=(*rows.retired, left))

    def clear_retired(self):
        self.sleep(0.5)
        for row in self.catalog.rows.retired:
            placement, due, has_slots = row
            if due <= self.scheduler.now:
                purge.confirm_unused(placement, self.catalog.read().source)
                # Storage that the catalog has never seen finished is dropped without a look.
                purge.retire(placement, even_if_open=not has_slots)
                if purge.purge(placement, 1) and purge.purge_journals(self.catalog.read(), 1):
                    self.seen["purges"] += 1
                    self.catalog.transact("purged", partial(self.forget, row))

    def forget(self, row):
        self.catalog.keep(retired=tuple(each for each in self.catalog.rows.retired if each != row))

    def change_mind(self):
        """Ask for the tenant's deletion, and cancel that."""
        for date in (DATE, None):
            self.sleep(self.random.random())

            def attempt(date=date):
                self.sleep(0.1)
                deeds.amend(self.catalog, lambda deed: deed.but(delete_after=date))
                self.catalog.transact("delete", lambda: self.catalog.keep(deleting=bool(date)))
                return True

            self.insist(attempt)
        self.is_kept = True

    def erase_if_due(self):
        self.sleep(0.5)
        if self.is_kept and self.catalog.rows.deleting:
            deed = deeds.erase(self.catalog, lambda deed: not deed or bool(deed.delete_after))
            require(deed, "A tenant was erased after its deletion was cancelled.")
            self.seen["erasures refused"] += 1
            self.catalog.transact("keep", lambda: self.catalog.keep(deleting=False))

    # What is checked.

    def audit(self, client):
        client.serve(client.everything)
        client.serve(client.anything)
        deed = arbiter.read(self.catalog.route.source).deed
        require(deed and not (self.is_kept and deed.delete_after), "The deed was not carried.")
        self.seen["finished"] += 1

    def watch(self, partition, request, writes):
        if request:
            self.history.apply(request)
        if not self.is_stale and self.catalog.route.target is not None:
            check_commit(self.catalog.route, partition, writes)
        if writes[0].key == STATE_KEY:
            states = (each.partition(partition.slot).records for each in self.placements)
            modes = [
                State.model_validate_json(each[STATE_KEY].value).mode
                for each in states
                if STATE_KEY in each
            ]
            require(modes.count(Mode.OPEN) < 2, "A slot is open in two placements.")
            require({Mode.OPEN, Mode.FROZEN} & {*modes}, "A slot's only copy was purged.")

    def place(self):
        name = f"P{len(self.placements)}"
        self.placements.append(MemoryPlacement(name, self.network, self.watch))
        return self.placements[-1]

    def spawn(self, name, work, is_mover=False):
        process = super().spawn(name, work, is_mover)
        if name == "operator":
            self.operator = process
        else:
            self.processes.append(process)
        return process
