"""Count what a tenant stores, by reading it. No engine reports one tenant's share of a pool."""

import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Literal

from django.utils import timezone
from pydantic import BaseModel

from storage_backends import calls, keys, markers
from storage_backends.contract import Record, read_page
from storage_backends.slots import SLOTS
from storage_backends.store import Destination, current_store
from tenants import quotas
from tenants.context import current_tenant
from tenants.operations.models.usage import Footprint

PAGE = 200
# The wait between counts grows with the tenant, so that they read about two documents a second.
SOONEST, LATEST, WAIT_A_DOCUMENT = timedelta(minutes=5), timedelta(days=7), timedelta(seconds=0.5)


class Census(BaseModel):
    format: Literal[1] = 1
    slot: int = 0
    cursor: str = keys.CONTENT
    documents: int = 0
    bytes: list[int] = [0] * len(SLOTS)
    files: int = 0
    file_bytes: int = 0


def take_census(seconds: float) -> bool:
    """Go on counting the active tenant for about this long. False means: call again."""
    deadline, store = time.monotonic() + seconds, current_store()
    footprint, _ = Footprint.objects.get_or_create(tenant=current_tenant())
    row = Footprint.objects.filter(pk=footprint.pk)
    # So that no second count starts beside this one, nor straight after it has failed.
    row.update(due=timezone.now() + SOONEST)
    if footprint.census is None:
        # First, so that a write made during the count calls for another.
        row.update(changed=False, census=Census().model_dump())
    census = Census.model_validate(footprint.census or {})
    with calls.in_background():
        while census.slot in SLOTS:
            pacer = store.locate(census.slot).placement.pacer
            _add_page(census, *store.read_slot(census.slot, partial(_read_page, census.cursor)))
            rest = pacer.owed()
            if time.monotonic() + rest > deadline and census.slot in SLOTS:
                row.update(census=census.model_dump())
                return False
            time.sleep(rest)
    row.update(
        census=None,
        documents=census.documents,
        bytes=sum(census.bytes),
        largest=max(census.bytes),
        files=census.files,
        file_bytes=census.file_bytes,
        quotas={name: quota.count() for name, quota in quotas.declared().items()},
        counted=timezone.now(),
        due=timezone.now() + min(max(SOONEST, WAIT_A_DOCUMENT * census.documents), LATEST),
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
    census: Census, records: list[Record], file_sizes: list[int], cursor: str | None
) -> None:
    census.documents += sum(not record.key.startswith(markers.PREFIX) for record in records)
    census.bytes[census.slot] += sum(map(_size, records))
    census.files += len(file_sizes)
    census.file_bytes += sum(file_sizes)
    if cursor is None:
        census.slot += 1
    census.cursor = cursor or keys.CONTENT


def _size(record: Record) -> int:
    texts = [record.key, record.value, record.detail, *record.indexes.values()]
    return sum(len(text.encode()) for text in texts)
