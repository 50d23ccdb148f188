from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants", "0006_store_records")]

    operations = [
        migrations.AddField(
            "tenant", "backup_due", models.DateTimeField(blank=True, db_index=True, null=True)
        ),
        migrations.AddField("tenant", "backed_up", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("tenant", "backup_state", models.JSONField(blank=True, null=True)),
        migrations.AddField(
            "tenant", "backup_problem", models.TextField(blank=True, db_default="", default="")
        ),
        migrations.AlterField(
            "operation",
            "kind",
            models.CharField(
                choices=[
                    ("export", "Export"),
                    ("restore", "Restore"),
                    ("backfill", "Backfill"),
                    ("deletion", "Deletion"),
                    ("backup", "Backup"),
                    ("copy", "Restore of a backup"),
                ],
                max_length=20,
            ),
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
                    ("restore_tenant", "Can back up workspaces and restore their backups"),
                ]
            },
        ),
    ]
