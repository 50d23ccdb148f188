"""Everything that can happen to a call between a process and a store."""

from contextlib import suppress
from dataclasses import dataclass

from greenlet import getcurrent

from storage_backends.errors import ConditionFailed, ReplyLost, Throttled, Unavailable

# Calls at which a mover may be held while the others go on: a read for the replay, a conditional
# write, a read of the journal, a copied batch.
AMBUSHES = [None, "get many", "get many", "get many", "commit c!", "range j!", "commit c!copy!"]


@dataclass(eq=False)
class Process:
    name: str
    is_mover: bool = False
    skew: float = 0.0
    sluggish: bool = False
    dead: bool = False
    # Held at its next read of a journal.
    suspended: bool = False
    # The history.Request that it is serving, if it is a client.
    request: object = None


class Network:
    def __init__(self, scheduler, trace, provoke):
        """`provoke(what)` is told of each call that is held back, and may race with it."""
        self.provoke = provoke
        self.scheduler, self.random, self.trace = scheduler, scheduler.random, trace
        self._waiting, self._held = {}, []
        self.calm()

    def storm(self):
        """Draw new weather, since a fault that is always there hides others."""
        self.faults = self.random.choice([0, 0.02, 0.08])
        self.stalls = self.random.choice([0, 0.1, 0.25, 0.4])
        self.crashes = self.random.choice([0, 0, 0.002, 0.01])
        self.ambush = self.random.choice(AMBUSHES)

    def calm(self):
        self.faults = self.stalls = self.crashes = 0
        self.ambush = None

    def call(self, what, apply, *, writes=False, retried=True):
        """Make a call. A caller that is not `retried` is not expected to outlast a fault."""
        process = getcurrent().process
        request = process.request
        if process.is_mover and self.ambush and self.ambush in what:
            self._hold(what)
        while process.suspended and "range j!" in what:
            self.await_movers(5, timeout=1)
        self._travel(process)
        if self.random.random() < self.faults / (1 if retried else 4):
            if request and not retried:
                request.excused = True
            self._fail(process, what, apply, writes, retried)
        try:
            return self._deliver(process, what, apply)
        finally:
            self._travel(process)

    def await_movers(self, calls, timeout):
        """Sleep through so many of the movers' calls. It keeps clients busy when that matters."""
        self._waiting[getcurrent()] = calls
        self.scheduler.sleep(timeout)
        self._waiting.pop(getcurrent(), None)

    def _fail(self, process, what, apply, writes, retried):
        if not writes or self.random.random() < 0.25:
            self.trace(process, f"{what}: turned away")
            raise Throttled("Busy.") if retried else Unavailable("Down.")

        def arrive(delay):
            self.scheduler.sleep(delay)
            self._deliver_unheard(process, f"{what} (late)", apply)

        self.trace(process, f"{what}: no reply")
        match self.random.choice(["lost", "applied", "late"]):
            case "applied":
                self._deliver_unheard(process, what, apply)
            case "late":
                delay = self.random.choice([0.02, 0.2, 3]) * self.random.random()
                self.scheduler.spawn(lambda: arrive(delay), process)
        if process.request:
            process.request.lost_a_reply = True
        raise ReplyLost("No reply.") if retried else Unavailable("No reply.")

    def _deliver(self, process, what, apply):
        try:
            result = apply()
        except ConditionFailed as error:
            self.trace(process, f"{what}: refused at {error.position}")
            raise
        self.trace(process, what)
        if "commit j!" in what:
            self._release(process)
        return result

    def _hold(self, what):
        """Perhaps hold a call back until another mover has replayed, and so made it stale."""
        if self.random.random() < 0.3:
            self.provoke(what)
            self._held.append(getcurrent())
            self.scheduler.sleep(self.random.random())
            self._held.remove(getcurrent())

    def _release(self, replayer):
        for task in self._held:
            if task.process is not replayer and self.random.random() < 0.5:
                self.scheduler.wake(task)

    def _deliver_unheard(self, process, what, apply):
        with suppress(ConditionFailed):
            self._deliver(process, what, apply)

    def _travel(self, process):
        chance, delay = self.random.random, self.random.expovariate(300)
        if process.is_mover:
            self._count_mover_call()
            if process.sluggish and chance() < self.stalls:
                # The longest stall outlasts the retention of the placements.
                delay += chance() * self.random.choices([0.1, 0.5, 60], [150, 100, 1])[0]
        elif chance() < self.stalls / 4:
            delay += chance() * 0.2
        if (process.is_mover or process.request) and chance() < self.crashes:
            process.dead = True
        self.scheduler.sleep(delay)
        if process.dead:
            self.scheduler.park()

    def _count_mover_call(self):
        for task in list(self._waiting):
            self._waiting[task] -= 1
            if self._waiting[task] <= 0:
                del self._waiting[task]
                self.scheduler.wake(task)
