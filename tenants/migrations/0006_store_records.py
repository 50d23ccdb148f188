import uuid

from django.db import migrations, models

STATES = ["preparing", "restoring", "active", "deleting", "lost"]


class Migration(migrations.Migration):
    dependencies = [("tenants", "0005_declarations")]

    operations = [
        migrations.AddField(
            "placement",
            "recorded",
            models.BooleanField(default=False, db_default=False, db_index=True),
        ),
        migrations.AlterField(
            "tenant",
            "state",
            models.CharField(
                max_length=20,
                choices=[(state, state.title()) for state in STATES],
                default="preparing",
            ),
        ),
        migrations.CreateModel(
            "Inventory",
            [
                ("id", models.UUIDField(primary_key=True, default=uuid.uuid4, serialize=False)),
                ("contents", models.JSONField(default=dict, blank=True)),
            ],
        ),
    ]
