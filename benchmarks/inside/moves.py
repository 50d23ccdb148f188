import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

from benchmarks import data
from benchmarks.report import timed
from saas.tracker.documents import Issue
from saas.tracker.values import Person
from storage_backends import bulk_save, keys
from storage_backends.files.local import LocalFiles
from storage_backends.moves import mover
from storage_backends.slots import slot_of
from storage_backends.sqlite import SQLitePlacement, create_database
from tenants import Tenant
from tenants.conf import Core
from tenants.moves.actions import start_move
from tenants.moves.tasks import REPORT_EVERY
from tests.support.stores import MemoryRoutes, new_id

PERSON = Person(email=data.OWNER, name="Owner")


def time_embedded_move(count):
    with _embedded(count) as (routes, target):
        return timed(lambda: routes.move(target, REPORT_EVERY))


def embedded_pause(count):
    with _embedded(count) as (routes, target):
        started = time.perf_counter()
        pauses = pauses_under_writers(routes, target, ["WEB", "WEB"])
        return max(pauses), time.perf_counter() - started


def move_by_worker(slug, tier):
    move = start_move(Tenant.objects.get(slug=slug), tier)
    while move.ended is None:
        time.sleep(0.1)
        move.refresh_from_db()
    assert move.phase == "done", move.problem


def fill(routes, count, projects=("WEB",)):
    """Save issues in bulk, with everything that the tracker derives from them."""
    samples = [
        fields | {"assignee": fields["assignee"] and PERSON, "reporter": PERSON}
        for fields in data.issues(min(count, 5000))
    ]
    with routes.request():
        bulk_save(
            Issue(project=project, number=number, **fields)
            for number, (project, fields) in enumerate(
                islice(zip(cycle(projects), cycle(samples)), count), 1
            )
        )


def pauses_under_writers(routes, target, projects):
    """Move with a writer editing in each project, and return the pause of each one's slot."""
    stop, pauses = threading.Event(), {}

    def edit(number, project):
        while not stop.wait(0.02):
            with routes.request():
                issue = Issue.objects.get(project=project, number=number)
                issue.comments += 1
                issue.save()

    with ThreadPoolExecutor(len(projects)) as pool:
        writers = [pool.submit(edit, *each) for each in enumerate(projects, 1)]
        try:
            term = routes.begin_move(target)
            while True:
                progress = mover.step(routes, term, REPORT_EVERY)
                for slot, seconds in progress.pauses.items():
                    pauses[slot] = max(seconds, pauses.get(slot, 0))
                if progress.phase is mover.Phase.ENDED:
                    break
        finally:
            stop.set()
        for writer in writers:
            writer.result()
    return [pauses[slot_of(keys.part(project))] for project in projects]


@contextmanager
def _embedded(count):
    """Yield a tenant in a shared file, and a file of its own to move it to."""
    with tempfile.TemporaryDirectory(dir=Core.get().data) as name:

        def place(shared):
            path = Path(name, f"{shared}.sqlite3")
            create_database(path)
            return SQLitePlacement(new_id(), LocalFiles(Path(name)), path=path, shared=shared)

        routes = MemoryRoutes(place(shared=True))
        fill(routes, count)
        yield routes, place(shared=False)
