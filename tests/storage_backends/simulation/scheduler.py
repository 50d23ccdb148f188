"""Simulated time, and tasks that run in it one at a time."""

import heapq
import random
from contextvars import copy_context
from itertools import count

from greenlet import getcurrent, greenlet


class Violation(BaseException):
    """The promise was broken. No handler in the code under test can swallow this."""


class Scheduler:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now = 0.0
        self._main = getcurrent()
        self._tasks = []
        self._alarms = []
        self._order = count()

    def spawn(self, work, process):
        task = greenlet(work, self._main)
        task.gr_context, task.process, task.alarm = copy_context(), process, None
        self._tasks.append(task)
        self.wake(task)
        return task

    def run(self, limit):
        """Run until no task has anything left to wait for. Any task's error ends the run."""
        try:
            while self._alarms:
                at, alarm, task = heapq.heappop(self._alarms)
                if task.alarm == alarm:
                    if at > limit:
                        raise Violation(f"The moves had not ended after {limit} seconds.")
                    self.now = at
                    task.switch()
        finally:
            for task in self._tasks:
                # Again if it makes a call on its way out.
                while not task.dead:
                    task.throw()

    def wake(self, task, after=0.0):
        """Set a task's alarm, in place of any that it had."""
        task.alarm = next(self._order)
        heapq.heappush(self._alarms, (self.now + after, task.alarm, task))

    def park(self):
        self._main.switch()

    def in_parallel(self, calls, *, when=True):
        if not when or len(calls) < 2:
            return [call() for call in calls]
        parent, results, errors = getcurrent(), {}, {}

        def run(position):
            try:
                results[position] = calls[position]()
            except Exception as error:
                errors[position] = error
            if len(results) + len(errors) == len(calls):
                self.wake(parent)

        for position in range(len(calls)):
            self.spawn(lambda position=position: run(position), parent.process)
        self.park()
        if errors:
            raise errors[min(errors)]
        return [results[position] for position in range(len(calls))]

    # In place of the modules `time` and `secrets`.

    def sleep(self, seconds):
        self.wake(getcurrent(), seconds)
        self.park()

    def monotonic(self):
        return self.now

    def time(self):
        """Each process has its own idea of the time of day."""
        return 1_800_000_000 + self.now + getcurrent().process.skew

    def token_hex(self, size):
        return self.random.randbytes(size).hex()

    token_urlsafe = token_hex
