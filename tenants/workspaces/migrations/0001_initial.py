from django.conf import settings
from django.db import migrations, models
from django.db.models import Q

from tenants.migrations._shared import (
    auto_id,
    choice,
    create_or_adopt,
    key,
    optional_user,
    role,
    unique,
)


class Migration(migrations.Migration):
    initial = True
    dependencies = [
        ("tenants", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        create_or_adopt(
            "AuditEvent",
            id=auto_id(),
            action=models.CharField(max_length=40),
            summary=models.TextField(),
            actor=models.CharField(blank=True, max_length=254),
            at=models.DateTimeField(auto_now_add=True),
            tenant=key("tenant", models.CASCADE, "audit_events"),
            ordering=["-pk"],
        ),
        create_or_adopt(
            "DomainClaim",
            id=auto_id(),
            name=models.CharField(max_length=253),
            proof=models.CharField(max_length=64),
            tenant=models.OneToOneField(
                "tenants.tenant", models.CASCADE, related_name="domain_claim"
            ),
        ),
        create_or_adopt(
            "Invitation",
            id=auto_id(),
            email=models.EmailField(max_length=254),
            role=role(),
            nonce=models.CharField(max_length=32, unique=True),
            expires=models.DateTimeField(),
            sender=key("membership", models.CASCADE, "invitations"),
            tenant=key("tenant", models.CASCADE, "invitations"),
            constraints=[unique("one_invitation_an_email", "tenant", "email")],
        ),
        create_or_adopt(
            "PlanRequest",
            id=auto_id(),
            tier=models.CharField(max_length=40),
            region=models.CharField(blank=True, max_length=40),
            key_uri=models.CharField(blank=True, max_length=300),
            requested=models.DateTimeField(auto_now_add=True),
            state=choice("pending", "approved", "declined", "withdrawn", default="pending"),
            note=models.TextField(blank=True),
            decided=models.DateTimeField(blank=True, null=True),
            requested_by=optional_user(),
            tenant=key("tenant", models.CASCADE, "plan_requests"),
            ordering=["-pk"],
            constraints=[unique("one_pending_plan", "tenant", where=Q(state="pending"))],
        ),
    ]
