import uuid
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.validators import MinValueValidator
from django.db import migrations, models
from django.db.models import Q
from django.utils import timezone

from tenants.migrations._shared import (
    auto_id,
    create_or_adopt,
    key,
    optional_user,
    unique,
)


def money() -> Any:
    return models.DecimalField(decimal_places=6, default=Decimal("0"), max_digits=15)


class Migration(migrations.Migration):
    initial = True
    dependencies = [
        ("tenants", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        create_or_adopt(
            "Footprint",
            tenant=models.OneToOneField(
                "tenants.tenant",
                models.CASCADE,
                db_constraint=False,
                primary_key=True,
                related_name="footprint",
                serialize=False,
            ),
            documents=models.BigIntegerField(default=0),
            bytes=models.BigIntegerField(default=0),
            files=models.BigIntegerField(default=0),
            file_bytes=models.BigIntegerField(default=0),
            largest=models.BigIntegerField(default=0),
            quotas=models.JSONField(blank=True, default=dict),
            counted=models.DateTimeField(blank=True, null=True),
            changed=models.BooleanField(default=True),
            due=models.DateTimeField(default=timezone.now),
            census=models.JSONField(blank=True, null=True),
            warned=models.JSONField(blank=True, default=dict),
        ),
        create_or_adopt(
            "Price",
            item=models.CharField(max_length=40, primary_key=True, serialize=False),
            amount=models.DecimalField(
                decimal_places=6, max_digits=12, validators=[MinValueValidator(Decimal("0"))]
            ),
        ),
        create_or_adopt(
            "Statement",
            month=models.DateField(primary_key=True, serialize=False),
            calculated=models.DateTimeField(),
            ordering=["-month"],
        ),
        create_or_adopt(
            "Drain",
            pool=models.OneToOneField(
                "tenants.pool",
                models.CASCADE,
                primary_key=True,
                related_name="drain",
                serialize=False,
            ),
            requested=models.DateTimeField(default=timezone.now),
            cursor=models.UUIDField(blank=True, null=True),
            problem=models.TextField(blank=True),
            requested_by=optional_user(),
        ),
        create_or_adopt(
            "Reservation",
            id=auto_id(),
            month=models.DateField(),
            resource=models.CharField(max_length=40),
            item=models.CharField(max_length=40),
            quantity=models.FloatField(default=0),
            hour=models.DateTimeField(),
            level=models.FloatField(default=0),
            constraints=[unique("one_reservation", "month", "resource", "item")],
        ),
        create_or_adopt(
            "Charge",
            id=auto_id(),
            tenant_id=models.UUIDField(db_index=True, null=True),
            workspace=models.CharField(blank=True, max_length=40),
            tier=models.CharField(blank=True, max_length=40),
            resource=models.CharField(max_length=40),
            weight=models.FloatField(default=0),
            share=models.FloatField(default=0),
            requests=models.BigIntegerField(default=0),
            request_units=models.FloatField(default=0),
            transactions=models.BigIntegerField(default=0),
            capacity=money(),
            operations=money(),
            storage=money(),
            total=money(),
            statement=models.ForeignKey(
                "tenants_operations.statement", models.CASCADE, verbose_name="month"
            ),
        ),
        create_or_adopt(
            "ValetKey",
            id=models.UUIDField(
                default=uuid.uuid4, editable=False, primary_key=True, serialize=False
            ),
            purpose=models.CharField(max_length=100),
            issued=models.DateTimeField(default=timezone.now),
            expires=models.DateTimeField(db_index=True),
            revoked=models.BooleanField(default=False),
            pending=models.BooleanField(default=True),
            sealed=models.TextField(blank=True),
            problem=models.TextField(blank=True),
            issued_by=key("membership", models.SET_NULL, "+", null=True),
            placement=key("placement", models.CASCADE, "+"),
            tenant=key("tenant", models.CASCADE, "valet_keys"),
            ordering=["-issued"],
        ),
        create_or_adopt(
            "Finding",
            id=auto_id(),
            kind=models.CharField(
                choices=[
                    ("dominant", "Dominates its pool"),
                    ("hot_partition", "Partition near its throughput target"),
                    ("large_partition", "Partition near 20 GB"),
                    ("full_account", "Account near its limit"),
                    ("idle", "Idle dedicated capacity"),
                ],
                max_length=20,
            ),
            placement=models.CharField(max_length=12),
            evidence=models.TextField(),
            advice=models.TextField(),
            tier=models.CharField(blank=True, max_length=40),
            cost_now=models.FloatField(),
            cost_after=models.FloatField(),
            raised=models.DateTimeField(default=timezone.now),
            ended=models.DateTimeField(blank=True, db_index=True, null=True),
            tenant=key("tenant", models.CASCADE, "findings"),
            ordering=["-raised"],
            constraints=[unique("one_finding", "kind", "placement", where=Q(ended=None))],
        ),
        create_or_adopt(
            "Usage",
            id=auto_id(),
            placement=models.CharField(blank=True, max_length=12),
            span=models.PositiveIntegerField(
                choices=[(10, "Moment"), (3600, "Hour"), (86400, "Day")]
            ),
            start=models.DateTimeField(),
            requests=models.BigIntegerField(default=0),
            request_seconds=models.FloatField(default=0),
            rejected=models.BigIntegerField(default=0),
            errors=models.BigIntegerField(default=0),
            unavailable=models.BigIntegerField(default=0),
            calls=models.BigIntegerField(default=0),
            call_seconds=models.FloatField(default=0),
            commits=models.BigIntegerField(default=0),
            entities=models.BigIntegerField(default=0),
            store_429=models.BigIntegerField(default=0),
            store_500=models.BigIntegerField(default=0),
            store_503=models.BigIntegerField(default=0),
            request_units=models.FloatField(default=0),
            transactions=models.BigIntegerField(default=0),
            blob_operations=models.BigIntegerField(default=0),
            hottest=models.FloatField(default=0),
            tenant=key("tenant", models.CASCADE, "usage", db_constraint=False, db_index=False),
            indexes=[models.Index(fields=["span", "start"], name="usage_by_time")],
            constraints=[unique("one_usage_a_span", "tenant", "span", "start", "placement")],
        ),
    ]
