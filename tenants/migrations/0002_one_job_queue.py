import json
from hashlib import sha256
from typing import Any

from django.db import migrations, models
from django.utils import timezone

from tenants.migrations._shared import auto_id, create, unique

MOVED = {
    "tenants.quotas.warn_owners": "tenants.operations.usage_scan.warn_owners",
    "tenants.workspaces.tasks.prepare": "tenants.lifecycle.creation.prepare",
    "tenants.workspaces.tasks.recheck_domains": "tenants.workspaces.domains.recheck_domains",
    "build_stock": "build_warm_account",
}


def digest(task: str, arguments: Any) -> str:
    return sha256(json.dumps([task, arguments], sort_keys=True).encode()).hexdigest()


def carry_work_over(apps: Any, editor: Any) -> None:
    """Turn management jobs, rounds and the operations of commands into jobs."""
    if editor.connection.vendor == "postgresql":
        # A table with deferred checks pending cannot be altered.
        editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    jobs, management, rounds, operations = (
        apps.get_model("tenants", name).objects.using(editor.connection.alias)
        for name in ("Job", "ManagementJob", "Round", "Operation")
    )
    now = timezone.now()

    def add(task: str, args: list[Any], kwargs: dict[str, Any], **fields: Any) -> None:
        call = {"version": 2, "args": args, "kwargs": kwargs}
        fields = {"upkeep": True, "due": now, "overdue": now} | fields
        jobs.create(task=task, arguments=call, digest=digest(task, call), **fields)

    for job in jobs.filter(task__in=MOVED):
        job.task = MOVED[job.task]
        job.digest = digest(job.task, job.arguments)
        job.save()
    for old in management:
        add(
            MOVED.get(old.action, old.action),
            [],
            old.arguments,
            subject=f"tenants.{old.key}",
            queue="provisioning",
            checkpoint={"operation": old.operation},
            created=old.asked,
            started=old.asked if old.taken_up else None,
            due=old.due,
            overdue=None if old.failed else old.due,
            failed=old.due if old.failed else None,
            cause=old.problem,
        )
    for old in rounds:
        checkpoint = {"began": old.started.timestamp()}
        if old.heartbeat:
            checkpoint["after"] = old.cursor.hex if old.cursor else "0" * 32
        add("sweep", [], {}, subject=MOVED.get(old.task, old.task), checkpoint=checkpoint)
    by_command = operations.exclude(heartbeat=None)
    by_command.update(by_command=True)
    for old in by_command.filter(ended=None):
        if old.kind == "export":
            add("tenants.lifecycle.exports.discard_export", [old.pk], {}, tenant_id=old.tenant_id)
        else:
            add("tenants.lifecycle.restores.abandon", [], {}, tenant_id=old.tenant_id)


def drop_jobs_without_tenant(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    jobs = apps.get_model("tenants", "Job").objects.using(editor.connection.alias)
    jobs.filter(tenant=None).delete()


class Migration(migrations.Migration):
    dependencies = [("tenants", "0001_initial")]

    operations = [
        create(
            "DocumentShape",
            id=auto_id(),
            app=models.CharField(max_length=100),
            name=models.CharField(max_length=420),
            digest=models.CharField(max_length=64),
            shape=models.TextField(),
            used=models.BooleanField(),
            constraints=[unique("one_row_a_shape", "name", "digest")],
        ),
        migrations.AlterModelOptions(
            "tenant",
            {
                "permissions": [
                    ("view_console", "Can view the console"),
                    ("move_tenant", "Can move workspaces"),
                    ("suspend_tenant", "Can suspend and resume workspaces"),
                    ("decide_plan", "Can approve and decline plans"),
                    ("change_capacity", "Can change throughput and drain pools"),
                    ("set_prices", "Can change prices"),
                    ("retry_task", "Can retry tasks"),
                ]
            },
        ),
        migrations.AddField(
            "tenant", "deletion_problem", models.TextField(blank=True, default="", db_default="")
        ),
        migrations.AddField(
            "profile", "confirmed_email", models.EmailField(blank=True, default="", db_default="")
        ),
        migrations.RenameModel("QueuedTask", "Job"),
        migrations.AlterField(
            "job",
            "tenant",
            models.ForeignKey(
                "tenants.tenant", models.CASCADE, related_name="jobs", null=True, blank=True
            ),
        ),
        migrations.AddField(
            "job", "subject", models.CharField(max_length=220, null=True, blank=True, unique=True)
        ),
        migrations.AddField(
            "job", "queue", models.CharField(max_length=20, blank=True, default="")
        ),
        migrations.AddField("job", "checkpoint", models.JSONField(default=dict, blank=True)),
        migrations.AddField("operation", "by_command", models.BooleanField(default=False)),
        migrations.RunPython(carry_work_over, drop_jobs_without_tenant),
        migrations.RemoveField("operation", "heartbeat"),
        migrations.DeleteModel("ManagementJob"),
        migrations.DeleteModel("Round"),
    ]
