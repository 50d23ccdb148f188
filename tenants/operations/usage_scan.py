"""The usage scan: count what a tenant stores, since no engine reports its share of a pool.

Its owners are warned as their quotas fill.
"""

import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any, Literal

from django.dispatch import receiver
from django.utils import timezone
from pydantic import BaseModel

from storage_backends import calls, keys
from storage_backends.contract import Record, read_page
from storage_backends.files.bookmarks import Bookmark
from storage_backends.slots import HEADS, SLOTS
from storage_backends.store import Destination, current_store
from tenants import quotas
from tenants.background import tenant_task
from tenants.context import current_tenant, current_tier
from tenants.operations.models import Footprint
from tenants.quotas import declared, mark_reached
from tenants.signals import quota_filling
from tenants.web.links import workspace_url
from tenants.workspaces.mail import tell_owners

PAGE = 200
# The wait between scans grows with the tenant, so that they read about two documents a second.
SOONEST, LATEST, WAIT_A_DOCUMENT = timedelta(minutes=5), timedelta(days=7), timedelta(seconds=0.5)


class UsageScan(BaseModel):
    format: Literal[1] = 1
    slot: int = 0
    cursor: str = keys.CONTENT
    documents: int = 0
    bytes: list[int] = [0] * len(SLOTS)
    files: int = 0
    file_bytes: int = 0


def scan_usage(seconds: float) -> bool:
    """Scan the active tenant for about this long, and return whether the scan is finished."""
    deadline, store = time.monotonic() + seconds, current_store()
    footprint, _ = Footprint.objects.get_or_create(tenant=current_tenant())
    row = Footprint.objects.filter(pk=footprint.pk)
    # So that no second scan starts beside this one, nor straight after it has failed.
    row.update(due=timezone.now() + SOONEST)
    bookmark, scan = Bookmark(store.route.source.files, "usage", UsageScan), UsageScan()
    if footprint.census is None:
        # First, so that a write made during the scan calls for another.
        row.update(changed=False, census={})
    else:
        scan = bookmark.read() or scan
    with calls.in_background():
        while scan.slot in SLOTS:
            pacer = store.locate(scan.slot).placement.pacer
            _add_page(scan, *store.read_slot(scan.slot, partial(_read_page, scan.cursor)))
            rest = pacer.owed()
            if time.monotonic() + rest > deadline and scan.slot in SLOTS:
                bookmark.write(scan)
                return False
            time.sleep(rest)
    bookmark.delete()
    row.update(
        census=None,
        documents=scan.documents,
        bytes=sum(scan.bytes),
        largest=max(scan.bytes),
        files=scan.files,
        file_bytes=scan.file_bytes,
        quotas={name: quota.count() for name, quota in quotas.declared().items()},
        counted=timezone.now(),
        due=timezone.now() + min(max(SOONEST, WAIT_A_DOCUMENT * scan.documents), LATEST),
    )
    return True


def _read_page(start: str, place: Destination) -> tuple[list[Record], list[int], str | None]:
    records, cursor = read_page(place.partition.key_range, start, keys.CONTENT_END, PAGE)
    sizes = []
    for name in {name for record in records for name in record.files}:
        # It may have been deleted since the page was read.
        with suppress(FileNotFoundError):
            sizes.append(place.placement.files.size(name))
    return records, sizes, cursor


def _add_page(
    scan: UsageScan, records: list[Record], file_sizes: list[int], cursor: str | None
) -> None:
    scan.bytes[scan.slot] += sum(record.size for record in records)
    scan.documents += sum(record.key >= keys.after(HEADS) for record in records)
    scan.files += len(file_sizes)
    scan.file_bytes += sum(file_sizes)
    if cursor is None:
        scan.slot += 1
    scan.cursor = cursor or keys.CONTENT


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
