"""Tenants, their members, and what a member signs in with."""

import uuid
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone

from tenants.tiers import all_tiers

SLUG_PATTERN = r"[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?"

# As subdomains, these would pass for the operator's own hosts or take their mail.
RESERVED_SLUGS = frozenset(
    {"account", "accounts", "admin", "api", "app", "assets", "auth", "autoconfig", "autodiscover"}
    | {"billing", "cdn", "console", "docs", "ftp", "help", "imap", "localhost", "login", "mail"}
    | {"mta-sts", "new", "ns1", "ns2", "root", "security", "settings", "signup", "smtp", "sso"}
    | {"static", "status", "support", "wpad", "www"}
)


def refuse_reserved(slug: str) -> None:
    # Browsers show a host that starts with "xn--" in another script.
    if slug in RESERVED_SLUGS or slug.startswith("xn--"):
        raise ValidationError(f"The address {slug} is reserved. Choose another.")


class Tenant(models.Model):
    class State(models.TextChoices):
        # Its first placement is being made, so it has no route yet.
        PREPARING = "preparing"
        RESTORING = "restoring"
        ACTIVE = "active"
        DELETING = "deleting"
        # `tenant reconcile` found no store that holds it, so it has no route.
        LOST = "lost"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    slug = models.CharField(
        "address",
        max_length=40,
        unique=True,
        validators=[
            RegexValidator(
                rf"\A{SLUG_PATTERN}\Z",
                "Use lowercase letters, digits and hyphens, with no hyphen first or last.",
            ),
            refuse_reserved,
        ],
        error_messages={"unique": "A workspace already has this address."},
    )
    name = models.CharField(max_length=100)
    state = models.CharField(max_length=20, choices=State, default=State.PREPARING)
    # Why its first placement is not ready yet.
    preparation_problem = models.TextField(blank=True)
    # Lifts rate limits and quotas, whatever the tier.
    unlimited = models.BooleanField(default=False)
    # The running total of its documents and files, and when they were last counted afresh.
    stored_bytes = models.BigIntegerField(default=0, db_default=0)
    stored_counted = models.DateTimeField(null=True, blank=True)
    created = models.DateTimeField(auto_now_add=True)
    suspended = models.BooleanField(default=False)
    # Shown to its members.
    suspension_reason = models.CharField(max_length=200, blank=True)
    # Set while a deletion can still be cancelled.
    delete_after = models.DateTimeField(null=True, blank=True)
    # What holds up a deletion that has come due.
    deletion_problem = models.TextField(blank=True, default="", db_default="")
    requires_second_factor = models.BooleanField(default=False)
    # A custom domain, once its ownership is proved.
    domain = models.CharField(max_length=253, blank=True)
    # When to look at its backups again. They themselves are listed only in storage.
    backup_due = models.DateTimeField(null=True, blank=True, db_index=True)
    # The latest moment at which its newest backup is known to have held everything.
    backed_up = models.DateTimeField(null=True, blank=True)
    # What shows that the newest is still current, and when the oldest expires; see formats.md.
    backup_state = models.JSONField(null=True, blank=True)
    backup_problem = models.TextField(blank=True, default="", db_default="")

    class Meta:
        # The console's. Viewing it is one permission, and each kind of action is another.
        permissions = [
            ("view_console", "Can view the console"),
            ("move_tenant", "Can move workspaces"),
            ("suspend_tenant", "Can suspend and resume workspaces"),
            ("decide_plan", "Can approve and decline plans"),
            ("change_capacity", "Can change throughput and drain pools"),
            ("set_prices", "Can change prices"),
            ("retry_task", "Can retry tasks"),
            ("restore_tenant", "Can back up workspaces and restore their backups"),
        ]
        indexes = [models.Index(fields=["domain"], name="tenant_by_domain")]
        constraints = [
            models.UniqueConstraint(
                fields=["domain"], condition=~models.Q(domain=""), name="one_tenant_a_domain"
            )
        ]

    def __str__(self) -> str:
        return self.slug

    @property
    def status(self) -> str:
        """Return its state as an operator thinks of it, in which a closed one is not active."""
        if self.delete_after:
            return "deletion blocked" if self.deletion_problem else "to be deleted"
        return "suspended" if self.suspended else self.state


def overdue_for_backup() -> models.Q:
    """Select the tenants whose backup is late by an hour, and by a quarter of its interval."""
    late = models.Q(pk=None)
    for tier in all_tiers():
        if interval := tier.backup_interval:
            since = timezone.now() - interval - max(interval / 4, timedelta(hours=1))
            old = models.Q(backed_up__lt=since) | models.Q(backed_up=None, created__lt=since)
            late |= old & models.Q(route__source__tier=tier.name)
    return late & models.Q(state=Tenant.State.ACTIVE)


class Role(models.IntegerChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = 10, "Read-only"
    MEMBER = 20, "Member"
    ADMIN = 30, "Admin"
    OWNER = 40, "Owner"

    @property
    def description(self) -> str:
        return {
            Role.VIEWER: "Sees everything and changes nothing.",
            Role.MEMBER: "Creates and edits the workspace's content.",
            Role.ADMIN: "Also manages members, invitations and settings.",
            Role.OWNER: "Also changes the plan, names owners and can delete the workspace.",
        }[self]


class Membership(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    role = models.PositiveSmallIntegerField(choices=Role)
    # The address under which this person joined, in lower case. It never changes, and documents
    # name people by it, so authorship outlasts removal and a restore into another catalog.
    email = models.EmailField()
    # It was made for an address, and went to an account that had only claimed that address.
    awaits_proof = models.BooleanField(default=False)
    joined = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "tenant"], name="one_membership_a_user"),
            models.UniqueConstraint(fields=["tenant", "email"], name="one_membership_an_email"),
        ]

    def __str__(self) -> str:
        return self.email


class Profile(models.Model):
    """What each request needs to know of a user, whatever the user model. It may be absent."""

    # Not the primary key, which would tie this app's migrations to one project's user model.
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="tenant_profile"
    )
    time_zone = models.CharField(max_length=64, blank=True)
    # An address that is known to be this person's, where the project keeps no such record.
    confirmed_email = models.EmailField(blank=True, default="", db_default="")
    # Kept true by whatever provides two-factor login.
    has_second_factor = models.BooleanField(default=False)
    # Counted so that signing out also ends sessions handed to workspaces on other hosts.
    sign_outs = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"Profile {self.pk}"


class ApiToken(models.Model):
    membership = models.ForeignKey(Membership, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    # SHA-256 of the secret, which is random enough to need no slow hash.
    digest = models.CharField(max_length=64, unique=True)
    read_only = models.BooleanField(default=False)
    expires = models.DateTimeField(null=True, blank=True)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires <= timezone.now()
