import uuid
from typing import Any

from django.conf import settings
from django.core.validators import RegexValidator
from django.db import migrations, models
from django.db.models import Q
from django.utils import timezone

from tenants.migrations._shared import (
    auto_id,
    choice,
    create,
    key,
    optional_user,
    role,
    unique,
)
from tenants.models.placements import new_placement_id
from tenants.models.tenants import refuse_reserved


def resource_fields() -> dict[str, Any]:
    """Return the fields that pools and placements share."""
    return {
        "engine": models.CharField(max_length=20),
        "isolation": models.CharField(max_length=40),
        "workload": models.CharField(default="shared", max_length=40),
        "region": models.CharField(blank=True, max_length=40),
        "account": models.CharField(blank=True, max_length=100),
        "files_account": models.CharField(blank=True, max_length=100),
        "throughput": models.PositiveIntegerField(default=0),
        "autoscale": models.BooleanField(default=False),
        "priorities": models.BooleanField(default=False),
        "stage": models.PositiveSmallIntegerField(
            choices=[
                (0, "Reserved"),
                (10, "Built"),
                (20, "Reached"),
                (30, "Emptied"),
                (40, "Released"),
            ],
            default=0,
        ),
        "staged": models.DateTimeField(default=timezone.now),
        "created": models.DateTimeField(auto_now_add=True),
    }


class Migration(migrations.Migration):
    initial = True
    dependencies = [migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        create(
            "Tenant",
            id=models.UUIDField(
                default=uuid.uuid4, editable=False, primary_key=True, serialize=False
            ),
            slug=models.CharField(
                error_messages={"unique": "A workspace already has this address."},
                max_length=40,
                unique=True,
                validators=[
                    RegexValidator(
                        "\\A[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?\\Z",
                        "Use lowercase letters, digits and hyphens, with no hyphen first or last.",
                    ),
                    refuse_reserved,
                ],
                verbose_name="address",
            ),
            name=models.CharField(max_length=100),
            state=choice("preparing", "restoring", "active", "deleting", default="preparing"),
            preparation_problem=models.TextField(blank=True),
            unlimited=models.BooleanField(default=False),
            created=models.DateTimeField(auto_now_add=True),
            suspended=models.BooleanField(default=False),
            suspension_reason=models.CharField(blank=True, max_length=200),
            delete_after=models.DateTimeField(blank=True, null=True),
            requires_second_factor=models.BooleanField(default=False),
            domain=models.CharField(blank=True, max_length=253),
            indexes=[models.Index(fields=["domain"], name="tenant_by_domain")],
            constraints=[unique("one_tenant_a_domain", "domain", where=~Q(domain=""))],
        ),
        create(
            "Profile",
            id=auto_id(),
            time_zone=models.CharField(blank=True, max_length=64),
            has_second_factor=models.BooleanField(default=False),
            sign_outs=models.PositiveIntegerField(default=0),
            user=models.OneToOneField(
                settings.AUTH_USER_MODEL, models.CASCADE, related_name="tenant_profile"
            ),
        ),
        create(
            "Membership",
            id=auto_id(),
            role=role(),
            email=models.EmailField(max_length=254),
            awaits_proof=models.BooleanField(default=False),
            joined=models.DateTimeField(auto_now_add=True),
            tenant=key("tenant", models.CASCADE, "memberships"),
            user=models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+"),
            constraints=[
                unique("one_membership_a_user", "user", "tenant"),
                unique("one_membership_an_email", "tenant", "email"),
            ],
        ),
        create(
            "ApiToken",
            id=auto_id(),
            name=models.CharField(max_length=100),
            digest=models.CharField(max_length=64, unique=True),
            read_only=models.BooleanField(default=False),
            expires=models.DateTimeField(blank=True, null=True),
            created=models.DateTimeField(auto_now_add=True),
            membership=key("membership", models.CASCADE, "tokens"),
        ),
        create(
            "Pool",
            **resource_fields(),
            name=models.CharField(max_length=40, primary_key=True, serialize=False),
            capacity=models.PositiveIntegerField(),
            used=models.PositiveIntegerField(default=0),
            is_open=models.BooleanField(default=True),
            ordering=["created"],
            indexes=[
                models.Index(
                    condition=Q(used__lt=models.F("capacity")),
                    fields=["engine", "isolation", "workload", "region"],
                    name="pools_with_room",
                )
            ],
            constraints=[
                models.CheckConstraint(
                    condition=Q(used__lte=models.F("capacity")), name="pool_within_capacity"
                )
            ],
        ),
        create(
            "Placement",
            **resource_fields(),
            id=models.CharField(
                default=new_placement_id, max_length=12, primary_key=True, serialize=False
            ),
            tier=models.CharField(max_length=40),
            key_uri=models.CharField(blank=True, max_length=255),
            throughput_bucket=models.PositiveSmallIntegerField(blank=True, null=True),
            state=choice("pending", "ready", "retired", "purged", default="pending"),
            purge_after=models.DateTimeField(blank=True, db_index=True, null=True),
            pool=key("pool", models.PROTECT, "placements", null=True, blank=True),
            tenant=key("tenant", models.PROTECT, "placements"),
        ),
        create(
            "Account",
            id=auto_id(),
            service=models.CharField(
                choices=[("cosmos", "Cosmos DB"), ("storage", "storage")], max_length=20
            ),
            name=models.CharField(max_length=100),
            origin=choice("listed", "registered", "made"),
            region=models.CharField(max_length=40),
            workload=models.CharField(max_length=40),
            features=models.JSONField(blank=True, default=dict),
            load=models.PositiveIntegerField(default=0),
            is_open=models.BooleanField(default=True),
            ready=models.BooleanField(default=False),
            placement=key("placement", models.PROTECT, "own_accounts", null=True, blank=True),
            ordering=["pk"],
            constraints=[unique("one_account_a_name", "service", "name")],
        ),
        create(
            "Route",
            tenant=models.OneToOneField(
                "tenants.tenant",
                models.CASCADE,
                primary_key=True,
                related_name="route",
                serialize=False,
            ),
            term=models.PositiveBigIntegerField(default=1),
            handing_over=models.BooleanField(default=False),
            write_delay=models.FloatField(default=0),
            write_delay_until=models.FloatField(default=0),
            indexes=models.TextField(blank=True, default=""),
            source=key("placement", models.PROTECT, "+"),
            target=key("placement", models.PROTECT, "+", null=True, blank=True),
        ),
        create(
            "Move",
            id=auto_id(),
            term=models.PositiveBigIntegerField(),
            from_tier=models.CharField(default="", max_length=40),
            to_tier=models.CharField(default="", max_length=40),
            phase=models.CharField(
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
            total=models.PositiveBigIntegerField(default=0),
            copied=models.PositiveBigIntegerField(default=0),
            verified=models.PositiveBigIntegerField(default=0),
            pauses=models.JSONField(blank=True, default=dict),
            problem=models.TextField(blank=True),
            requested=models.DateTimeField(default=timezone.now),
            started=models.DateTimeField(blank=True, null=True),
            ended=models.DateTimeField(blank=True, null=True),
            heartbeat=models.DateTimeField(default=timezone.now),
            requested_by=optional_user(),
            tenant=key("tenant", models.CASCADE, "moves"),
            source=key("placement", models.PROTECT, "+"),
            target=key("placement", models.PROTECT, "+"),
            ordering=["-requested"],
            constraints=[unique("one_move_at_a_time", "tenant", where=Q(ended=None))],
        ),
        create(
            "Operation",
            id=auto_id(),
            kind=choice("export", "restore", "backfill", "deletion"),
            checkpoint=models.JSONField(blank=True, default=dict),
            step=models.PositiveIntegerField(default=0),
            problem=models.TextField(blank=True),
            requested=models.DateTimeField(default=timezone.now),
            ended=models.DateTimeField(blank=True, null=True),
            expires=models.DateTimeField(blank=True, db_index=True, null=True),
            heartbeat=models.DateTimeField(blank=True, null=True),
            tenant=key("tenant", models.CASCADE, "operations"),
            placement=key("placement", models.CASCADE, "+", null=True, blank=True),
            ordering=["-requested"],
            constraints=[unique("one_operation_of_a_kind", "tenant", "kind", where=Q(ended=None))],
        ),
        create(
            "ManagementJob",
            key=models.CharField(max_length=100, primary_key=True, serialize=False),
            action=models.CharField(max_length=40),
            arguments=models.JSONField(blank=True, default=dict),
            revision=models.PositiveIntegerField(default=0),
            operation=models.TextField(blank=True),
            operations_done=models.PositiveSmallIntegerField(default=0),
            problem=models.TextField(blank=True),
            failed=models.BooleanField(default=False),
            asked=models.DateTimeField(default=timezone.now),
            taken_up=models.BooleanField(default=False),
            due=models.DateTimeField(db_index=True, default=timezone.now),
        ),
        create(
            "QueuedTask",
            id=auto_id(),
            task=models.CharField(max_length=200),
            arguments=models.JSONField(),
            digest=models.CharField(max_length=64),
            upkeep=models.BooleanField(default=False),
            created=models.DateTimeField(default=timezone.now),
            due=models.DateTimeField(default=timezone.now),
            overdue=models.DateTimeField(db_index=True, null=True),
            lane=models.PositiveSmallIntegerField(blank=True, null=True),
            started=models.DateTimeField(blank=True, null=True),
            attempts=models.PositiveSmallIntegerField(default=0),
            cause=models.TextField(blank=True),
            failed=models.DateTimeField(blank=True, null=True),
            tenant=key("tenant", models.CASCADE, "queued_tasks"),
            indexes=[models.Index(fields=["tenant", "digest"], name="task_by_digest")],
            constraints=[
                unique("one_task_a_lane", "tenant", "upkeep", "lane"),
                unique(
                    "same_task_never_runs_twice_at_once",
                    "tenant",
                    "digest",
                    where=Q(lane__isnull=False),
                ),
            ],
        ),
        create("RoomLock", id=auto_id()),
        create(
            "Round",
            task=models.CharField(max_length=200, primary_key=True, serialize=False),
            started=models.DateTimeField(),
            cursor=models.UUIDField(blank=True, null=True),
            heartbeat=models.DateTimeField(blank=True, null=True),
        ),
    ]
