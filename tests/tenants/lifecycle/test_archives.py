"""Archives that must be refused before anything is written."""

import gzip
import io
import random
import tarfile
from contextlib import suppress

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError

from storage_backends.errors import InvalidArchive
from storage_backends.exports import archive as container
from storage_backends.exports.restore import checked
from tenants import Tenant
from tests.support.commands import tenant_command
from tests.tenants.lifecycle.test_formats import ARCHIVE

GOOD = ARCHIVE.read_bytes()
RECORDS = "records/0000000000.jsonl"


def check(archive, limit=10**9):
    with checked(io.BytesIO(archive), limit) as content:
        return content.records


def members():
    with tarfile.open(ARCHIVE) as archive:
        return {each.name: archive.extractfile(each).read() for each in archive}


def resealed(contents):
    """Write an archive as Freehold would, so that only its content is at fault."""
    output = io.BytesIO()
    with container.segment(output, container.Seal()) as writer:
        for name, content in contents.items():
            if name != container.SEAL:
                writer.add(name, content)
        writer.finish()
    return output.getvalue()


def repacked(contents):
    """Write an archive as tar would, leaving its seal as it was."""
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz") as archive:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return output.getvalue()


def edited(name, old, new):
    contents = members()
    assert old in contents[name]
    return contents | {name: contents[name].replace(old, new, 1)}


def test_the_same_content_packed_again_is_accepted():
    assert check(GOOD) == check(repacked(members())) == check(resealed(members())) > 0


def test_an_archive_cut_anywhere_is_refused():
    plain = gzip.decompress(GOOD)
    cut_at_members = [gzip.compress(plain[:size]) for size in range(0, len(plain) - 1024, 512)]
    for archive in [GOOD[:size] for size in range(len(GOOD))] + cut_at_members:
        with pytest.raises(InvalidArchive):
            check(archive)


def test_a_change_to_any_byte_is_refused_unless_it_unpacks_the_same():
    accepted = set()
    for at in range(len(GOOD)):
        altered = bytearray(GOOD)
        altered[at] ^= 0xFF
        with suppress(InvalidArchive):
            check(altered)
            accepted.add(gzip.decompress(altered))
    assert accepted <= {gzip.decompress(GOOD)}


def without_files():
    return {name: content for name, content in members().items() if "files/" not in name}


def with_record_twice():
    contents = members()
    return contents | {RECORDS: contents[RECORDS] * 2}


def with_other_file():
    return {name: b"other" if "files/" in name else each for name, each in members().items()}


def as_link():
    member = tarfile.TarInfo(RECORDS)
    member.type, member.linkname = tarfile.SYMTYPE, "elsewhere"
    return gzip.compress(gzip.decompress(GOOD)[:1024] + member.tobuf())


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: random.Random(0).randbytes(2000), "not a Freehold export"),
        (lambda: repacked({"notes.txt": b"hello"}), "not a Freehold export"),
        (lambda: GOOD + GOOD, "seal"),
        (lambda: GOOD + b"more", "cannot be unpacked"),
        (lambda: repacked(edited(RECORDS, b"ours", b"mine")), "seal"),
        (lambda: resealed(edited("freehold.json", b'"version":1', b'"version":3')), "format 3"),
        (lambda: resealed(members() | {"../outside": b""}), "does not belong"),
        (lambda: resealed(members() | {"files/../outside": b""}), "does not belong"),
        (as_link, "not a plain file"),
        (lambda: resealed(members() | {RECORDS: bytes(5_000_000)}), "larger than"),
        (lambda: resealed(members() | {RECORDS: b"[" * 100_000}), "not a record"),
        (lambda: resealed(without_files()), "lacks files/"),
        (lambda: resealed(with_other_file()), "does not match its name"),
        (lambda: resealed(with_record_twice()), "repeated"),
        (lambda: resealed(edited(RECORDS, b'"d!pinned_5fnote!', b'"c!state!')), "not a record"),
        (lambda: resealed(edited(RECORDS, b'"number":7', b'"number":8')), "another's key"),
        (lambda: resealed(edited(RECORDS, b'"_v":1', b'"_v":"1"')), "not a record"),
        (lambda: resealed(edited(RECORDS, b'"red"', b'"pink"')), "cannot be stored: colour"),
        (lambda: resealed(edited(RECORDS, b"ours", b"x" * 13_000)), "the limit is"),
    ],
)
def test_a_faulty_archive_is_refused_with_its_cause(make, reason):
    with pytest.raises(InvalidArchive, match=reason):
        check(make())


@pytest.mark.parametrize(
    ("archive", "limit", "reason"),
    [(GOOD[:-4], 10**9, "cut short"), (GOOD, 1000, "1,000 bytes")],
    ids=["truncated", "oversized"],
)
def test_a_refused_archive_leaves_no_trace(db, configure, tmp_path, archive, limit, reason):
    configure(RESTORE_LIMIT=limit)
    (path := tmp_path / "archive").write_bytes(archive)
    with pytest.raises(CommandError, match=reason):
        tenant_command("restore", path, "--as", "copy", "--owner", "new@example.com")
    assert (Tenant.objects.count(), User.objects.count()) == (0, 0)
    assert list(tmp_path.iterdir()) == [path]
