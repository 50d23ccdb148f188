import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import tenants.models.placements
import tenants.models.tenants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Account",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "service",
                    models.CharField(
                        choices=[("cosmos", "Cosmos DB"), ("storage", "storage")], max_length=20
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("listed", "Listed"),
                            ("registered", "Registered"),
                            ("made", "Made"),
                        ],
                        max_length=20,
                    ),
                ),
                ("region", models.CharField(max_length=40)),
                ("workload", models.CharField(max_length=40)),
                ("features", models.JSONField(blank=True, default=dict)),
                ("load", models.PositiveIntegerField(default=0)),
                ("is_open", models.BooleanField(default=True)),
                ("ready", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("read_only", models.BooleanField(default=False)),
                ("expires", models.DateTimeField(blank=True, null=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Tenant",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "slug",
                    models.CharField(
                        error_messages={"unique": "A workspace already has this address."},
                        max_length=40,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?\\Z",
                                "Use lowercase letters, digits and hyphens, with no hyphen first or last.",
                            ),
                            tenants.models.tenants.refuse_reserved,
                        ],
                        verbose_name="address",
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("preparing", "Preparing"),
                            ("restoring", "Restoring"),
                            ("active", "Active"),
                            ("deleting", "Deleting"),
                        ],
                        default="preparing",
                        max_length=20,
                    ),
                ),
                ("preparation_problem", models.TextField(blank=True)),
                ("unlimited", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("suspended", models.BooleanField(default=False)),
                ("suspension_reason", models.CharField(blank=True, max_length=200)),
                ("delete_after", models.DateTimeField(blank=True, null=True)),
                ("requires_second_factor", models.BooleanField(default=False)),
                ("domain", models.CharField(blank=True, max_length=253)),
            ],
        ),
        migrations.CreateModel(
            name="ManagementJob",
            fields=[
                ("key", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("action", models.CharField(max_length=40)),
                ("arguments", models.JSONField(blank=True, default=dict)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("operation", models.TextField(blank=True)),
                ("operations_done", models.PositiveSmallIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                ("failed", models.BooleanField(default=False)),
                ("asked", models.DateTimeField(default=django.utils.timezone.now)),
                ("taken_up", models.BooleanField(default=False)),
                ("due", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(10, "Read-only"), (20, "Member"), (30, "Admin"), (40, "Owner")]
                    ),
                ),
                ("email", models.EmailField(max_length=254)),
                ("awaits_proof", models.BooleanField(default=False)),
                ("joined", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Move",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("term", models.PositiveBigIntegerField()),
                ("from_tier", models.CharField(default="", max_length=40)),
                ("to_tier", models.CharField(default="", max_length=40)),
                (
                    "phase",
                    models.CharField(
                        choices=[
                            ("provisioning", "Preparing storage"),
                            ("copying", "Copying"),
                            ("verifying", "Verifying"),
                            ("handing_over", "Switching over"),
                            ("done", "Done"),
                            ("cancelled", "Cancelled"),
                            ("failed", "Failed"),
                        ],
                        default="provisioning",
                        max_length=20,
                    ),
                ),
                ("total", models.PositiveBigIntegerField(default=0)),
                ("copied", models.PositiveBigIntegerField(default=0)),
                ("verified", models.PositiveBigIntegerField(default=0)),
                ("pauses", models.JSONField(blank=True, default=dict)),
                ("problem", models.TextField(blank=True)),
                ("requested", models.DateTimeField(default=django.utils.timezone.now)),
                ("started", models.DateTimeField(blank=True, null=True)),
                ("ended", models.DateTimeField(blank=True, null=True)),
                ("heartbeat", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["-requested"],
            },
        ),
        migrations.CreateModel(
            name="Operation",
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
                            ("export", "Export"),
                            ("restore", "Restore"),
                            ("backfill", "Backfill"),
                            ("deletion", "Deletion"),
                        ],
                        max_length=20,
                    ),
                ),
                ("checkpoint", models.JSONField(blank=True, default=dict)),
                ("step", models.PositiveIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                ("requested", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended", models.DateTimeField(blank=True, null=True)),
                ("expires", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("heartbeat", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ["-requested"],
            },
        ),
        migrations.CreateModel(
            name="Placement",
            fields=[
                ("engine", models.CharField(max_length=20)),
                ("isolation", models.CharField(max_length=40)),
                ("workload", models.CharField(default="shared", max_length=40)),
                ("region", models.CharField(blank=True, max_length=40)),
                ("account", models.CharField(blank=True, max_length=100)),
                ("files_account", models.CharField(blank=True, max_length=100)),
                ("throughput", models.PositiveIntegerField(default=0)),
                ("autoscale", models.BooleanField(default=False)),
                ("priorities", models.BooleanField(default=False)),
                (
                    "stage",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Reserved"),
                            (10, "Built"),
                            (20, "Reached"),
                            (30, "Emptied"),
                            (40, "Released"),
                        ],
                        default=0,
                    ),
                ),
                ("staged", models.DateTimeField(default=django.utils.timezone.now)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "id",
                    models.CharField(
                        default=tenants.models.placements.new_placement_id,
                        max_length=12,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("tier", models.CharField(max_length=40)),
                ("key_uri", models.CharField(blank=True, max_length=255)),
                ("throughput_bucket", models.PositiveSmallIntegerField(blank=True, null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("ready", "Ready"),
                            ("retired", "Retired"),
                            ("purged", "Purged"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("purge_after", models.DateTimeField(blank=True, db_index=True, null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time_zone", models.CharField(blank=True, max_length=64)),
                ("has_second_factor", models.BooleanField(default=False)),
                ("sign_outs", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="QueuedTask",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task", models.CharField(max_length=200)),
                ("arguments", models.JSONField()),
                ("digest", models.CharField(max_length=64)),
                ("upkeep", models.BooleanField(default=False)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("due", models.DateTimeField(default=django.utils.timezone.now)),
                ("overdue", models.DateTimeField(db_index=True, null=True)),
                ("lane", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("started", models.DateTimeField(blank=True, null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("cause", models.TextField(blank=True)),
                ("failed", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="RoomLock",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                ("task", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("started", models.DateTimeField()),
                ("cursor", models.UUIDField(blank=True, null=True)),
                ("heartbeat", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Pool",
            fields=[
                ("engine", models.CharField(max_length=20)),
                ("isolation", models.CharField(max_length=40)),
                ("workload", models.CharField(default="shared", max_length=40)),
                ("region", models.CharField(blank=True, max_length=40)),
                ("account", models.CharField(blank=True, max_length=100)),
                ("files_account", models.CharField(blank=True, max_length=100)),
                ("throughput", models.PositiveIntegerField(default=0)),
                ("autoscale", models.BooleanField(default=False)),
                ("priorities", models.BooleanField(default=False)),
                (
                    "stage",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Reserved"),
                            (10, "Built"),
                            (20, "Reached"),
                            (30, "Emptied"),
                            (40, "Released"),
                        ],
                        default=0,
                    ),
                ),
                ("staged", models.DateTimeField(default=django.utils.timezone.now)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("capacity", models.PositiveIntegerField()),
                ("used", models.PositiveIntegerField(default=0)),
                ("is_open", models.BooleanField(default=True)),
            ],
            options={
                "ordering": ["created"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("used__lt", models.F("capacity"))),
                        fields=["engine", "isolation", "workload", "region"],
                        name="pools_with_room",
                    )
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("used__lte", models.F("capacity"))),
                        name="pool_within_capacity",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Route",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="route",
                        serialize=False,
                        to="tenants.tenant",
                    ),
                ),
                ("term", models.PositiveBigIntegerField(default=1)),
                ("handing_over", models.BooleanField(default=False)),
                ("write_delay", models.FloatField(default=0)),
                ("write_delay_until", models.FloatField(default=0)),
                ("indexes", models.TextField(blank=True, default="")),
            ],
        ),
        migrations.AddIndex(
            model_name="tenant",
            index=models.Index(fields=["domain"], name="tenant_by_domain"),
        ),
        migrations.AddConstraint(
            model_name="tenant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("domain", ""), _negated=True),
                fields=("domain",),
                name="one_tenant_a_domain",
            ),
        ),
        migrations.AddField(
            model_name="membership",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="memberships",
                to="tenants.tenant",
            ),
        ),
        migrations.AddField(
            model_name="membership",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="apitoken",
            name="membership",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tokens",
                to="tenants.membership",
            ),
        ),
        migrations.AddField(
            model_name="move",
            name="requested_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="move",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="moves",
                to="tenants.tenant",
            ),
        ),
        migrations.AddField(
            model_name="operation",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="operations",
                to="tenants.tenant",
            ),
        ),
        migrations.AddField(
            model_name="placement",
            name="pool",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="placements",
                to="tenants.pool",
            ),
        ),
        migrations.AddField(
            model_name="placement",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="placements",
                to="tenants.tenant",
            ),
        ),
        migrations.AddField(
            model_name="operation",
            name="placement",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="tenants.placement",
            ),
        ),
        migrations.AddField(
            model_name="move",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.placement",
            ),
        ),
        migrations.AddField(
            model_name="move",
            name="target",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.placement",
            ),
        ),
        migrations.AddField(
            model_name="account",
            name="placement",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="own_accounts",
                to="tenants.placement",
            ),
        ),
        migrations.AddField(
            model_name="profile",
            name="user",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tenant_profile",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="queuedtask",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="queued_tasks",
                to="tenants.tenant",
            ),
        ),
        migrations.AddField(
            model_name="route",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.placement",
            ),
        ),
        migrations.AddField(
            model_name="route",
            name="target",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.placement",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                fields=("user", "tenant"), name="one_membership_a_user"
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                fields=("tenant", "email"), name="one_membership_an_email"
            ),
        ),
        migrations.AddConstraint(
            model_name="operation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended", None)),
                fields=("tenant", "kind"),
                name="one_operation_of_a_kind",
            ),
        ),
        migrations.AddConstraint(
            model_name="move",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended", None)), fields=("tenant",), name="one_move_at_a_time"
            ),
        ),
        migrations.AddConstraint(
            model_name="account",
            constraint=models.UniqueConstraint(
                fields=("service", "name"), name="one_account_a_name"
            ),
        ),
        migrations.AddIndex(
            model_name="queuedtask",
            index=models.Index(fields=["tenant", "digest"], name="task_by_digest"),
        ),
        migrations.AddConstraint(
            model_name="queuedtask",
            constraint=models.UniqueConstraint(
                fields=("tenant", "upkeep", "lane"), name="one_task_a_lane"
            ),
        ),
        migrations.AddConstraint(
            model_name="queuedtask",
            constraint=models.UniqueConstraint(
                condition=models.Q(("lane__isnull", False)),
                fields=("tenant", "digest"),
                name="same_task_never_runs_twice_at_once",
            ),
        ),
    ]
