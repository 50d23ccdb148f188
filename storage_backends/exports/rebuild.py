"""Work out again what an archive leaves out: links, claims and totals, one slot at a time."""

import secrets
from collections import defaultdict
from collections.abc import Iterator

from pydantic_core import to_json

from storage_backends.contract import Record
from storage_backends.documents import changelog, entries, heads
from storage_backends.documents.heads import Head
from storage_backends.documents.schema import BaseDocument, group_in
from storage_backends.envelope import Ledger
from storage_backends.slots import slot_of
from storage_backends.spool import Spool


class Rebuild:
    def __init__(self) -> None:
        # The marks of the declarations that are left to a backfill, which names what blocks them.
        self.unfinished: set[str] = set()
        self.has_deletions = False
        self._heads: dict[str, Head] = defaultdict(Head)
        self._claims = Spool()
        self._pointers: list[Record] = []

    def add_head(self, key: str, head: Head) -> None:
        """Keep what cannot be derived. A group's head comes before its documents."""
        self._heads[group_in(key)] = Head(numbers=head.numbers, deleting=head.deleting)
        self.has_deletions |= bool(head.deleting)

    def add(self, key: str, document: BaseDocument) -> tuple[dict[str, str], Ledger]:
        """Take in a document's entries. Returns its record's index keys and list of entries."""
        group, found = group_in(key), entries.entries_of(document)
        indexes = document.__schema__.index_keys(document)
        indexes |= entries.take_own_keys(document.__schema__, found, None)
        if document.__schema__.cached and not self._heads[group].changes:
            # For any process that has read the group while it was being filled.
            self._heads[group].changes = changelog.appended([], secrets.token_urlsafe(), None)
        for counter in document.__schema__.counters:
            last = self._heads[group].numbers.get(counter.name, 0)
            if not 0 < vars(document)[counter.field] <= last:
                self.unfinished.add(counter.mark)
        for id, each in list(found.items()):
            for entry, fact in each.items():
                if id[0] == entries.TOTAL:
                    self._heads[group].add(*entries.cell_change(id, entry, fact, +1))
                elif id[0] != entries.REFERENCE:
                    name = entries.record_key(id, group, entry)
                    if id[0] == entries.CLAIM:
                        if name in self._claims:
                            self.unfinished.add(fact.mark)
                            del found[id]
                            continue
                        self._claims.put([(name, None)])
                    self._pointers.append(heads.pointer(name, key))
        return indexes, entries.ledger_of(found)

    def pointers(self) -> list[Record]:
        """Return the links and claims that have come up since the last call."""
        taken, self._pointers = self._pointers, []
        return taken

    def heads(self, slot: int) -> Iterator[Record]:
        """Yield the heads and cells of a slot that has ended, and forget them."""
        for group in [each for each in self._heads if slot_of(each) == slot]:
            head = self._heads.pop(group)
            if len(head.cells) > heads.CELLS_IN_A_HEAD:
                for cell, amounts in head.cells.items():
                    head.spills[cell.partition("!")[0]] = 1
                    yield Record(heads.CELLS + group + cell, to_json(amounts).decode())
                head.cells.clear()
            yield head.record(group)
