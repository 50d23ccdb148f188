"""Rank the keys of the documents that match, from the segments and from what those lack."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest

from storage_backends import keys
from storage_backends.contrib.search import backlog, segments
from storage_backends.contrib.search.index import SearchIndex
from storage_backends.contrib.search.manifests import Manifest
from storage_backends.contrib.search.segments import COLUMNS, Entry, Segment, SegmentLost
from storage_backends.contrib.search.words import as_one_word, terms, words
from storage_backends.slots import slot_of
from storage_backends.store import current_store, gather

FIRST_READ, LARGEST_READ = 64, 16_384


def ranked_keys(index: SearchIndex, text: str, groups: Sequence[object] | None) -> Iterator[str]:
    """Yield the key of each match in these groups, or with None in all, best first."""
    if not (wanted := terms(text)):
        return
    by_slot: dict[int, list[str]] = defaultdict(list)
    for group in sorted(set(map(keys.part, groups or ()))):
        by_slot[slot_of(group)].append(group)
    if groups is None:
        by_slot = {slot: [""] for slot in index.slots}
    is_trusted = all(map(current_store().route.indexes.is_complete, index.marks))
    slots = gather(*(partial(_Slot, index, *each, wanted, is_trusted) for each in by_slot.items()))
    for slot in slots:
        # So that the next search need not read those documents again.
        if slot.is_behind and is_trusted:
            index.ask_now_and_then(slot.number, verify=slot.has_lost)
    seen = set()
    for column in COLUMNS:
        lanes = [
            slot.owners(column, text, index.prefix + group)
            for slot in slots
            for group in by_slot[slot.number]
        ]
        # From each group in turn, so that a large one does not bury the others.
        for key in filter(None, chain.from_iterable(zip_longest(*lanes))):
            if key not in seen:
                seen.add(key)
                yield key


class _Slot:
    """A slot's segments, newest first, led by one made of its backlog."""

    def __init__(
        self,
        index: SearchIndex,
        number: int,
        groups: list[str],
        wanted: list[str],
        is_trusted: bool,
    ) -> None:
        self.number, self.wanted, self.has_lost = number, wanted, False
        changed: dict[str, None] = {}
        cursor, self.segments = "", list[Segment]()
        if is_trusted:
            listed = backlog.pending(index, number, groups[0] if len(groups) == 1 else "")
            ours = (each for each in listed if each.position.startswith(tuple(groups)))
            changed = dict.fromkeys(map(backlog.subject_of, ours))
            cursor = self._open(index, index.manifest(number))
        records = chain(
            backlog.current(number, (key for key in changed if key < cursor or self.segments)),
            backlog.unscanned(index, number, cursor, groups),
        )
        entries = (self._trimmed(index.entry(*each)) for each in records)
        first = next(entries, None)
        if first:
            self.segments.insert(0, Segment.of(chain([first], entries)))
        self.is_behind = bool(first or changed or self.has_lost)

    def owners(self, column: str, text: str, prefix: str) -> Iterator[str]:
        """Yield, highest first, the keys with this prefix that have every term in a column."""
        # An owner's text is spread over its children's entries, so each term is looked up alone.
        clauses = [[term] for term in self.wanted] if column == "text" else [self.wanted]
        postings = [
            [
                _Postings(self.segments, segment, column, expression, prefix)
                for segment in self.segments
                if (expression := _expression(segment, column, clause, text))
            ]
            for clause in clauses
        ]
        below = keys.after(prefix)
        while True:
            tops = [max((each.seek(below) for each in clause), default="") for clause in postings]
            if not (lowest := min(tops)):
                return
            if lowest == max(tops):
                yield (below := lowest)
            else:
                below = keys.just_after(lowest)

    def _open(self, index: SearchIndex, manifest: Manifest) -> str:
        """Open a manifest's segments, and return the key from which they lack the records."""
        while True:
            try:
                self.segments = [segments.cache.open(name) for name, _ in manifest.segments[::-1]]
                return manifest.cursor
            except SegmentLost:
                before, manifest = manifest, index.manifest(self.number)
                # Otherwise it was merged into another meanwhile.
                if manifest.revision == before.revision:
                    self.has_lost = True
                    return ""

    def _trimmed(self, entry: Entry) -> Entry:
        """Spare the work of indexing words that cannot match."""
        if entry.text and not any(term in entry.text for term in self.wanted):
            return Entry(entry.key, entry.owner, text="")
        return entry


def _expression(segment: Segment, column: str, clause: list[str], text: str) -> str:
    expression = segment.expression(clause)
    return f'"{as_one_word(words(text))}"' if expression and column == "exact" else expression


class _Postings:
    """One segment's matches of an expression, by falling owner."""

    def __init__(
        self, layers: list[Segment], segment: Segment, column: str, expression: str, prefix: str
    ) -> None:
        self._layers, self._segment = layers, segment
        self._read = partial(segment.matches, column, expression)
        self._start, self._stop, self._size = 0, segment.first_below(prefix), FIRST_READ
        # FTS5 gathers every match of a prefix, however few are read.
        self._is_costly = "*" in expression
        self._owners: deque[str] = deque()

    def seek(self, below: str) -> str:
        """Return the highest owner below this key, or "". The bound may only fall."""
        while True:
            while self._owners:
                if self._owners[0] < below:
                    return self._owners[0]
                self._owners.popleft()
            if self._start >= self._stop:
                return ""
            start = max(self._start, self._segment.first_below(below))
            # Reads grow, unless another term is so rare that most of each is skipped.
            if self._start and (self._is_costly or start - self._start < self._size):
                self._size = min(self._size * 2, LARGEST_READ)
            found = self._read(start, self._stop, self._size) if start < self._stop else []
            self._start = found[-1][0] + 1 if len(found) == self._size else self._stop
            self._owners.extend(self._standing(found))

    def _standing(self, found: list[tuple[int, str, str]]) -> Iterator[str]:
        """Yield the owners, but for entries that are overridden or whose owner is deleted."""
        for layer in self._layers[: self._layers.index(self._segment)]:
            if found and (overridden := layer.covered(key for _, key, _ in found)):
                found = [each for each in found if each[1] not in overridden]
        parents = {owner for _, key, owner in found if key != owner}
        exists: dict[str, bool] = {}
        for layer in self._layers:
            if unknown := parents - exists.keys():
                exists |= layer.covered(unknown)
        return (owner for _, key, owner in found if key == owner or exists.get(owner))
