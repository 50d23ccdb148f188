"""Read what a slot's segments lack: the pending documents, and those that no scan has reached."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from storage_backends import envelope, keys
from storage_backends.contract import IndexEntry, Record, read_pages
from storage_backends.contrib.search.index import SearchIndex
from storage_backends.contrib.search.manifests import PREFIX
from storage_backends.store import current_store

# A record may hold 420 kB.
PAGE = 200


def pending(index: SearchIndex, slot: int, group: str = "") -> Iterator[IndexEntry]:
    """List the documents whose text has changed, and the tombstones of deleted ones."""

    def read(start: str, stop: str, size: int) -> list[IndexEntry]:
        return current_store().read_slot(
            slot, lambda to: to.partition.index_range(index.pending, start, stop, size)
        )

    for entries, _ in read_pages(read, group, keys.after(group) if group else keys.LAST, PAGE):
        yield from entries


def subject_of(entry: IndexEntry) -> str:
    """Return the key of the document that a pending entry is about."""
    is_tombstone = entry.key.startswith(PREFIX)
    return str(envelope.unpack(entry.value).listed["key"]) if is_tombstone else entry.key


def current(slot: int, wanted: Iterable[str]) -> Iterator[tuple[str, Record | None]]:
    """Yield each key with its record as it is now."""
    store, rest = current_store(), iter(wanted)
    while some := list(islice(rest, PAGE)):
        records = store.read_slot(slot, lambda to: to.partition.get_many(some))
        yield from zip(some, records, strict=True)


def unscanned(
    index: SearchIndex, slot: int, cursor: str, groups: Sequence[str] = ("",)
) -> Iterator[tuple[str, Record]]:
    """Yield, in order, the keys and records from a manifest's cursor on."""

    def read(start: str, stop: str, size: int) -> list[Record]:
        return current_store().read_slot(slot, lambda to: to.partition.key_range(start, stop, size))

    for prefix in sorted(prefix + group for prefix in index.sources for group in groups):
        for records, _ in read_pages(read, max(prefix, cursor), keys.after(prefix), PAGE):
            yield from ((record.key, record) for record in records)
