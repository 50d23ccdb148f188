from django.db import migrations, models
from django.utils import timezone


class Migration(migrations.Migration):
    dependencies = [("tenants", "0003_pool_load")]

    operations = [
        migrations.AddField(
            "tenant", "stored_bytes", models.BigIntegerField(default=0, db_default=0)
        ),
        migrations.AddField(
            "tenant", "stored_counted", models.DateTimeField(null=True, blank=True)
        ),
        migrations.CreateModel(
            "QuotaLease",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tenant", models.ForeignKey("tenants.tenant", models.CASCADE, related_name="+")),
                ("name", models.CharField(max_length=100)),
                ("expires", models.DateTimeField(default=timezone.now)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=["tenant", "name"], name="one_lease_a_quota")
                ]
            },
        ),
        migrations.CreateModel(
            "PendingUpload",
            [
                ("tenant", models.ForeignKey("tenants.tenant", models.CASCADE, related_name="+")),
                ("prefix", models.CharField(primary_key=True, max_length=24, serialize=False)),
                ("size", models.PositiveBigIntegerField()),
                ("created", models.DateTimeField(default=timezone.now)),
            ],
        ),
    ]
