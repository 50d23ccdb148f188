from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants", "0002_document_shapes")]

    operations = [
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
            "profile",
            "confirmed_email",
            models.EmailField(blank=True, default="", db_default="", max_length=254),
        ),
    ]
