"""Work that 0.1.0 left unfinished, in each of its five tables, goes on as jobs."""

import uuid
from datetime import timedelta

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from tenants.background import schedule
from tenants.background.jobs import handlers
from tenants.lifecycle.creation import prepare
from tenants.models import Job, Operation, Tenant
from tenants.operations.models import ValetKey

RELEASED = [("tenants", "0001_initial"), ("tenants_operations", "0001_initial")]
NO_ARGUMENTS = {"version": 1, "args": [], "kwargs": {}}


def upgrade():
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


@pytest.fixture
def add(transactional_db):
    """Take the catalog back to 0.1.0, and return a function that adds a row to it."""
    executor = MigrationExecutor(connection)
    executor.migrate(RELEASED)
    apps = executor.loader.project_state(RELEASED).apps
    yield lambda model, **fields: apps.get_model(model).objects.create(**fields)
    upgrade()


def test_unfinished_work_becomes_jobs_that_this_release_can_run(add, worker):
    now, cursor = timezone.now(), uuid.uuid4()
    tenant = add("tenants.Tenant", slug="acme")
    home = add("tenants.Placement", tenant=tenant, engine="tables", isolation="table")
    for task in (
        "workspaces.tasks.prepare",
        "workspaces.tasks.recheck_domains",
        "quotas.warn_owners",
    ):
        add("tenants.QueuedTask", tenant=tenant, task=f"tenants.{task}", arguments=NO_ARGUMENTS)
    add("tenants.ManagementJob", key=f"placement:{home.pk}", action="scale", operation="/op")
    add("tenants.ManagementJob", key="account:1", action="build_stock", failed=True, problem="No.")
    add("tenants.Round", task="tenants.workspaces.tasks.recheck_domains", started=now)
    garbage = "tenants.moves.cleanup.collect_garbage"
    add("tenants.Round", task=garbage, started=now, cursor=cursor, heartbeat=now)
    for kind in ("export", "restore"):
        add("tenants.Operation", tenant=tenant, kind=kind, heartbeat=now)
    key = {"tenant": tenant, "placement": home, "expires": now + timedelta(minutes=5)}
    for purpose, pending in [("new", True), ("revoked", True), ("shown", False)]:
        state = {"purpose": purpose, "pending": pending, "revoked": purpose == "revoked"}
        add("tenants_operations.ValetKey", **key, **state)

    upgrade()

    assert Job.objects.count() == 11
    assert all((job.queue, job.task) in handlers for job in Job.objects.all())
    assert prepare.name in Tenant.objects.get().jobs.values_list("task", flat=True)
    scaling = Job.objects.get(subject=f"tenants.placement:{home.pk}")
    assert (scaling.checkpoint, scaling.failed) == ({"operation": "/op"}, None)
    assert Job.objects.get(failed__isnull=False).cause == "No."
    assert Job.objects.get(subject=garbage).checkpoint["after"] == cursor.hex
    finished = Job.objects.exclude(subject=garbage).get(task="sweep")
    assert schedule._sweeps[finished.subject].step(finished.checkpoint) == schedule.LONGEST_SLEEP
    assert Operation.objects.filter(by_command=True).count() == 2
    keys = {key.purpose: (key.signed, key.job and key.job.task) for key in ValetKey.objects.all()}
    assert keys == {
        "new": (False, "sign_key"),
        "revoked": (False, "withdraw_key"),
        "shown": (True, None),
    }
