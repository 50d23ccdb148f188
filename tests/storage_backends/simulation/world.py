"""One seed's history: a tenant at work, moved two or three times while everything goes wrong."""

import re
import sys
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest

from storage_backends import Unavailable, markers
from storage_backends.moves import mover, purge
from storage_backends.moves.transfer import Mismatch
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import STATE_KEY, Mode, create_slots
from storage_backends.store import Store, activate
from tests.storage_backends.simulation.clients import Client
from tests.storage_backends.simulation.engines import Catalog, MemoryPlacement
from tests.storage_backends.simulation.history import History, require
from tests.storage_backends.simulation.invariants import check_commit, modes_changed_by
from tests.storage_backends.simulation.network import Network, Process
from tests.storage_backends.simulation.scheduler import Scheduler

# Longer than any request, as in life; and an outage longer than any writer's timeout.
RETENTION, OUTAGE = 40, 20
# A move must end once its faults do.
STORM, TIME_LIMIT = 30, 600


def simulate(seed, *, show=None, kind=None):
    """Return how often each kind of event came up. Raises Violation."""
    world = (kind or World)(seed, show)
    with pytest.MonkeyPatch.context() as patch:
        world.install(patch)
        world.spawn("operator", world.operate)
        world.scheduler.run(TIME_LIMIT)
    require(world.seen["finished"], "The history stopped short.")
    return world.seen


class World:
    client = Client

    def __init__(self, seed, show):
        self.scheduler = Scheduler(seed)
        self.random, self.sleep = self.scheduler.random, self.scheduler.sleep
        self.network = Network(self.scheduler, self.trace, self.provoke)
        self.history = History()
        self.show, self.seen = show, Counter()
        self.uploads, self.movers, self.placements = {}, [], []
        self.no_workers_until = 0
        self.moving = True
        self.idleness = self.random.choice([10, 20, 60])

    def install(self, patch):
        """Take over time, chance and threads, and shrink sizes until five notes fill pages."""
        stand_ins = {
            "time": self.scheduler,
            "secrets": self.scheduler,
            "random": self.random,
            "in_parallel": self.scheduler.in_parallel,
            "SLOTS": range(2),
            "SMALLEST_PAGE": 2,
            "LARGEST_PAGE": 6,
            "LISTING_PAGE": 6,
            "COUNT_PAGE": 4,
            "SHORTEST_RANGE": 2,
            "MOST_RANGES": 3,
            "HANDOVER_KEYS": self.random.choice([0, 0, 8]),
            "FEW_KEYS": self.random.choice([3, 24, 24]),
            "KEPT_FOR": RETENTION,
        }
        for name, module in list(sys.modules.items()):
            if name.startswith("storage_backends."):
                for attribute in stand_ins.keys() & vars(module).keys():
                    patch.setattr(module, attribute, stand_ins[attribute])
        patch.setattr("storage_backends.arbiter._confirmed", {})
        patch.setattr("storage_backends.moves.journal.PAGE", self.random.choice([2, 3, 6, 90]))

    # The operator, and the sweep that replaces dead movers.

    def operate(self):
        first = self.place()
        self.catalog = Catalog(ResolvedRoute(1, first), self.network)
        create_slots(first, open_at=1)
        for _ in range(self.random.randint(1, 3)):
            self.start_client(eager=8)
        self.sleep(self.random.random() / 2)
        chores = [self.move(cancel=self.random.random() < 0.6) for _ in range(2)]
        if self.catalog.route.source is first:
            chores.append(self.move(cancel=False))
        self.moving = False
        for process in self.movers:
            process.suspended = False
        while not all(chore.dead for chore in chores):
            self.sleep(RETENTION)
        self.network.calm()
        client = self.client(self, Process("auditor"))
        self.scheduler.spawn(lambda: self.audit(client), client.process)

    def move(self, *, cancel):
        source, target, term = self.catalog.route.source, self.place(), self.catalog.route.term + 1
        earlier, self.movers, wanted = self.movers, [], self.random.choice([1, 3, 3, 4])
        self.network.storm()
        self.provocations = 6
        calm_at = self.scheduler.now + STORM
        if cancel:
            self.spawn("canceller", partial(self.cancel, term, target))
        while self.catalog.route.term <= term:
            if self.scheduler.now > calm_at:
                self.network.calm()
            working = [process for process in self.movers if not process.dead]
            if len(working) < wanted and self.scheduler.now >= self.no_workers_until:
                name = f"mover {term}.{len(self.movers)}"
                self.movers.append(self.spawn(name, partial(self.drive, target, term), True))
            if earlier and _is_verifying(target):
                earlier.pop().suspended = False
            self.network.await_movers(10, timeout=1)
        for process in earlier:
            process.suspended = False
        arrived = self.catalog.route.source is target
        for process in self.movers:
            # A cancelled move's movers know nothing of that until the next is under way.
            process.suspended = not arrived
        self.seen["moves" if arrived else "cancels"] += 1
        janitor = partial(self.clear_away, source if arrived else target)
        return self.scheduler.spawn(janitor, Process("janitor"))

    def drive(self, target, term):
        last = None
        while True:
            try:
                if self.catalog.read().term < term:
                    mover.begin(self.catalog, target, term)
                seconds = self.random.choice([0, 0.05, 2, 2])
                last = mover.step(self.catalog, term, seconds, last)
                if last.phase is mover.Phase.ENDED:
                    return
            except Mismatch as error:
                # A mover that wakes up long after its move may think anything.
                require(self.catalog.route.term > term, f"A sound copy was rejected: {error}")
            except Unavailable:
                self.sleep(0.05)

    def cancel(self, term, target):
        early = self.random.random() < 0.3
        while not (early or _is_verifying(target) or self.catalog.route.term > term):
            self.network.await_movers(10, timeout=1)
        self.network.await_movers(self.random.randint(1, 100), timeout=1)
        self.insist(lambda: mover.cancel(self.catalog, term) or True)

    def clear_away(self, placement):
        self.sleep(RETENTION)
        self.insist(lambda: purge.retire(placement) or purge.purge(placement, 1))
        self.insist(lambda: purge.purge_journals(self.catalog.read(), 1))
        self.insist(self.collect_garbage)

    def collect_garbage(self):
        with activate(Store("tenant", self.catalog, self.catalog.read())):
            return markers.collect_garbage(1)

    def insist(self, attempt):
        while True:
            with suppress(Unavailable):
                if attempt():
                    return

    # Clients.

    def start_client(self, eager=0):
        def work():
            for _ in range(eager):
                client.serve(client.anything)
            while self.moving:
                client.serve(client.anything)
                self.network.await_movers(self.random.randint(1, self.idleness), timeout=4)

        def replace_when_dead():
            while self.moving and not client.process.dead:
                self.sleep(1)
            if self.moving:
                self.seen["crashed clients"] += 1
                self.start_client()

        client = self.client(self, self.spawn(f"client {self.scheduler.token_hex(1)}", work))
        self.spawn("supervisor", replace_when_dead)

    def provoke(self, what):
        """Have someone change the very note that a mover is about to read or write."""
        if (note := re.search(r"note!(\w)!a(\d)!", what)) and self.moving and self.provocations:
            self.provocations -= 1

            def work():
                for _ in range(2):
                    client.serve(partial(client.write, note[1], int(note[2])))

            client = Client(self, self.spawn("rival", work))

    def audit(self, client):
        client.serve(client.everything)
        for placement in self.placements:
            if placement is not self.catalog.route.source:
                left = {key for each in placement.partitions.values() for key in each.records}
                require(left <= {STATE_KEY}, f"The purge of {placement.id} left {left}.")
        self.seen["finished"] += 1

    # Events in the stores.

    def watch(self, partition, request, writes):
        if request:
            self.history.apply(request)
            self.seen["commits with a lost reply" if request.lost_a_reply else "commits"] += 1
        check_commit(self.catalog.route, partition, writes)
        if modes_changed_by(writes) == (Mode.OPEN, Mode.FROZEN) and self.random.random() < 0.1:
            self.cut_power()

    def cut_power(self):
        self.seen["outages with a slot frozen"] += 1
        self.no_workers_until = self.scheduler.now + OUTAGE
        for process in self.movers:
            process.dead = True

    def place(self):
        self.placements.append(
            MemoryPlacement("PQRS"[len(self.placements)], self.network, self.watch)
        )
        return self.placements[-1]

    def spawn(self, name, work, is_mover=False):
        process = Process(name, is_mover, skew=self.random.uniform(-0.1, 0.1))
        process.sluggish = self.random.random() < 0.6
        self.scheduler.spawn(work, process)
        return process

    def trace(self, process, event):
        if self.show:
            self.show(f"{self.scheduler.now:9.4f}  {process.name:<12} {event}")


def _is_verifying(target):
    states = (each.records.get(STATE_KEY) for each in target.partitions.values())
    return any(state and re.search("verify|catch_up|ready", state.value) for state in states)
