import uuid
from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

from tenants.models.adoption import CreateModelUnlessPresent


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        CreateModelUnlessPresent(
            name="Footprint",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="footprint",
                        serialize=False,
                        to="tenants.tenant",
                    ),
                ),
                ("documents", models.BigIntegerField(default=0)),
                ("bytes", models.BigIntegerField(default=0)),
                ("files", models.BigIntegerField(default=0)),
                ("file_bytes", models.BigIntegerField(default=0)),
                ("largest", models.BigIntegerField(default=0)),
                ("quotas", models.JSONField(blank=True, default=dict)),
                ("counted", models.DateTimeField(blank=True, null=True)),
                ("changed", models.BooleanField(default=True)),
                ("due", models.DateTimeField(default=django.utils.timezone.now)),
                ("census", models.JSONField(blank=True, null=True)),
                ("warned", models.JSONField(blank=True, default=dict)),
            ],
            options={
                "db_table": "tenants_footprint",
            },
        ),
        CreateModelUnlessPresent(
            name="Price",
            fields=[
                ("item", models.CharField(max_length=40, primary_key=True, serialize=False)),
                (
                    "amount",
                    models.DecimalField(
                        decimal_places=6,
                        max_digits=12,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                    ),
                ),
            ],
            options={
                "db_table": "tenants_price",
            },
        ),
        CreateModelUnlessPresent(
            name="Statement",
            fields=[
                ("month", models.DateField(primary_key=True, serialize=False)),
                ("calculated", models.DateTimeField()),
            ],
            options={
                "db_table": "tenants_statement",
                "ordering": ["-month"],
            },
        ),
        CreateModelUnlessPresent(
            name="Drain",
            fields=[
                (
                    "pool",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="drain",
                        serialize=False,
                        to="tenants.pool",
                    ),
                ),
                ("requested", models.DateTimeField(default=django.utils.timezone.now)),
                ("cursor", models.UUIDField(blank=True, null=True)),
                ("problem", models.TextField(blank=True)),
                (
                    "requested_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "db_table": "tenants_drain",
            },
        ),
        CreateModelUnlessPresent(
            name="Reservation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("month", models.DateField()),
                ("resource", models.CharField(max_length=40)),
                ("item", models.CharField(max_length=40)),
                ("quantity", models.FloatField(default=0)),
                ("hour", models.DateTimeField()),
                ("level", models.FloatField(default=0)),
            ],
            options={
                "db_table": "tenants_reservation",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("month", "resource", "item"), name="one_reservation"
                    )
                ],
            },
        ),
        CreateModelUnlessPresent(
            name="Charge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tenant_id", models.UUIDField(db_index=True, null=True)),
                ("workspace", models.CharField(blank=True, max_length=40)),
                ("tier", models.CharField(blank=True, max_length=40)),
                ("resource", models.CharField(max_length=40)),
                ("weight", models.FloatField(default=0)),
                ("share", models.FloatField(default=0)),
                ("requests", models.BigIntegerField(default=0)),
                ("request_units", models.FloatField(default=0)),
                ("transactions", models.BigIntegerField(default=0)),
                (
                    "capacity",
                    models.DecimalField(decimal_places=6, default=Decimal("0"), max_digits=15),
                ),
                (
                    "operations",
                    models.DecimalField(decimal_places=6, default=Decimal("0"), max_digits=15),
                ),
                (
                    "storage",
                    models.DecimalField(decimal_places=6, default=Decimal("0"), max_digits=15),
                ),
                (
                    "total",
                    models.DecimalField(decimal_places=6, default=Decimal("0"), max_digits=15),
                ),
                (
                    "statement",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        to="tenants_operations.statement",
                        verbose_name="month",
                    ),
                ),
            ],
            options={
                "db_table": "tenants_charge",
            },
        ),
        CreateModelUnlessPresent(
            name="ValetKey",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("purpose", models.CharField(max_length=100)),
                ("issued", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires", models.DateTimeField(db_index=True)),
                ("revoked", models.BooleanField(default=False)),
                ("pending", models.BooleanField(default=True)),
                ("sealed", models.TextField(blank=True)),
                ("problem", models.TextField(blank=True)),
                (
                    "issued_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="tenants.membership",
                    ),
                ),
                (
                    "placement",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenants.placement",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="valet_keys",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "db_table": "tenants_valetkey",
                "ordering": ["-issued"],
            },
        ),
        CreateModelUnlessPresent(
            name="Finding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("dominant", "Dominates its pool"),
                            ("hot_partition", "Partition near its throughput target"),
                            ("large_partition", "Partition near 20 GB"),
                            ("full_account", "Account near its limit"),
                            ("idle", "Idle dedicated capacity"),
                        ],
                        max_length=20,
                    ),
                ),
                ("placement", models.CharField(max_length=12)),
                ("evidence", models.TextField()),
                ("advice", models.TextField()),
                ("tier", models.CharField(blank=True, max_length=40)),
                ("cost_now", models.FloatField()),
                ("cost_after", models.FloatField()),
                ("raised", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended", models.DateTimeField(blank=True, db_index=True, null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "db_table": "tenants_finding",
                "ordering": ["-raised"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("ended", None)),
                        fields=("kind", "placement"),
                        name="one_finding",
                    )
                ],
            },
        ),
        CreateModelUnlessPresent(
            name="Usage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("placement", models.CharField(blank=True, max_length=12)),
                (
                    "span",
                    models.PositiveIntegerField(
                        choices=[(10, "Moment"), (3600, "Hour"), (86400, "Day")]
                    ),
                ),
                ("start", models.DateTimeField()),
                ("requests", models.BigIntegerField(default=0)),
                ("request_seconds", models.FloatField(default=0)),
                ("rejected", models.BigIntegerField(default=0)),
                ("errors", models.BigIntegerField(default=0)),
                ("unavailable", models.BigIntegerField(default=0)),
                ("calls", models.BigIntegerField(default=0)),
                ("call_seconds", models.FloatField(default=0)),
                ("commits", models.BigIntegerField(default=0)),
                ("entities", models.BigIntegerField(default=0)),
                ("store_429", models.BigIntegerField(default=0)),
                ("store_500", models.BigIntegerField(default=0)),
                ("store_503", models.BigIntegerField(default=0)),
                ("request_units", models.FloatField(default=0)),
                ("transactions", models.BigIntegerField(default=0)),
                ("blob_operations", models.BigIntegerField(default=0)),
                ("hottest", models.FloatField(default=0)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usage",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "db_table": "tenants_usage",
                "indexes": [models.Index(fields=["span", "start"], name="usage_by_time")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("tenant", "span", "start", "placement"), name="one_usage_a_span"
                    )
                ],
            },
        ),
    ]
