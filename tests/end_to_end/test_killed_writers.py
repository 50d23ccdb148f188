"""Writers that are really killed, in the tutorial's project, on either kind of catalog."""

import signal
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

APP = """
import os, signal
from contextlib import nullcontext
from datetime import timedelta
from uuid import uuid4

from celery import Task
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from shelf.documents import Book
from storage_backends import atomic, commits
from tenants import Tenant, enter, tenant_task
from tenants.background.tasks import resend_lost_jobs
from tenants.models import Job


@tenant_task
def announce(title):
    print("announced", title)


def keep(task, args=(), *rest, **options):
    with open("messages", "a") as file:
        print((task.name, args), file=file)


Task.apply_async = keep


def die(title, lands, in_django, older):
    write = commits.write_fenced

    def fatal(*args):
        if lands:
            write(*args)
        os.kill(os.getpid(), signal.SIGKILL)

    commits.write_fenced = fatal
    if older:
        Book.__schema__.indexes, Book.__schema__.marks = [], frozenset()
    with transaction.atomic() if in_django else nullcontext():
        with enter(Tenant.objects.get()), atomic():
            Book(id=uuid4(), title=title, added=timezone.now()).save()
            announce.delay(title)


def recover():
    from ast import literal_eval
    from shelf import app

    with enter(Tenant.objects.get()):
        print(*(book.title for book in Book.objects.order_by("-added")))
    by = timedelta(seconds=30)
    Job.objects.update(due=F("due") - by, overdue=F("overdue") - by)
    resend_lost_jobs()
    with open("messages") as file:
        for line in file:
            name, args = literal_eval(line)
            app.tasks[name](*args)
    assert not Job.objects.exists()
"""


@pytest.mark.parametrize("catalog", ["sqlite", "postgres"])
def test_killed_writer_leaves_tasks_and_indexes_that_match_its_commits(project, catalog, request):
    if catalog == "postgres":
        url = urlsplit(request.getfixturevalue("postgres")())
        database = {"NAME": url.path[1:], "USER": url.username, "HOST": url.hostname}
        database |= {"PORT": url.port, "ENGINE": "django.db.backends.postgresql"}
        project.append("shelf/settings.py", f"DATABASES = {{'default': {database}}}\n")
    Path("shelf/writer.py").write_text(APP)
    project.run(
        "python manage.py migrate", "python manage.py tenant create team --owner a@b.example"
    )
    for call in [
        "'lost', lands=False, in_django=False, older=False",
        "'plain', lands=True, in_django=False, older=False",
        "'unindexed', lands=True, in_django=True, older=True",
    ]:
        code = f"from shelf.writer import die; die({call})"
        done = subprocess.run(["python", "manage.py", "shell", "-c", code], env=project.env)
        assert done.returncode == -signal.SIGKILL
    shell = "python manage.py shell -v 0 -c 'from shelf.writer import recover; recover()'"
    listed, *announced = project.run(shell).splitlines()
    assert listed == "unindexed plain"
    assert sorted(announced) == ["announced plain", "announced unindexed"]
