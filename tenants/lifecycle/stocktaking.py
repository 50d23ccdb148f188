"""The usage scan: count what a tenant stores, since no engine reports its share of a pool.

It corrects the storage quota's running total, and deletes the uploads whose commit never came.
"""

import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone
from pydantic import BaseModel

from storage_backends import calls, keys, markers
from storage_backends.contract import Record, read_page
from storage_backends.files.bookmarks import Bookmark
from storage_backends.files.names import prefix_of
from storage_backends.slots import HEADS, SLOTS
from storage_backends.store import Destination, current_store
from tenants.background import STEP, Again, periodic, upkeep_task
from tenants.background.schedule import OPEN
from tenants.context import current_tenant, enter
from tenants.models import Operation, PendingUpload, Tenant
from tenants.signals import usage_scan_ended, usage_scan_started

PAGE, AT_ONCE = 200, 100
RECOUNT_AFTER = timedelta(days=30)
# By then no commit that names an upload can still land.
ABANDONED_AFTER = timedelta(seconds=markers.KEPT_FOR)


class UsageScan(BaseModel):
    """A scan's checkpoint, and in the end its result."""

    term: int
    # The running total when the scan began.
    before: int
    # The uploads that were abandoned by then, and that no record so far has named.
    orphans: list[str]
    slot: int = 0
    cursor: str = keys.CONTENT
    documents: int = 0
    # Of each slot's records, commit markers apart.
    bytes: list[int] = [0] * len(SLOTS)
    files: int = 0
    file_bytes: int = 0
    # Of the files that were dropped, and are not yet erased.
    trash_bytes: int = 0


@periodic(300)
def start_stocktakes() -> None:
    stale = Q(stored_counted=None) | Q(stored_counted__lt=timezone.now() - RECOUNT_AFTER)
    due = Tenant.objects.filter(OPEN, stale | Q(pk__in=_abandoned().values("tenant")))
    for tenant in due.exclude(pk__in=take_stock.busy_tenants())[:AT_ONCE]:
        take_stock.schedule(tenant, 0)


@upkeep_task
def take_stock(tenant: Tenant) -> None:
    if tenant.state != Tenant.State.ACTIVE:
        return
    with enter(tenant):
        with calls.in_background():
            if (scan := _scan(tenant)) is None:
                return
            _finish(tenant, scan)
        usage_scan_ended.send(None, scan=scan)


def _scan(tenant: Tenant) -> UsageScan | None:
    """Take a step, and raise Again if more are needed. None means that the scan had to stop."""
    deadline, store = time.monotonic() + STEP, current_store()
    # A move, an export or a backfill could hide a record from the scan. It starts again later.
    if store.route.target or Operation.objects.filter(tenant=tenant, ended=None).exists():
        return None
    bookmark = Bookmark(store.route.source.files, "stocktake", UsageScan)
    if (scan := bookmark.read()) is None or scan.term != store.route.term:
        usage_scan_started.send(None)
        orphans = list(_abandoned().filter(tenant=tenant).values_list("pk", flat=True))
        scan = UsageScan(term=store.route.term, before=tenant.stored_bytes, orphans=orphans)
    while scan.slot in SLOTS:
        _add_page(scan, *store.read_slot(scan.slot, partial(_read_page, scan.cursor)))
        rest = store.route.source.pacer.owed()
        if time.monotonic() + rest > deadline:
            bookmark.write(scan)
            raise Again(after=rest)
        time.sleep(rest)
    bookmark.delete()
    return scan if not store.refresh() and store.route.term == scan.term else None


def _read_page(start: str, place: Destination) -> tuple[list[Record], dict[str, int], str | None]:
    """Return a page of records, the size of each file that they name, and the next page's start."""
    records, cursor = read_page(place.partition.key_range, start, keys.CONTENT_END, PAGE)
    sizes = {}
    for record in records:
        for name in markers.trash_in(record) if _is_marker(record) else record.files:
            # It may have been deleted since the page was read.
            with suppress(FileNotFoundError):
                sizes[name] = place.placement.files.size(name)
    return records, sizes, cursor


def _add_page(
    scan: UsageScan, records: list[Record], sizes: dict[str, int], cursor: str | None
) -> None:
    content = [record for record in records if not _is_marker(record)]
    in_use = {name for record in content for name in record.files}
    scan.documents += sum(record.key >= keys.after(HEADS) for record in content)
    scan.bytes[scan.slot] += sum(record.size for record in content)
    scan.files += len(sizes.keys() & in_use)
    scan.file_bytes += sum(sizes[name] for name in sizes.keys() & in_use)
    scan.trash_bytes += sum(sizes[name] for name in sizes.keys() - in_use)
    if named := set(map(prefix_of, [*in_use, *sizes])).intersection(scan.orphans):
        PendingUpload.objects.filter(pk__in=named).delete()
        scan.orphans = [prefix for prefix in scan.orphans if prefix not in named]
    scan.slot, scan.cursor = scan.slot + (cursor is None), cursor or keys.CONTENT


def _is_marker(record: Record) -> bool:
    return record.key.startswith(markers.PREFIX)


def _finish(tenant: Tenant, scan: UsageScan) -> None:
    files, pending = current_store().route.source.files, PendingUpload.objects.filter(tenant=tenant)
    # By prefix, which also finds a file that was half written.
    for name in files.listdir("")[1] if scan.orphans else ():
        if prefix_of(name) in scan.orphans:
            files.delete(name)
    pending.filter(pk__in=scan.orphans).delete()
    total = sum(scan.bytes) + scan.file_bytes + scan.trash_bytes
    total += pending.aggregate(size=Sum("size", default=0))["size"]
    Tenant.objects.filter(pk=tenant.pk).update(
        stored_bytes=F("stored_bytes") - scan.before + total, stored_counted=timezone.now()
    )
    current_tenant().refresh_from_db(fields=["stored_bytes"])


def _abandoned() -> QuerySet[PendingUpload]:
    return PendingUpload.objects.filter(created__lt=timezone.now() - ABANDONED_AFTER)
