import tempfile
import time
from functools import partial
from itertools import cycle
from pathlib import Path

from django.utils import timezone

from benchmarks import data
from benchmarks.report import timed
from saas.tracker.documents import Issue
from saas.tracker.values import Person
from storage_backends import bulk_save, keys
from storage_backends.files.local import LocalFiles
from storage_backends.slots import slot_of
from storage_backends.sqlite import SQLitePlacement, create_database
from tenants import Tenant
from tenants.conf import Core
from tenants.models import Job
from tenants.moves.actions import start_move
from tenants.moves.tasks import REPORT_EVERY
from tests.support.stores import MemoryRoutes, new_id

PERSON = Person(email=data.OWNER, name="Owner")


def time_embedded_move(count):
    """Return the median seconds of three moves from a shared file to a file of the tenant's own."""
    times = []
    for _ in range(3):
        fill(routes := MemoryRoutes(embedded_placement(shared=True)), count)
        times.append(timed(partial(routes.move, embedded_placement(shared=False), REPORT_EVERY)))
    return sorted(times)[1]


def move_by_worker(slug, tier, settled=True):
    """Return the move's seconds, and the write pause of each project's slot."""
    if settled:
        await_jobs()
    started = time.perf_counter()
    move = start_move(Tenant.objects.get(slug=slug), tier)
    while move.ended is None:
        time.sleep(0.05)
        move.refresh_from_db()
    assert move.phase == "done", move.problem
    slots = (str(slot_of(keys.part(project))) for project in data.PROJECTS)
    return time.perf_counter() - started, [move.pauses[slot] for slot in slots]


def await_jobs():
    """Wait until the worker has nothing to do, and return the seconds that took."""
    started = time.perf_counter()
    while Job.objects.filter(due__lte=timezone.now(), failed=None).exists():
        time.sleep(0.05)
    return time.perf_counter() - started


def fill(routes, count):
    with routes.request():
        save_issues(count)


def save_issues(count, projects=("WEB",)):
    """Save issues in bulk, with everything that the tracker derives from them."""
    people = {"reporter": PERSON}
    bulk_save(
        Issue(
            project=project,
            number=number,
            **fields | {"assignee": fields["assignee"] and PERSON},
            **people,
        )
        for number, (project, fields) in enumerate(zip(cycle(projects), data.issues(count)), 1)
    )


def embedded_placement(shared):
    Core.get().data.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=Core.get().data))
    create_database(path := folder / "records.sqlite3")
    return SQLitePlacement(new_id(), LocalFiles(folder), path=path, shared=shared)
