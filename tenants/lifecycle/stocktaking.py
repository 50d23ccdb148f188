"""Recount the bytes that a tenant stores, and delete the uploads whose commit never came."""

import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone
from pydantic import BaseModel

from storage_backends import calls, keys, markers
from storage_backends.contract import read_page
from storage_backends.files.bookmarks import Bookmark
from storage_backends.files.names import prefix_of
from storage_backends.slots import SLOTS
from storage_backends.store import Destination, current_store
from tenants.background import STEP, Again, periodic, upkeep_task
from tenants.background.schedule import OPEN
from tenants.context import enter
from tenants.models import Operation, PendingUpload, Tenant

PAGE, AT_ONCE = 200, 100
RECOUNT_AFTER = timedelta(days=30)
# By then no commit that names an upload can still land.
ABANDONED_AFTER = timedelta(seconds=markers.KEPT_FOR)


class Stocktake(BaseModel):
    """A scan's checkpoint."""

    term: int
    # The running total when the scan began.
    before: int
    # The uploads that were abandoned by then, and that no record so far has named.
    orphans: list[str]
    slot: int = 0
    cursor: str = keys.CONTENT
    total: int = 0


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
    deadline = time.monotonic() + STEP
    with enter(tenant), calls.in_background():
        store = current_store()
        # A move, an export or a backfill could hide a record from the scan. It starts again later.
        if store.route.target or Operation.objects.filter(tenant=tenant, ended=None).exists():
            return
        bookmark = Bookmark(store.route.source.files, "stocktake", Stocktake)
        if (scan := bookmark.read()) is None or scan.term != store.route.term:
            orphans = list(_abandoned().filter(tenant=tenant).values_list("pk", flat=True))
            scan = Stocktake(term=store.route.term, before=tenant.stored_bytes, orphans=orphans)
        while scan.slot in SLOTS:
            size, cursor = store.read_slot(scan.slot, partial(_measure_page, scan))
            scan.total += size
            scan.slot, scan.cursor = scan.slot + (cursor is None), cursor or keys.CONTENT
            rest = store.route.source.pacer.owed()
            if time.monotonic() + rest > deadline:
                bookmark.write(scan)
                raise Again(after=rest)
            time.sleep(rest)
        bookmark.delete()
        if not store.refresh() and store.route.term == scan.term:
            _finish(tenant, scan)


def _measure_page(scan: Stocktake, place: Destination) -> tuple[int, str | None]:
    records, cursor = read_page(place.partition.key_range, scan.cursor, keys.CONTENT_END, PAGE)
    size, names = 0, set[str]()
    for record in records:
        if record.key.startswith(markers.PREFIX):
            names.update(markers.trash_in(record))
        else:
            size += record.size
            names.update(record.files)
    for name in names:
        with suppress(FileNotFoundError):
            size += place.placement.files.size(name)
    if named := set(map(prefix_of, names)).intersection(scan.orphans):
        PendingUpload.objects.filter(pk__in=named).delete()
        scan.orphans = [prefix for prefix in scan.orphans if prefix not in named]
    return size, cursor


def _finish(tenant: Tenant, scan: Stocktake) -> None:
    files, pending = current_store().route.source.files, PendingUpload.objects.filter(tenant=tenant)
    # By prefix, which also finds a file that was half written.
    for name in files.listdir("")[1] if scan.orphans else ():
        if prefix_of(name) in scan.orphans:
            files.delete(name)
    pending.filter(pk__in=scan.orphans).delete()
    total = scan.total + pending.aggregate(size=Sum("size", default=0))["size"]
    Tenant.objects.filter(pk=tenant.pk).update(
        stored_bytes=F("stored_bytes") - scan.before + total, stored_counted=timezone.now()
    )


def _abandoned() -> QuerySet[PendingUpload]:
    return PendingUpload.objects.filter(created__lt=timezone.now() - ABANDONED_AFTER)
