"""An export's working files. They lie among the tenant's files, under names that no record uses."""

import gzip
import secrets
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from django.core.files import File
from django.core.files.storage import Storage

from storage_backends.contract import Record
from storage_backends.exports.archive import CHUNK
from storage_backends.exports.lines import line_of


class ExportRow(NamedTuple):
    # Its slot and key, by which rows are ordered.
    position: str
    files: str
    # Empty for a record that was deleted.
    line: str


class Piece(NamedTuple):
    name: str
    # The position of its last row.
    last: str


def row_of(slot: int, key: str, record: Record | None) -> tuple[str, str]:
    """Return a row's position, and the rest of it as text."""
    return f"{slot:x}{key}", f"{' '.join(record.files)}\t{line_of(record)}" if record else "\t"


class Pieces:
    def __init__(self, files: Storage, export_id: str) -> None:
        self.files = files
        self._prefix = f"export-{export_id}-"

    def write(self, rows: Iterable[tuple[str, str]]) -> list[Piece]:
        """Store rows that are in order. Returns the one piece, or none if there were no rows."""
        position = ""
        with TemporaryFile() as scratch:
            with gzip.open(scratch, "wt", 1, encoding="utf-8", newline="\n") as stream:
                for position, rest in rows:
                    stream.write(f"{position}\t{rest}\n")
            return [Piece(self.save(scratch), position)] if position else []

    def read(self, pieces: Iterable[Piece], after: str) -> Iterator[ExportRow]:
        for piece in (piece for piece in pieces if piece.last > after):
            with (
                self.files.open(piece.name) as content,
                gzip.open(content, "rt", encoding="utf-8", newline="\n") as stream,
            ):
                rows = (ExportRow(*text.removesuffix("\n").split("\t")) for text in stream)
                yield from (row for row in rows if row.position > after)

    def save(self, content: IO[bytes]) -> str:
        # Never the same name twice, so that a worker presumed dead cannot overwrite another's.
        return self.files.save(self._prefix + secrets.token_hex(8), File(content))

    def chunks(self, names: Iterable[str]) -> Iterator[bytes]:
        for name in names:
            with self.files.open(name) as content:
                yield from content.chunks(CHUNK)

    def delete(self, *, keep: Iterable[str] = ()) -> None:
        for name in set(self.files.listdir("")[1]).difference(keep):
            if name.startswith(self._prefix):
                self.files.delete(name)
