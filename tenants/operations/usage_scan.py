"""Have the core scan the tenants that wrote, keep its counts, and warn owners as quotas fill."""

from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from tenants.background import tenant_task
from tenants.context import current_tenant, current_tier
from tenants.lifecycle.stocktaking import UsageScan, take_stock
from tenants.operations.models import Footprint
from tenants.quotas import declared, mark_reached
from tenants.signals import quota_filling, usage_scan_ended, usage_scan_started
from tenants.web.links import workspace_url
from tenants.workspaces.mail import tell_owners

# The wait between scans grows with the tenant, so that they read about two documents a second.
SOONEST, LATEST, WAIT_A_DOCUMENT = timedelta(minutes=5), timedelta(days=7), timedelta(seconds=0.5)


def changed_and_due() -> Q:
    unsettled = Q(footprint__changed=True) | Q(footprint__census__isnull=False)
    idle = ~Q(pk__in=take_stock.busy_tenants())
    return unsettled & idle & Q(footprint__due__lte=timezone.now())


def request_scan() -> None:
    tenant = current_tenant()
    # So that a scan that has to stop is not asked for again at once.
    Footprint.objects.filter(tenant=tenant).update(due=timezone.now() + SOONEST)
    take_stock.schedule(tenant, 0)


@receiver(usage_scan_started)
def note_start(**kwargs: Any) -> None:
    # Before anything is read, so that a write made during the scan calls for another.
    Footprint.objects.get_or_create(tenant=current_tenant())
    Footprint.objects.filter(tenant=current_tenant()).update(changed=False, census={})


@receiver(usage_scan_ended)
def keep_counts(scan: UsageScan, **kwargs: Any) -> None:
    Footprint.objects.filter(tenant=current_tenant()).update(
        census=None,
        documents=scan.documents,
        bytes=sum(scan.bytes),
        largest=max(scan.bytes),
        files=scan.files,
        file_bytes=scan.file_bytes,
        quotas={name: quota.count() for name, quota in declared().items()},
        counted=timezone.now(),
        due=timezone.now() + min(max(SOONEST, WAIT_A_DOCUMENT * scan.documents), LATEST),
    )
    warn_owners()


@receiver(quota_filling)
def warn_soon(**kwargs: Any) -> None:
    # A little later, since the caller has yet to add them.
    warn_owners.schedule(current_tenant(), 5)


@tenant_task
def warn_owners() -> None:
    """Mail the owners once as each quota gets nearly full, and once when it is full."""
    tenant = current_tenant()
    footprint, _ = Footprint.objects.get_or_create(tenant=tenant)
    for name, quota in declared().items():
        if not (limit := quota.limit()):
            continue
        used = quota.count()
        mark = mark_reached(used, limit)
        if mark > footprint.warned.get(name, 0):
            tell_owners(
                tenant,
                f"{used:,} of {limit:,} {name} used",
                f"The {current_tier().label} plan allows {limit:,} {name}, and {tenant.name} has "
                f"{used:,}. At the limit nothing is lost, but no more can be added. Remove some, "
                f"or change the plan.\n\n{workspace_url('workspace:usage')}\n",
            )
            footprint.warned[name] = mark
            footprint.save(update_fields=["warned"])
