"""Invitations, requests for plans, the audit log, and claims to domains."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from tenants.models import Membership, Role, Tenant


class Invitation(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="invitations")
    email = models.EmailField()
    role = models.PositiveSmallIntegerField(choices=Role)
    # An invitation goes when its sender does.
    sender = models.ForeignKey(Membership, models.CASCADE, related_name="invitations")
    # Signed to make the link, so the catalog alone opens no invitation.
    nonce = models.CharField(max_length=32, unique=True)
    expires = models.DateTimeField()

    class Meta:
        app_label = "tenants_workspaces"
        db_table = "tenants_invitation"
        constraints = [
            models.UniqueConstraint(fields=["tenant", "email"], name="one_invitation_an_email")
        ]

    def __str__(self) -> str:
        return self.email

    @property
    def expired(self) -> bool:
        return self.expires <= timezone.now()


class PlanRequest(models.Model):
    """An owner's request for another tier. It spends the operator's money, so it needs approval."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        DECLINED = "declined"
        WITHDRAWN = "withdrawn"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="plan_requests")
    tier = models.CharField(max_length=40)
    region = models.CharField(max_length=40, blank=True)
    key_uri = models.CharField(max_length=300, blank=True)
    requested_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, related_name="+", null=True, blank=True
    )
    requested = models.DateTimeField(auto_now_add=True)
    state = models.CharField(max_length=20, choices=State, default=State.PENDING)
    # The operator's reason for declining, which the owners see.
    note = models.TextField(blank=True)
    decided = models.DateTimeField(null=True, blank=True)

    class Meta:
        app_label = "tenants_workspaces"
        db_table = "tenants_planrequest"
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["tenant"], condition=models.Q(state="pending"), name="one_pending_plan"
            )
        ]

    def __str__(self) -> str:
        return f"Plan request {self.pk}"


class AuditEvent(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="audit_events")
    # "topic.verb", such as "member.removed".
    action = models.CharField(max_length=40)
    summary = models.TextField()
    # An email, so that the event outlasts the account. Empty for the system itself.
    actor = models.CharField(max_length=254, blank=True)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        app_label = "tenants_workspaces"
        db_table = "tenants_auditevent"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.action

    @property
    def topic(self) -> str:
        return self.action.partition(".")[0]


class DomainClaim(models.Model):
    """A domain that a tenant says is its own. It counts only while DNS holds the proof."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, related_name="domain_claim")
    name = models.CharField(max_length=253)
    proof = models.CharField(max_length=64)

    class Meta:
        app_label = "tenants_workspaces"
        db_table = "tenants_domainclaim"

    def __str__(self) -> str:
        return self.name

    @property
    def record_name(self) -> str:
        return f"_freehold.{self.name}"


class Submission(models.Model):
    """A form that was sent lately. tenants.workspaces.submissions answers its repeats from this."""

    digest = models.CharField(max_length=64, primary_key=True)
    # A digest of the sender's CSRF cookie.
    browser = models.CharField(max_length=64, db_index=True)
    # Encrypted under a key that is derived from the request, and is stored nowhere.
    response = models.TextField(blank=True)
    redirects = models.BooleanField(default=False)
    expires = models.DateTimeField(db_index=True)

    class Meta:
        app_label = "tenants_workspaces"

    def __str__(self) -> str:
        return self.digest

    @property
    def running(self) -> bool:
        return not self.response
