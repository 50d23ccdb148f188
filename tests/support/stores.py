"""Placements and routes for testing storage_backends with no catalog."""

import secrets
import threading

from storage_backends import arbiter
from storage_backends.moves import mover
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import create_slots
from storage_backends.store import Store, activate


def new_id():
    return secrets.token_hex(6)


class MemoryRoutes:
    """A tenant whose route is kept in memory."""

    def __init__(self, placement):
        create_slots(placement, open_at=1)
        self.tenant = new_id()
        self.route = ResolvedRoute(1, placement)
        arbiter.trust(self.route)
        self._lock = threading.Lock()

    def read(self):
        return self.route

    def swap(self, old, new):
        with self._lock:
            if self.route.version != old.version:
                return False
            self.route = new
            return True

    def request(self):
        """Enter the tenant as a request does, on the route as it is now."""
        return activate(Store(self.tenant, self, self.route))

    def begin_move(self, target):
        term = self.route.term + 1
        mover.begin(self, target, term)
        return term

    def step_until(self, phase, term=None, seconds=0.05):
        term, progress = term or self.route.term, None
        while (progress := mover.step(self, term, seconds, progress)).phase is not phase:
            assert progress.phase is not mover.Phase.ENDED
        return progress

    def move(self, target, seconds=0.05):
        return self.step_until(mover.Phase.ENDED, self.begin_move(target), seconds)
