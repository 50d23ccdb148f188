"""A slot's manifest lists the segments of one search index. This is a stored format."""

from dataclasses import dataclass
from typing import NamedTuple

from storage_backends import envelope, keys, rebuildable
from storage_backends.commits import Change, Commit
from storage_backends.contract import Record
from storage_backends.files.names import delete_file
from storage_backends.store import current_store

# It sorts before the commit markers, so moves carry these records and exports leave them out.
PREFIX = keys.CONTENT + keys.part("0index")
rebuildable.prefixes.add(PREFIX)


class StoredSegment(NamedTuple):
    name: str
    # The characters in its keys and texts.
    size: int


@dataclass(eq=False)
class Manifest(Change):
    key: str
    slot: int
    # A digest of all that decides the segments' content.
    signature: str
    revision: str = ""
    # Oldest first.
    segments: tuple[StoredSegment, ...] = ()
    # The segments lack the records from this key on, since no scan has reached them yet.
    cursor: str = ""
    # Whether a segment may still hold the words of a deleted document.
    has_deleted: bool = False

    @classmethod
    def read(cls, name: str, slot: int, signature: str) -> "Manifest":
        """Return the stored manifest, or an empty one if it was made for another declaration."""
        manifest = cls(PREFIX + keys.part(name), slot, signature)
        [record] = current_store().read_slot(slot, lambda to: to.partition.get_many([manifest.key]))
        if record:
            stored = envelope.unpack(record.value)
            manifest.revision, manifest.updates = stored.revision, True
            if (fields := stored.listed)["signature"] == signature:
                manifest.segments = tuple(StoredSegment(*each) for each in fields["segments"])
                manifest.cursor, manifest.has_deleted = fields["cursor"], fields["has_deleted"]
        return manifest

    def empty(self) -> None:
        self.segments, self.cursor, self.has_deleted = (), "", False

    def save(self) -> None:
        """Raises Conflict if it has changed since it was read."""
        store = current_store()
        Commit(store, self.slot, [self]).run()
        # Not left for the commit marker's day: a reader that misses one reads the manifest again.
        copies = [each.files for each in (store.route.source, store.route.target) if each]
        for name in self._dropped:
            delete_file(name, *copies)

    @property
    def label(self) -> str:
        return self.key

    def apply(self, old: Record | None, commit_id: str) -> Record:
        names = ("signature", "segments", "cursor", "has_deleted")
        history = [commit_id, *(envelope.history_of(old) if old else ())]
        fields = {name: getattr(self, name) for name in names}
        value, detail = envelope.Envelope(1, commit_id, history, fields, {}).pack()
        files = tuple(segment.name for segment in self.segments)
        self._dropped = set(old.files if old else ()).difference(files)
        return Record(self.key, value, detail, files=files)

    def committed(self, commit_id: str, record: Record | None, placement: str) -> None:
        pass
