"""Fold a slot's backlog into a new segment. This runs on a worker.

A pending entry is removed only after a manifest that covers it is stored, and a search reads the
entries before the manifest, so it misses nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from storage_backends import keys, limits
from storage_backends.calls import in_background
from storage_backends.commits import until_verdict, write_fenced
from storage_backends.contract import Record, Write
from storage_backends.contrib.search import backlog
from storage_backends.contrib.search.index import SearchIndex
from storage_backends.contrib.search.manifests import PREFIX, Manifest, StoredSegment
from storage_backends.contrib.search.segments import Entry, Segment, SegmentLost, write_segment
from storage_backends.errors import Conflict
from storage_backends.store import Destination, current_store

# One step reads at most this much.
STEP_RECORDS, STEP_CHARACTERS = 2000, 16_000_000
CLEARED_AT_ONCE = 100


def update_index(
    index: SearchIndex, slot: int, *, verify: bool = False, purge: bool = False
) -> bool:
    """Index some of what is waiting, and say whether to call again.

    `verify` looks for lost segments. `purge` merges away the words of deleted documents.
    """
    with in_background():
        manifest = index.manifest(slot)
        try:
            try:
                for segment in manifest.segments if verify else ():
                    Segment.download(segment.name)
                return _Step(index, manifest).run(purge)
            except SegmentLost:
                manifest.empty()
                manifest.save()
                return True
        except Conflict:
            # Another worker has changed the manifest, and may have merged the segment away.
            return True


class _Step:
    def __init__(self, index: SearchIndex, manifest: Manifest) -> None:
        self.index, self.manifest = index, manifest
        self.entries: list[Entry] = []
        self.characters = 0
        # The value, and so the revision, of each pending record that the entries account for.
        self.covered: dict[str, str] = {}

    def run(self, purge: bool) -> bool:
        manifest = self.manifest
        was_scanning = manifest.cursor != keys.LAST
        more = self._read_unscanned() or self._read_pending()
        purge &= manifest.has_deleted
        if self.entries or purge:
            self._merge(0 if purge else _kept(manifest.segments, self.characters))
        # An empty slot needs no manifest.
        if self.entries or purge or (manifest.revision and was_scanning):
            manifest.save()
        rest = iter(self.covered)
        while some := list(islice(rest, CLEARED_AT_ONCE)):
            until_verdict(current_store(), manifest.slot, partial(self._clear, some))
        return more

    def _read_unscanned(self) -> bool:
        manifest = self.manifest
        for key, record in backlog.unscanned(self.index, manifest.slot, manifest.cursor):
            if self._add(key, record):
                manifest.cursor = keys.just_after(key)
                return True
        manifest.cursor = keys.LAST
        return False

    def _read_pending(self) -> bool:
        slot = self.manifest.slot
        listed = islice(backlog.pending(self.index, slot), STEP_RECORDS)
        waiting = [each for each in listed if each.key not in self.covered]
        found = backlog.current(slot, map(backlog.subject_of, waiting))
        for each, (key, record) in zip(waiting, found, strict=True):
            if each.key != key:
                self.covered[each.key] = each.value
            if self._add(key, record):
                return True
        return len(self.entries) + len(waiting) >= STEP_RECORDS

    def _add(self, key: str, record: Record | None) -> bool:
        """Take a document in, and say whether the step is full."""
        self.entries.append(entry := self.index.entry(key, record))
        self.characters += len(entry.text or "") + len(key)
        self.manifest.has_deleted |= record is None
        if record and self.index.pending in record.indexes:
            self.covered[key] = record.value
        return len(self.entries) >= STEP_RECORDS or self.characters >= STEP_CHARACTERS

    def _merge(self, kept: int) -> None:
        def older() -> Iterator[Entry]:
            for segment in reversed(manifest.segments[kept:]):
                yield from Segment.download(segment.name).entries()

        manifest = self.manifest
        # Of two entries for one key, the later was read later.
        new = write_segment(chain(reversed(self.entries), older()), oldest=not kept)
        manifest.segments = (*manifest.segments[:kept], StoredSegment(*new))
        manifest.has_deleted &= bool(kept)

    def _clear(self, some: list[str], to: Destination) -> None:
        """Delete tombstones, and unmark the documents that have not been saved again."""
        name, writes = self.index.pending, []
        for record in filter(None, to.partition.get_many(some)):
            if name in record.indexes and record.value == self.covered[record.key]:
                others = {index: at for index, at in record.indexes.items() if index != name}
                is_tombstone = record.key.startswith(PREFIX)
                writes.append(
                    Write(record, None if is_tombstone else replace(record, indexes=others))
                )
        for batch in limits.batches(writes, limits.share if to.journaled else to.partition.share):
            write_fenced(to, batch)
            to.placement.pacer.rest()


def _kept(segments: Sequence[StoredSegment], size: int) -> int:
    """Return how many segments stay unmerged. Each is over twice the next, so there are few."""
    kept = len(segments)
    while kept and segments[kept - 1].size <= 2 * size:
        kept -= 1
        size += segments[kept].size
    return kept
