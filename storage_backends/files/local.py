"""Tenant files in a directory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from storage_backends import disk
from storage_backends.errors import PlacementGone


class LocalFiles(FileSystemStorage):
    """Writes each file whole or not at all, as Blob Storage does, and never makes its directory."""

    def __init__(self, directory: Path) -> None:
        super().__init__(location=directory, allow_overwrite=True)

    def _save(self, name: str, content: "File[Any]") -> str:
        if not Path(self.location).is_dir():
            raise PlacementGone(f"The directory {self.location} does not exist.")
        disk.require_room(Path(self.location), content.size, disk.FOR_FILES)
        with written_whole(Path(self.path(name))) as output:
            output.writelines(content.chunks())
        return name

    def listdir(self, path: str) -> tuple[list[str], list[str]]:
        return super().listdir(path) if self.exists(path) else ([], [])


@contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    """Yield a private file that takes this path, durably, only if the block succeeds."""
    with NamedTemporaryFile(
        dir=path.parent, prefix=path.name, suffix=".part", delete=False
    ) as part:
        try:
            yield part
            part.flush()
            os.fsync(part.fileno())
            Path(part.name).replace(path)
        finally:
            Path(part.name).unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)
