"""What the catalog keeps so that quotas hold across processes."""

from django.db import models
from django.utils import timezone

from tenants.models.tenants import Tenant


class QuotaLease(models.Model):
    """Its holder alone may count one of a tenant's quotas and then add to it."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100)
    expires = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="one_lease_a_quota")]

    def __str__(self) -> str:
        return self.name


class PendingUpload(models.Model):
    """A stored file whose commit has not been seen to land. An old one's process has died."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    # The random part of the file's name. The rest is a digest of its content.
    prefix = models.CharField(primary_key=True, max_length=24)
    size = models.PositiveBigIntegerField()
    created = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.prefix
