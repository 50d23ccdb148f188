import uuid

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models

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
