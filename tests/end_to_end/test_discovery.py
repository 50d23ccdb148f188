"""What an app declares in tasks.py and quotas.py works with no import of the project's own."""

import shlex
import time
from pathlib import Path

from tenants.testing.processes import running
from tests.end_to_end.reader import SERVE, SET_UP

TASKS = """
from pathlib import Path

from tenants import current_tenant, for_each_tenant, periodic, tenant_task
from tenants.quotas import registry


@periodic(1)
def tick():
    Path("ran-tick").touch()


@for_each_tenant(1)
def visit():
    count.delay()


@tenant_task
def count():
    Path(f"ran-{current_tenant().slug}-{registry['books'].count()}").touch()
"""
QUOTAS = """
from shelf.documents import Book
from tenants import Quota

BOOKS = Quota("books", lambda: len(list(Book.objects)))
"""


def test_the_tutorials_worker_runs_an_apps_tasks(project, tmp_path):
    project.append("shelf/tasks.py", TASKS)
    project.append("shelf/quotas.py", QUOTAS)
    project.run(*SET_UP)
    log = tmp_path / "worker.log"
    with running(shlex.split(SERVE[1]), log=log, env=project.env):
        deadline = time.monotonic() + 120
        while {path.name for path in Path().glob("ran-*")} != {"ran-tick", "ran-team-0"}:
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
