"""Export a tenant in short steps: scan its slots, settle what changed meanwhile, pack the result.

Between steps everything is in a checkpoint and in stored pieces, so any worker can take the next
step, or the same one again.
"""

import heapq
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from operator import attrgetter
from os import SEEK_END
from typing import IO, Literal

from django.core.files import File
from django.core.files.storage import Storage
from pydantic import BaseModel

from storage_backends import keys
from storage_backends.calls import in_background
from storage_backends.contract import read_page
from storage_backends.exports import archive, snapshot
from storage_backends.exports.pieces import ExportRow, Piece, Pieces, row_of
from storage_backends.files.names import digest_of, matches, prefix_of
from storage_backends.rebuildable import is_rebuildable
from storage_backends.routes import Routes
from storage_backends.slots import SLOTS, Slot
from storage_backends.spool import Spool

# A step can end only between members, so one stops growing at either of these.
MEMBER_CHARACTERS, MEMBER_FILES = 500_000, 10


class ExportState(BaseModel):
    format: Literal[1] = 1
    header: archive.Header
    # What snapshot.begin() returned.
    since: int
    stage: Literal["scan", "settle", "pack", "done"] = "scan"
    slot: int = 0
    cursor: str = ""
    scanned: list[Piece] = []
    changed: list[Piece] = []
    seal: archive.Seal = archive.Seal()
    records: int = 0
    files: int = 0

    @property
    def is_collecting(self) -> bool:
        return self.stage in ("scan", "settle")


def collect(routes: Routes, pieces: Pieces, state: ExportState, seconds: float) -> None:
    """Take `state` through scanning and settling. From "pack" on, writers need not journal."""
    deadline = time.monotonic() + seconds
    if state.stage == "scan":
        with in_background():
            state.scanned += pieces.write(_scan(routes, state, deadline))
    else:
        state.changed += pieces.write(_settle(routes, state, deadline))
    if state.slot == len(SLOTS):
        state.slot, state.stage = 0, "settle" if state.stage == "scan" else "pack"


def pack(
    pieces: Pieces,
    state: ExportState,
    output: IO[bytes],
    seconds: float,
    *,
    keep_apart: Callable[[str], None] | None = None,
) -> None:
    """Write the archive's next segment. Raises ExportFailed if the tenant has lost a file.

    With `keep_apart`, files are left out of the archive, and it is given their names.
    """
    deadline = time.monotonic() + seconds
    with archive.segment(output, state.seal) as writer:
        add_file = keep_apart or partial(_add_file, writer, pieces.files)
        if not state.seal.members:
            writer.add(archive.HEADER, state.header.model_dump_json().encode())
        for rows in _members(_settled_rows(pieces, state)):
            name = f"records/{state.records:010}.jsonl"
            writer.add(name, "".join(f"{row.line}\n" for row in rows).encode())
            for file in sorted({file for row in rows for file in row.files.split()}):
                add_file(file)
                state.files += 1
            state.records += len(rows)
            state.cursor = rows[-1].position
            if time.monotonic() > deadline:
                return
        writer.finish()
    state.stage = "done"


def copy_intact(name: str, source: Storage, target: Storage) -> None:
    """Copy a file. Raises ExportFailed if it is lost or damaged."""
    with _intact(source, name) as content:
        target.save(name, content)


def _scan(routes: Routes, state: ExportState, deadline: float) -> Iterator[tuple[str, str]]:
    route = snapshot.journaled_route(routes)
    while state.slot < len(SLOTS):
        slot = Slot(route.source, state.slot)
        if not state.cursor:
            # Nothing is read until each of the slot's writers journals.
            slot.advance(route.term)
        start = state.cursor or snapshot.DOCUMENTS
        page, cursor = read_page(slot.partition.key_range, start, keys.CONTENT_END, snapshot.PAGE)
        route.source.pacer.rest()
        yield from (row_of(state.slot, record.key, record) for record in page)
        state.slot, state.cursor = (state.slot, cursor) if cursor else (state.slot + 1, "")
        if time.monotonic() > deadline:
            return


def _settle(routes: Routes, state: ExportState, deadline: float) -> Spool:
    spool = Spool()
    while state.slot < len(SLOTS):
        changes = snapshot.changes(routes, state.slot, state.since)
        spool.put(row_of(state.slot, key, record) for key, record in changes)
        state.slot += 1
        if time.monotonic() > deadline:
            break
    return spool


def _settled_rows(pieces: Pieces, state: ExportState) -> Iterator[ExportRow]:
    position = attrgetter("position")
    # The merge is stable, so a changed row comes before the scanned one that it replaces.
    both = (pieces.read(each, state.cursor) for each in (state.changed, state.scanned))
    for _, versions in groupby(heapq.merge(*both, key=position), position):
        if (row := next(versions)).line and not is_rebuildable(row.position[1:]):
            yield row


def _members(rows: Iterator[ExportRow]) -> Iterator[list[ExportRow]]:
    member: list[ExportRow] = []
    characters = files = 0
    for row in rows:
        member.append(row)
        characters += len(row.line)
        files += bool(row.files)
        if characters >= MEMBER_CHARACTERS or files >= MEMBER_FILES:
            yield member
            member, characters, files = [], 0, 0
    if member:
        yield member


def _add_file(writer: archive.Writer, files: Storage, name: str) -> None:
    with _intact(files, name) as content:
        size = content.seek(0, SEEK_END)
        writer.add_chunks(f"files/{name}", size, content.chunks(archive.CHUNK))


@contextmanager
def _intact(files: Storage, name: str) -> Iterator["File[bytes]"]:
    # These messages reach the catalog, so they leave out the digest of the file's content.
    shown = f"{prefix_of(name)}-*"
    try:
        content = files.open(name)
    except FileNotFoundError as error:
        raise snapshot.ExportFailed(f"The file {shown} is missing from storage.") from error
    with content:
        # A restore would refuse it, perhaps long after the original has gone.
        if not matches(name, digest_of(content)):
            raise snapshot.ExportFailed(f"The file {shown} is damaged in storage.")
        yield content
