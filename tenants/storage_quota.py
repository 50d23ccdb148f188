"""The quota on a tenant's documents and files together, and the running total behind it.

A file takes its room in one catalog statement, so simultaneous uploads cannot pass the limit.
Commits are added up in each process first. tenants.lifecycle.stocktaking corrects the drift.
"""

import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import Error as CatalogError
from django.db import transaction
from django.db.models import F
from django.dispatch import receiver

from storage_backends import calls, signals
from storage_backends.contract import Write, growth_of
from storage_backends.files.names import prefix_of
from tenants.catalog import async_safe
from tenants.context import Scope, active_scope, current_tenant, is_upkeep
from tenants.models import PendingUpload, Tenant
from tenants.quotas import Quota

MEGABYTE = 2**20
# The bytes by which a process's commits change a total before the catalog is told.
REPORT_EVERY = MEGABYTE // 4
# A full workspace may still grow a document by this much, as marking it for deletion does.
SMALL_EDIT = 256

STORAGE = Quota(
    "megabytes",
    lambda: max(0, current_tenant().stored_bytes) // MEGABYTE,
    {"free": 1000, "bronze": 10_000, "silver": 100_000},
)

_lock = threading.Lock()
_unreported: Counter[UUID] = Counter()


@receiver(signals.file_saving)
@async_safe
def take_room(name: str, size: int, **kwargs: Any) -> None:
    if not (scope := active_scope()):
        return
    tenant, limit = scope.tenant, _limit()
    row = Tenant.objects.filter(pk=tenant.pk)
    with transaction.atomic():
        fits = row if limit is None else row.filter(stored_bytes__lte=limit - size)
        if not fits.update(stored_bytes=F("stored_bytes") + size):
            raise STORAGE.exceeded(row.get().stored_bytes // MEGABYTE, -(-size // MEGABYTE))
        PendingUpload.objects.create(tenant=tenant, prefix=prefix_of(name), size=size)
    _note(scope, size)


@receiver(signals.committing)
def check_room(writes: Sequence[Write], **kwargs: Any) -> None:
    """Refuse to add to a full workspace. Whatever also removes something is let through."""
    if not (scope := active_scope()) or (limit := _limit()) is None:
        return
    used, growth = scope.tenant.stored_bytes + _unreported[scope.tenant.pk], growth_of(writes)
    if used + growth <= limit:
        return
    removes = any(old and (not new or set(old.files) - set(new.files)) for old, new in writes)
    if not removes and (growth > SMALL_EDIT or any(old is None for old, _ in writes)):
        raise STORAGE.exceeded(used // MEGABYTE, 1)


@receiver(signals.committed)
def count_commit(writes: Sequence[Write], **kwargs: Any) -> None:
    if not (scope := active_scope()):
        return
    before = {name for old, _ in writes if old for name in old.files}
    taken = {name for _, new in writes if new for name in new.files} - before
    with _lock:
        growth = _unreported.pop(scope.tenant.pk, 0) + growth_of(writes)
        if abs(growth) < REPORT_EVERY and not taken:
            _unreported[scope.tenant.pk] = growth
            return
    _report(scope, growth, taken)


@receiver(signals.file_deleted)
def give_back(name: str, size: int, **kwargs: Any) -> None:
    if scope := active_scope():
        _report(scope, -size, {name})


@async_safe
def _report(scope: Scope, growth: int, settled: set[str]) -> None:
    # The change has been made, so its caller must not fail now.
    with suppress(CatalogError):
        Tenant.objects.filter(pk=scope.tenant.pk).update(stored_bytes=F("stored_bytes") + growth)
        PendingUpload.objects.filter(prefix__in=[prefix_of(name) for name in settled]).delete()
        _note(scope, growth)


def _note(scope: Scope, growth: int) -> None:
    before = STORAGE.count()
    scope.tenant.stored_bytes += growth
    STORAGE.announce(before, STORAGE.count())


def _limit() -> int | None:
    limit = None if is_upkeep() or calls.is_background() else STORAGE.limit()
    return None if limit is None else limit * MEGABYTE
