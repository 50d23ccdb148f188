"""Keep a reserve on the embedded engine's disk. Even a read needs room, for SQLite's log.

As the disk fills, files are refused first, then large commits, then all that add anything.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from storage_backends.errors import Unavailable

# The reserve is a tenth of the disk, up to this many bytes.
LARGEST_RESERVE = 512 * 2**20
# The part of the reserve that must be left after each kind of write.
FOR_FILES, FOR_LARGE_COMMITS, FOR_SMALL_COMMITS, FOR_READS = 1, 1 / 2, 1 / 4, 1 / 16


class DiskFull(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "The server's disk is nearly full, so nothing can be added. Its operator has to free "
            "some space or enlarge it."
        )


def require_room(path: Path | str, size: int, part: float) -> None:
    if not has_room(path, size, part):
        raise DiskFull


def has_room(path: Path | str, size: int, part: float) -> bool:
    """Say whether so many more bytes on a path's disk would leave this part of the reserve."""
    with suppress(FileNotFoundError):
        total, _, free = shutil.disk_usage(path)
        return free - size >= part * min(total / 10, LARGEST_RESERVE)
    return True
