"""Check an archive from end to end, and only then write it to an empty placement."""

import pickle
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from itertools import groupby, islice
from operator import itemgetter
from tarfile import TarInfo
from tempfile import TemporaryFile
from typing import IO

from django.core.files import File
from django.core.files.storage import Storage

from storage_backends import limits
from storage_backends.calls import in_background
from storage_backends.concurrency import in_parallel
from storage_backends.contract import Partition, Record, Write
from storage_backends.documents.document import registry
from storage_backends.documents.schema import group_in
from storage_backends.errors import ConditionFailed, Unavailable
from storage_backends.exports.archive import Reader, damaged
from storage_backends.exports.export import copy_intact
from storage_backends.exports.lines import head_from, record_from
from storage_backends.exports.rebuild import Rebuild
from storage_backends.exports.snapshot import ExportFailed
from storage_backends.files.names import matches
from storage_backends.retry import UNANSWERED, with_retries
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import check_fence, slot_of

COMMITS_AT_ONCE = 4


@contextmanager
def checked(
    archive: IO[bytes], limit: int, *, files: Storage | None = None, lost: Collection[str] = ()
) -> Iterator["Checked"]:
    """Raises InvalidArchive, also if it unpacks to more than `limit` bytes.

    `files` holds the files of a backup's archive. Each is checked as it is written. It may lack
    those that the workspace had already `lost`.
    """
    # Nameless, so that a restore that is killed leaves no content behind.
    with TemporaryFile() as scratch:
        yield Checked(Reader(archive, limit), scratch, files, set(lost))


class Checked:
    """A private copy of a checked archive's content, so that what is stored cannot differ."""

    def __init__(
        self, reader: Reader, scratch: IO[bytes], files: Storage | None, lost: set[str]
    ) -> None:
        self.header = reader.header
        self.records = self.files = 0
        self._reader = reader
        self._scratch, self._apart, self._lost = scratch, files, lost
        self._schemas = {name: cls.__schema__ for name, cls in registry.items()}
        self._last, self._lines = (0, ""), 0
        self._rows: list[tuple[object, ...]] = []
        self.rebuild = Rebuild()
        # The files that the latest records name, which must come next.
        awaited: set[str] = set()
        for member in reader.members():
            if member.name in awaited:
                awaited.remove(member.name)
                self._keep_file(member)
            elif member.name == f"records/{self._lines:010}.jsonl" and not awaited:
                awaited = self._keep_records(member)
            else:
                raise damaged(f"{member.name!r} does not belong where it is")
        if awaited:
            raise damaged(f"it lacks {min(awaited)}")
        self._add(*self.rebuild.heads(self._last[0]))
        self._keep(self._rows)
        self._keep(None)

    def write_to(self, route: ResolvedRoute) -> None:
        """Fill a placement that nobody else is using. Raises Unavailable."""
        self._scratch.seek(0)
        with in_background():
            for slot, rows in groupby(self._kept_records(route), itemgetter(0)):
                partition = route.source.partition(slot)
                writes = (Write(None, record) for _, record in rows)
                batches = limits.batches(writes, partition.share)
                while some := list(islice(batches, COMMITS_AT_ONCE)):
                    inserts = [partial(_insert, route, partition, batch) for batch in some]
                    in_parallel(inserts, when=route.source.remote)
        for name, schema in self._schemas.items():
            route.indexes.keep_only(name, schema.marks - self.rebuild.unfinished)

    def _keep_records(self, member: TarInfo) -> set[str]:
        files: set[str] = set()
        for line in self._reader.whole(member).splitlines():
            if head := head_from(line):
                self._move_on(head[0])
                self.rebuild.add_head(*head)
            else:
                record = record_from(line, self._schemas, self.rebuild)
                self._move_on(record.key)
                self._add(record, *self.rebuild.pointers())
                files.update(record.files)
                self.records += 1
            self._lines += 1
        self._keep(self._rows)
        self._rows = []
        if self._apart is None:
            return {f"files/{name}" for name in files}
        for name in files:
            self._keep(name)
        self.files += len(files)
        return set()

    def _move_on(self, key: str) -> None:
        position = (slot_of(group_in(key)), key)
        if position <= self._last:
            raise damaged(f"the record {key} is repeated or out of order")
        if position[0] != self._last[0]:
            self._add(*self.rebuild.heads(self._last[0]))
        self._last = position

    def _add(self, *records: Record) -> None:
        self._rows += [
            (self._last[0], r.key, r.value, r.detail, r.indexes, r.files) for r in records
        ]

    def _keep_file(self, member: TarInfo) -> None:
        name, digest = member.name.removeprefix("files/"), sha256()
        self._keep(name)
        for chunk in self._reader.chunks(member):
            digest.update(chunk)
            self._keep(chunk)
        self._keep(b"")
        if not matches(name, digest.hexdigest()):
            raise damaged(f"{member.name} does not match its name")
        self.files += 1

    def _keep(self, item: object) -> None:
        pickle.dump(item, self._scratch)

    def _kept_records(self, route: ResolvedRoute) -> Iterator[tuple[int, Record]]:
        """Yield each record with its slot, and store each file on the way."""
        next_item = partial(pickle.load, self._scratch)
        while (item := next_item()) is not None:
            if isinstance(item, list):
                yield from ((slot, Record(*fields)) for slot, *fields in item)
            elif self._apart is not None:
                try:
                    copy_intact(item, self._apart, route.source.files)
                except ExportFailed as error:
                    if item not in self._lost:
                        raise damaged(f"its file {item} is lost or altered") from error
            else:
                with TemporaryFile() as content:
                    content.writelines(iter(next_item, b""))
                    content.flush()
                    route.source.files.save(item, File(content))


def _insert(route: ResolvedRoute, partition: Partition, batch: list[Write]) -> None:
    try:
        with_retries(partial(partition.commit, [check_fence(route.term), *batch]), UNANSWERED)
        route.source.pacer.rest()
    except ConditionFailed as error:
        # Nobody else writes here, so any other failure is an earlier attempt's records.
        if error.position == 0:
            raise Unavailable("The storage being restored to has been closed.") from error
