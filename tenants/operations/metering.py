"""Count each tenant's requests and store calls in memory, and write them out in batches."""

import atexit
import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from celery.signals import worker_process_shutdown
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import Sum
from django.dispatch import receiver

from storage_backends import calls
from tenants.context import Payer
from tenants.models import Tenant
from tenants.operations.conf import Operations
from tenants.operations.models import COUNTERS, Footprint, Usage
from tenants.signals import request_answered, store_called, tenant_described

logger = logging.getLogger(__name__)

# By the name of a counter of Usage, or for a partition's load by the number of its slot.
Tally = defaultdict[str | int, float]

# Payers written in one transaction, and the most that are kept while the catalog is down.
BATCH, KEPT = 200, 20_000
_REPLIES = {429: "rejected", 500: "errors", 503: "unavailable"}

_lock = threading.Lock()
_tallies: dict[Payer, Tally] = {}
_flusher: threading.Thread | None = None


@receiver(request_answered)
def count_request(payer: Payer, status: int, seconds: float, **kwargs: Any) -> None:
    with _lock:
        tally = _tally_of(payer)
        if status != 429:
            tally["requests"] += 1
            tally["request_seconds"] += seconds
        if status in _REPLIES:
            tally[_REPLIES[status]] += 1


@receiver(store_called)
def count_call(payer: Payer, call: calls.Call, **kwargs: Any) -> None:
    with _lock:
        tally = _tally_of(payer)
        tally["calls"] += 1
        tally["call_seconds"] += call.seconds
        tally["entities"] += call.entities
        tally["request_units"] += call.request_units
        if call.engine == "tables":
            tally["transactions"] += 1
        elif call.engine == "blob":
            tally["blob_operations"] += 1
        if call.operation == "commit":
            tally["commits"] += 1
        if call.status in _REPLIES:
            tally[f"store_{call.status}"] += 1
        if call.slot is not None:
            tally[call.slot] += call.request_units or call.entities


@receiver(tenant_described)
def use_today(tenant: Tenant, **kwargs: Any) -> dict[str, float]:
    """Return the tenant's own request units since midnight in UTC, without upkeep."""
    day = Usage.Span.DAY
    today = Usage.objects.filter(tenant=tenant, span=day, start=span_start(time.time(), day))
    return today.exclude(placement="").aggregate(request_units=Sum("request_units", default=0))


def flush(moment: float | None = None) -> None:
    """Add the counts to the catalog. Those that cannot be written wait for the next flush."""
    global _tallies
    with _lock:
        taken, _tallies = _tallies, {}
    # In one order everywhere, so that two processes cannot deadlock on their rows.
    pending = sorted(taken.items())
    try:
        while pending:
            add_usage(pending[:BATCH], moment or time.time())
            del pending[:BATCH]
    except DatabaseError as error:
        logger.warning("Usage of %d tenants waits for the catalog: %s", len(pending), error)
        for payer, tally in pending[:KEPT]:
            with _lock:
                for name, amount in tally.items():
                    _tally_of(payer)[name] += amount


def add_usage(batch: Sequence[tuple[Payer, Tally]], moment: float) -> None:
    """Add tallies to each span that holds `moment`, and mark writers for a usage scan."""
    rows = []
    for payer, tally in batch:
        loads = [amount for slot, amount in tally.items() if isinstance(slot, int)]
        counts = {**tally, "hottest": max(loads, default=0)}
        amounts = [counts.get(name, 0) for name in COUNTERS]
        for span in Usage.Span.values:
            start = connection.ops.adapt_datetimefield_value(span_start(moment, span))
            rows.append([payer.tenant_id.hex, span, start, payer.placement_id, *amounts])
    writers = sorted({payer.tenant_id for payer, tally in batch if tally.get("commits")})
    table, key = Usage._meta.db_table, ["tenant_id", "span", "start", "placement"]
    # The ORM's upsert can replace a value but cannot add to it.
    upsert = f"""
        INSERT INTO {table} ({", ".join(key + COUNTERS)})
        VALUES ({", ".join(["%s"] * len(key + COUNTERS))})
        ON CONFLICT ({", ".join(key)}) DO UPDATE
        SET {", ".join(f"{name} = {table}.{name} + excluded.{name}" for name in COUNTERS)}
    """
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(upsert, rows)
        Footprint.objects.bulk_create(
            [Footprint(tenant_id=tenant_id) for tenant_id in writers],
            update_conflicts=True,
            unique_fields=["tenant"],
            update_fields=["changed"],
        )


def span_start(moment: float, span: int) -> datetime:
    return datetime.fromtimestamp(moment // span * span, UTC)


def _tally_of(payer: Payer) -> Tally:
    """Hold `_lock` while calling this and adding to the result. The first starts the flusher."""
    global _flusher
    if _flusher is None and (interval := Operations.get().meter_interval):
        _flusher = threading.Thread(target=_flush_every, args=[interval], name="meter", daemon=True)
        _flusher.start()
    return _tallies.setdefault(payer, defaultdict(int))


def _flush_every(interval: float) -> None:
    while True:
        # At multiples of the interval, so that all of a batch belongs to one span.
        time.sleep(interval - time.time() % interval)
        if _tallies:
            flush(time.time() - interval / 2)
            connection.close_if_unusable_or_obsolete()


def _flush_at_exit(**kwargs: Any) -> None:
    if _flusher:
        flush()


def _start_afresh() -> None:
    """The parent of a fork reports its own counts, and its thread does not come along."""
    global _lock, _tallies, _flusher
    _lock, _tallies, _flusher = threading.Lock(), {}, None


atexit.register(_flush_at_exit)
worker_process_shutdown.connect(_flush_at_exit)
os.register_at_fork(after_in_child=_start_afresh)
