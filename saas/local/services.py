"""The three processes of a running Freehold, as command lines."""

import sys

from tenants.testing.processes import HOST

PYTHON = [sys.executable, "-m"]
MANAGE = [*PYTHON, "saas"]
# glibc would keep a heap for each thread, and each would stay as large as it had ever been.
ENVIRONMENT = {"MALLOC_ARENA_MAX": "2"}
CELERY = [*PYTHON, "celery", "--app", "saas"]


def web(port: int) -> list[str]:
    config = "python:saas.gunicorn"
    return [*PYTHON, "gunicorn", "--config", config, "--bind", f"{HOST}:{port}"]


def worker() -> list[str]:
    # Threads, since the work mostly waits for a store, and forking is unsafe on macOS.
    pool = ["--pool=threads", "--concurrency=8"]
    return [*CELERY, "worker", *pool, "--queues=celery,provisioning", "--without-mingle"]


def scheduler() -> list[str]:
    # What is due is always found in the catalog, so the scheduler needs no file of its own.
    return [*CELERY, "beat", "--scheduler=celery.beat:Scheduler"]
