"""Tell which rows of a file a project already has.

A row that becomes an issue leaves fingerprints: of its cells, which hold under any mapping, and of
its key or else its text, which hold in a later export. Stored ones depend on every digest here.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property
from hashlib import sha256
from itertools import islice
from typing import TypeVar

from saas.tracker.documents import Issue
from saas.tracker.history import mark
from saas.tracker.imports.documents import Import, ImportedRow
from saas.tracker.imports.reading import IssueRow, Sheet

T = TypeVar("T")

READ_TOGETHER = 100
# The source of an export's rows. Any other source is a digest of the column names.
FREEHOLD = "freehold"


@dataclass(slots=True)
class Identity:
    """What one row can be known by, and then what it is known as."""

    # Its key, if that can be trusted.
    key: str
    day: date | None
    title: str
    source: str
    # Whether it has a key from a tracker other than Freehold.
    foreign: bool
    # The marks of its values, which tell it from another source's row with the same title.
    marks: dict[str, str]
    # Set when the row looks exported from this very project: the issue's number and creation.
    exported: tuple[int, datetime] | None
    # The digests to look for, each with its kind. The surest come first.
    sought: list[tuple[str, str]]
    # The digests to leave. Of each list, the first that is free.
    left: list[list[str]]
    number: int | None = None
    fingerprints: list[str] = field(default_factory=list)

    def accepts(self, kind: str, proof: ImportedRow) -> bool:
        if kind == "cells":
            return True
        if kind != "key" and self.key and proof.key not in ("", self.key):
            return False
        if kind == "title" and self.source != proof.source and self._contradicts(proof):
            return False
        if kind == "key" and not self.key and proof.title != self.title:
            return False
        return _same_day(self.day, proof.day)

    def _contradicts(self, proof: ImportedRow) -> bool:
        """Whether anything tells this row from another source's, which has the same title."""
        if self.foreign and self.key != proof.key:
            return True
        # An export has dates and edits that the file it came from lacks. Old proofs have no source.
        if FREEHOLD in (self.source, proof.source) or not proof.source:
            return False
        shared = self.marks.keys() & proof.marks.keys()
        return self.day != proof.day or any(self.marks[n] != proof.marks[n] for n in shared)


def source_of(sheet: Sheet) -> str:
    return FREEHOLD if sheet.tool.verbatim else mark(sheet.headings)


def telling_marks(marks: dict[str, str], body: str) -> dict[str, str]:
    """Return the marks to keep of a row. With a description, it is never known by title alone."""
    return {} if body else {name: each for name, each in marks.items() if name != "title"}


def identify(project: str, row: IssueRow, source: str, marks: dict[str, str]) -> Identity:
    day, alias = row.created.date() if row.created else None, row.original_key or row.key
    keys = [[_digest("key", key), _digest("key", key, day)] for key in (row.key, row.original_key)]
    cells = _digest("cells", *row.cells)
    # A date that has been mended since was missing then.
    dates = [(day, row.due), (None, row.due), (day, None), (None, None)]
    texts = [_text("", row.title, row.written_body, *each) for each in dates]
    released = texts
    if row.key:
        released = [_text(row.key, row.title, row.written_body, *each) for each in dates]

    sought = [
        ("key", digest if key else "")
        for key, pair in zip((row.key, row.original_key), keys, strict=True)
        for digest in reversed(pair)
    ]
    sought.insert(len(sought) if row.key_trusted else 0, ("cells", cells))
    sought += [("text", digest) for pair in zip(released, texts, strict=True) for digest in pair]
    # An export holds the description as it was converted.
    sought.append(("text", _text("", row.title, row.body, day, row.due)))
    bare = _text("", row.title, "", None, None)
    sought = [("title" if digest == bare else kind, digest) for kind, digest in sought]

    left = [keys[0] if row.key_trusted else [texts[0]]]
    if row.original_key:
        left.append(keys[1])
    if source == FREEHOLD:
        # The file that the issue first came from may have had no key and no creation date.
        left += [[text] for text in dict.fromkeys(texts[:2]) if [text] not in left]
    else:
        left.append([cells])
    own = re.fullmatch(rf"{project}-(\d{{1,9}})", row.key)
    foreign = row.key_trusted
    if source == FREEHOLD:
        # An original key may be a row counter, or one that this project gave.
        foreign = not re.fullmatch(rf"({project}-)?\d*", row.original_key)
    return Identity(
        key=alias if row.key_trusted else "",
        day=day,
        title=mark(row.title),
        source=source,
        foreign=foreign,
        marks=telling_marks(marks, row.written_body),
        exported=(int(own[1]), row.created) if own and row.created else None,
        sought=sought,
        left=left,
    )


class Matcher:
    def __init__(self, project: str) -> None:
        self.project = project
        self.proofs = ImportedRow.objects.filter(project=project)
        self.taken: set[int] = set()

    def match(self, rows: Sequence[Identity]) -> None:
        """Give each row its issue's number, or else the fingerprints that it is to leave."""
        self._match_exported(rows)
        stored = self._read_proofs(rows) if self.proofs.exists() else {}
        if stored:
            self._match_proofs(rows, stored)
            self._match_aliases(rows)
        # Rows that look alike are separate issues, so the second is told from the first.
        seen: Counter[str] = Counter()
        for row in rows:
            for digests in row.left:
                seen.update(digests)
                names = (f"{digest}-{seen[digest]}" for digest in digests)
                row.fingerprints += islice((name for name in names if not stored.get(name)), 1)

    def number_of(self, key: str) -> int | None:
        """Return the issue that an earlier file had under this key."""
        if proof := self.proofs.find(fingerprint=f"{_digest('key', key)}-1"):
            return proof.number
        return self._aliases[key][0] if key in self._aliases else None

    def _take(self, row: Identity, number: int) -> None:
        if row.number is None and number not in self.taken:
            row.number = number
            self.taken.add(number)

    def _match_exported(self, rows: Sequence[Identity]) -> None:
        exported = {row.exported: row for row in rows if row.exported}
        for numbers in batches(number for number, _ in exported):
            for issue in Issue.objects.filter(project=self.project, number__in=numbers):
                if row := exported.get((issue.number, issue.created)):
                    self._take(row, issue.number)
        for row in exported.values():
            row.exported = row.exported if row.number else None

    def _read_proofs(self, rows: Sequence[Identity]) -> dict[str, ImportedRow | None]:
        counts = Counter(each for row in rows for each in {digest for _, digest in row.sought})
        del counts[""]
        names = (f"{digest}-{n + 1}" for digest, count in counts.items() for n in range(count))
        stored: dict[str, ImportedRow | None] = dict.fromkeys(names)
        found: Iterable[ImportedRow] = self.proofs
        if self.proofs[: len(stored) + 1].count() > len(stored):
            queries = (self.proofs.filter(fingerprint__in=some) for some in batches(stored))
            found = [proof for query in queries for proof in query]
        return stored | {proof.fingerprint: proof for proof in found}

    def _match_proofs(
        self, rows: Sequence[Identity], stored: dict[str, ImportedRow | None]
    ) -> None:
        alike: dict[str, deque[ImportedRow]] = defaultdict(deque)
        for name, proof in stored.items():
            if proof:
                alike[name.partition("-")[0]].append(proof)
        # Every row tries its surest digest before any tries a weaker one.
        for tier in zip(*(row.sought for row in rows), strict=True):
            for row, (kind, digest) in zip(rows, tier, strict=True):
                if row.number is None and (proofs := alike.get(digest)):
                    while proofs and proofs[0].number in self.taken:
                        proofs.popleft()
                    free = (each for each in proofs if each.number not in self.taken)
                    if proof := next((each for each in free if row.accepts(kind, each)), None):
                        self._take(row, proof.number)

    def _match_aliases(self, rows: Sequence[Identity]) -> None:
        for row in rows:
            # With no date to compare, a bare number may be another file's row counter.
            if row.key in self._aliases and (row.day or not row.key.isdigit()):
                number, day = self._aliases[row.key]
                if _same_day(row.day, day):
                    self._take(row, number)

    @cached_property
    def _aliases(self) -> dict[str, tuple[int, date]]:
        """Release 0.1.0 left no fingerprints of keys, so after it the issues have to be read."""
        runs = Import.objects.filter(project=self.project)
        if not any(run.imported and not run.undoable for run in runs):
            return {}
        issues = [
            (issue.alias, (issue.number, issue.created.astimezone(UTC).date()))
            for issue in Issue.objects.filter(project=self.project)
            if issue.alias
        ]
        counts = Counter(alias for alias, _ in issues)
        return {alias: issue for alias, issue in issues if counts[alias] == 1}


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while some := list(islice(remaining, READ_TOGETHER)):
        yield some


def _same_day(one: date | None, other: date | None) -> bool:
    # Two people's exports can be in different time zones.
    return not (one and other) or abs((one - other).days) <= 1


def _text(key: str, title: str, body: str, day: date | None, due: date | None) -> str:
    """With a key, this is the one fingerprint that release 0.1.0 left."""
    return _digest(key, title, day, *(() if key and day else (body, due)))


def _digest(*parts: object) -> str:
    return sha256("\0".join([str(part or "") for part in parts]).encode()).hexdigest()[:32]
