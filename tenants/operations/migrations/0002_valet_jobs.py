from typing import Any

from django.db import migrations, models
from django.utils import timezone


def queue_pending_keys(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        # A table with deferred checks pending cannot be altered.
        editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    alias, now = editor.connection.alias, timezone.now()
    keys = apps.get_model("tenants_operations", "ValetKey").objects.using(alias)
    keys.filter(pending=False).update(signed=True)
    for key in keys.filter(pending=True, expires__gt=now):
        apps.get_model("tenants", "Job").objects.using(alias).create(
            subject=f"tenants_operations.valetkey:{key.pk}",
            queue="provisioning",
            task="withdraw_key" if key.revoked else "sign_key",
            arguments={"version": 2, "args": [], "kwargs": {}},
            upkeep=True,
            overdue=now,
        )


class Migration(migrations.Migration):
    dependencies = [("tenants", "0002_one_job_queue"), ("tenants_operations", "0001_initial")]

    operations = [
        migrations.AddField("valetkey", "signed", models.BooleanField(default=False)),
        migrations.RunPython(queue_pending_keys, migrations.RunPython.noop),
        migrations.RemoveField("valetkey", "pending"),
        migrations.RemoveField("valetkey", "problem"),
    ]
