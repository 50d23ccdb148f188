from typing import Any

from django.db import migrations, models
from django.utils import timezone

OUTCOMES = [("done", "Carried out"), ("dry_run", "Dry run"), ("refused", "Refused")]


def share_out_open_months(apps: Any, editor: Any) -> None:
    """Hours that were noted without their tenants stay divided as they were last charged."""
    reservations, charges, shares = (
        apps.get_model("tenants_operations", name).objects.using(editor.connection.alias)
        for name in ("Reservation", "Charge", "Share")
    )
    latest = reservations.aggregate(month=models.Max("month"))["month"]
    for held in reservations.filter(month=latest) if latest else ():
        lines = charges.filter(statement=latest, resource=held.resource).exclude(tenant_id=None)
        parts = lines.values("tenant_id").annotate(
            part=models.Sum("capacity"), slug=models.Max("workspace"), plan=models.Max("tier")
        )
        whole = sum(line["part"] for line in parts)
        shares.bulk_create(
            shares.model(
                month=latest,
                resource=held.resource,
                item=held.item,
                tenant_id=line["tenant_id"],
                workspace=line["slug"],
                tier=line["plan"],
                quantity=held.quantity * float(line["part"] / whole),
                hour=held.hour,
                level=held.level * float(line["part"] / whole),
            )
            for line in parts
            if line["part"]
        )


def _id() -> tuple[str, Any]:
    options: Any = {"auto_created": True, "primary_key": True, "serialize": False}
    return "id", models.BigAutoField(verbose_name="ID", **options)


class Migration(migrations.Migration):
    dependencies = [("tenants_operations", "0002_valet_jobs")]

    operations = [
        migrations.CreateModel(
            "Share",
            [
                _id(),
                ("month", models.DateField()),
                ("resource", models.CharField(max_length=40)),
                ("item", models.CharField(max_length=40)),
                ("quantity", models.FloatField(default=0)),
                ("hour", models.DateTimeField()),
                ("level", models.FloatField(default=0)),
                ("tenant_id", models.UUIDField()),
                ("workspace", models.CharField(max_length=40)),
                ("tier", models.CharField(max_length=40)),
                ("weight", models.FloatField(default=0)),
            ],
            {
                "constraints": [
                    models.UniqueConstraint(
                        fields=["month", "resource", "item", "tenant_id"], name="one_share"
                    )
                ]
            },
        ),
        migrations.CreateModel(
            "Decision",
            [
                _id(),
                ("made", models.DateTimeField(db_index=True, default=timezone.now)),
                ("outcome", models.CharField(max_length=20, choices=OUTCOMES)),
                ("pool", models.CharField(max_length=40)),
                ("target", models.CharField(blank=True, max_length=40)),
                ("summary", models.TextField()),
                ("monthly", models.FloatField(default=0)),
                (
                    "tenant",
                    models.ForeignKey(
                        "tenants.tenant", models.SET_NULL, related_name="+", null=True, blank=True
                    ),
                ),
            ],
            {"ordering": ["-pk"]},
        ),
        migrations.AddField("drain", "automatic", models.BooleanField(default=False)),
        migrations.RunPython(share_out_open_months, migrations.RunPython.noop),
    ]
