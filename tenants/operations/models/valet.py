import uuid

from django.db import models
from django.utils import timezone

from tenants.models.jobs import Job, subject_of
from tenants.models.members import Membership
from tenants.models.placements import Placement
from tenants.models.tenants import Tenant


class ValetKey(models.Model):
    """A grant of direct, read-only access to a tenant's table rows."""

    # On a table of the tenant's own, this also names the key's stored access policy.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="valet_keys")
    placement = models.ForeignKey(Placement, models.CASCADE, related_name="+")
    issued_by = models.ForeignKey(Membership, models.SET_NULL, related_name="+", null=True)
    purpose = models.CharField(max_length=100)
    issued = models.DateTimeField(default=timezone.now)
    expires = models.DateTimeField(db_index=True)
    revoked = models.BooleanField(default=False)
    # Set once, so that a repeated job cannot show the URL a second time.
    signed = models.BooleanField(default=False)
    # The signed URL, encrypted, from when the worker makes it until its one showing.
    sealed = models.TextField(blank=True)

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_valetkey"
        ordering = ["-issued"]

    def __str__(self) -> str:
        return self.id.hex

    @property
    def revocable(self) -> bool:
        """A table holds five policies, far too few for all the tenants that share one."""
        return not self.placement.model.shared

    @property
    def job(self) -> Job | None:
        """Return the job that has yet to sign the key, or to withdraw its policy."""
        return Job.objects.filter(subject=subject_of(self)).first()

    @property
    def expired(self) -> bool:
        return self.expires <= timezone.now()
