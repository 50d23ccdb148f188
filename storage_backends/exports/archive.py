"""The archive's container, a gzipped tar file. This is a stored format.

Both tar and gzip may be concatenated, so an archive can be written in segments by several workers.
"""

import gzip
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import IO, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from storage_backends.errors import InvalidArchive

FORMAT = 2
READABLE = (1, 2)
HEADER, SEAL = "freehold.json", "seal.json"
CHUNK = 1 << 18
# Of every member that is read whole, which is all but the files.
MEMBER_BYTES = 4_000_000


class Header(BaseModel):
    """The first member."""

    format: Literal["freehold-export"] = "freehold-export"
    version: int = FORMAT
    name: str = Field(max_length=100, pattern=r"^[^\x00]*$")
    exported: AwareDatetime


class Seal(BaseModel):
    """The last member: a running digest of all the others."""

    members: int = 0
    digest: str = ""

    def add(self, name: str, content_digest: str) -> None:
        self.members += 1
        self.digest = sha256(f"{self.digest} {name} {content_digest}".encode()).hexdigest()


class Writer:
    def __init__(self, stream: gzip.GzipFile, seal: Seal) -> None:
        self._stream = stream
        self._seal = seal

    def add(self, name: str, content: bytes) -> None:
        self.add_chunks(name, len(content), [content])

    def add_chunks(self, name: str, size: int, chunks: Iterable[bytes]) -> None:
        member, digest = tarfile.TarInfo(name), sha256()
        member.size = size
        self._stream.write(member.tobuf(tarfile.GNU_FORMAT))
        for chunk in chunks:
            digest.update(chunk)
            self._stream.write(chunk)
        self._stream.write(bytes(-size % tarfile.BLOCKSIZE))
        self._seal.add(name, digest.hexdigest())

    def finish(self) -> None:
        self.add(SEAL, self._seal.model_dump_json().encode())
        self._stream.write(bytes(2 * tarfile.BLOCKSIZE))


@contextmanager
def segment(output: IO[bytes], seal: Seal) -> Iterator[Writer]:
    """Write the members that follow those in `seal`, and bring it up to date."""
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=output, mtime=0) as stream:
        yield Writer(stream, seal)


class Reader:
    """Reads an archive once through, and raises InvalidArchive at the first thing amiss.

    tarfile's own reader keeps every member in memory and trusts the size of extended headers.
    """

    def __init__(self, archive: IO[bytes], limit: int) -> None:
        archive.seek(0)
        self._stream = gzip.GzipFile(fileobj=archive, mode="rb")
        self._limit = limit
        self._unpacked = 0
        self._seal = Seal()
        try:
            if (first := self._next_member()).name != HEADER:
                raise InvalidArchive
            content = self.whole(first)
            if (version := _Versioned.model_validate_json(content).version) in READABLE:
                self.header = Header.model_validate_json(content)
        except (InvalidArchive, ValidationError) as error:
            raise InvalidArchive("This is not a Freehold export, or its start is lost.") from error
        if version not in READABLE:
            raise InvalidArchive(
                f"This export has format {version}, and this release reads {FORMAT}. Upgrade."
            )

    def members(self) -> Iterator[tarfile.TarInfo]:
        """Yield the members between header and seal. Read each one's content before the next."""
        while (member := self._next_member()).name != SEAL:
            self._unpacked += tarfile.BLOCKSIZE + member.size
            if self._unpacked > self._limit:
                raise InvalidArchive(f"This export unpacks to more than {self._limit:,} bytes.")
            yield member
        expected = self._seal.model_dump_json().encode()
        sealed = self.whole(member) == expected
        # Reaching the end is what makes gzip check its last checksum.
        rest = self._read(2 * tarfile.RECORDSIZE)
        if not sealed or any(rest) or len(rest) == 2 * tarfile.RECORDSIZE:
            raise damaged("its content does not match its seal")

    def whole(self, member: tarfile.TarInfo) -> bytes:
        if member.size > MEMBER_BYTES:
            raise damaged(f"{member.name!r} is larger than {MEMBER_BYTES:,} bytes")
        return b"".join(self.chunks(member))

    def chunks(self, member: tarfile.TarInfo) -> Iterator[bytes]:
        digest = sha256()
        for start in range(0, member.size, CHUNK):
            chunk = self._exactly(min(CHUNK, member.size - start))
            digest.update(chunk)
            yield chunk
        self._exactly(-member.size % tarfile.BLOCKSIZE)
        self._seal.add(member.name, digest.hexdigest())

    def _next_member(self) -> tarfile.TarInfo:
        try:
            member = tarfile.TarInfo.frombuf(self._exactly(tarfile.BLOCKSIZE), "ascii", "replace")
        except tarfile.HeaderError as error:
            raise damaged("it ends before its seal") from error
        if member.type != tarfile.REGTYPE or member.size < 0:
            raise damaged(f"{member.name!r} is not a plain file")
        return member

    def _exactly(self, size: int) -> bytes:
        if len(content := self._read(size)) < size:
            raise damaged("it is cut short")
        return content

    def _read(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except EOFError as error:
            raise damaged("it is cut short") from error
        except (gzip.BadGzipFile, zlib.error) as error:
            raise damaged("it cannot be unpacked") from error


def damaged(how: str) -> InvalidArchive:
    return InvalidArchive(f"This export is damaged or has been altered: {how}.")


class _Versioned(BaseModel):
    version: int
