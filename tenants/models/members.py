from django.conf import settings
from django.db import models
from django.utils import timezone

from tenants.models.tenants import Tenant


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
