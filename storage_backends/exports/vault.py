"""One tenant's backups: archives of records, and one copy of each file that any of them names.

This is a stored format. A backup exists once its manifest does, which is written last.
"""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from tempfile import TemporaryFile
from typing import IO, Literal
from uuid import UUID

from django.core.files.base import ContentFile, File
from django.core.files.storage import Storage
from pydantic import AwareDatetime, BaseModel

from storage_backends.concurrency import in_parallel
from storage_backends.exports.archive import CHUNK, damaged

MANIFEST, NAMES = ".json", ".files"


class Backup(BaseModel):
    """A backup's manifest. It has all that a restore needs, should the catalog be lost."""

    format: Literal[1] = 1
    id: str
    tenant: UUID
    slug: str
    taken: AwareDatetime
    records: int
    files: int
    # Those of the files that were missing or damaged in the workspace, and that it therefore lacks.
    lost: list[str] = []
    # Joined, they are an export's archive without its files.
    segments: list[str]
    tier: str
    region: str
    key_uri: str
    requires_second_factor: bool
    # Each member's role, by address.
    members: dict[str, int]


class Vault:
    def __init__(self, folder: Callable[[str], Storage]) -> None:
        self.manifests, self.segments = folder("manifests"), folder("segments")
        self.files = folder("files")

    def backups(self) -> list[Backup]:
        """Return every whole backup, newest first."""
        names = [name for name in _names(self.manifests) if name.endswith(MANIFEST)]
        found = in_parallel([partial(self._manifest, name) for name in names], when=True)
        return sorted(filter(None, found), key=lambda backup: backup.taken, reverse=True)

    def is_empty(self) -> bool:
        return not any(map(_names, (self.manifests, self.segments, self.files)))

    def add_segment(self, content: IO[bytes], files: Iterable[str]) -> str:
        """Store part of an archive, with the names of the files that its records use."""
        name = secrets.token_hex(8)
        self.segments.save(name + NAMES, ContentFile("\n".join(files).encode()))
        return self.segments.save(name, File(content))

    def add(self, backup: Backup) -> None:
        self.manifests.save(backup.id + MANIFEST, ContentFile(backup.model_dump_json().encode()))

    @contextmanager
    def archive(self, backup: Backup) -> Iterator[IO[bytes]]:
        """Yield a backup's segments, joined. Raises InvalidArchive if one is lost."""
        with TemporaryFile() as joined:
            for name in backup.segments:
                try:
                    with self.segments.open(name) as content:
                        joined.writelines(content.chunks(CHUNK))
                except FileNotFoundError as error:
                    raise damaged(f"it lacks the segment {name}") from error
            yield joined

    def prune(self, retention: timedelta, now: datetime) -> datetime | None:
        """Delete expired backups and whatever no backup uses. Returns when the next one expires.

        No backup may be under way, since what it has stored so far would go too.
        """
        kept, dates = [], []
        for backup, expires in with_expiry(self.backups(), retention):
            if expires and expires <= now:
                self.manifests.delete(backup.id + MANIFEST)
            else:
                kept += backup.segments
                dates.append(expires)
        unused = _names(self.files)
        for segment in kept:
            # Without its list, any file may be one that the segment needs.
            if not unused or not self.segments.exists(segment + NAMES):
                unused.clear()
                break
            with self.segments.open(segment + NAMES) as names:
                unused.difference_update(names.read().decode().split())
        for name in unused:
            self.files.delete(name)
        for name in _names(self.segments).difference(kept, (each + NAMES for each in kept)):
            self.segments.delete(name)
        return min(filter(None, dates), default=None)

    def move_to(self, other: "Vault", seconds: float) -> bool:
        """Copy everything, manifests last, and then delete it here. False means: call again."""
        deadline = time.monotonic() + seconds
        for ours, theirs in zip(self._folders(), other._folders(), strict=True):
            for name in _names(ours) - _names(theirs):
                with ours.open(name) as content:
                    theirs.save(name, content)
                if time.monotonic() > deadline:
                    return False
        return self.erase(seconds)

    def erase(self, seconds: float) -> bool:
        """Delete everything, manifests first, for about this long. False means: call again."""
        deadline = time.monotonic() + seconds
        for folder in reversed(self._folders()):
            for name in _names(folder):
                folder.delete(name)
                if time.monotonic() > deadline:
                    return False
        return True

    def _folders(self) -> list[Storage]:
        return [self.files, self.segments, self.manifests]

    def _manifest(self, name: str) -> Backup | None:
        # It may have expired since it was listed.
        with suppress(FileNotFoundError), self.manifests.open(name) as content:
            return Backup.model_validate_json(content.read())
        return None


def with_expiry(
    backups: list[Backup], retention: timedelta
) -> list[tuple[Backup, datetime | None]]:
    """Pair backups, newest first, with their expiry dates. The newest has none.

    Retention runs from when a backup was superseded, so that the first change to a long-idle
    tenant cannot cost it the only backup from before that change.
    """
    older = [(backup, newer.taken + retention) for newer, backup in pairwise(backups)]
    return [*((backup, None) for backup in backups[:1]), *older]


def _names(folder: Storage) -> set[str]:
    return set(folder.listdir("")[1])
