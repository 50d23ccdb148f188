"""Data as the first release stored it. Never change these fixtures: add new ones beside them."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Literal
from uuid import UUID

from storage_backends import Detail, Document, FileName, Index, open_file
from storage_backends.files.local import LocalFiles
from storage_backends.routes import ResolvedRoute
from storage_backends.sqlite import SQLitePlacement
from storage_backends.store import Store, activate
from tenants import Tenant, enter
from tests.support.commands import tenant_command

FORMATS = Path(__file__).with_name("formats")
ARCHIVE = FORMATS / "export-1.tar.gz"


class PinnedNote(Document):
    shelf: str
    number: int
    title: str
    colour: Literal["red", "blue"]
    seen: datetime
    due: date | None
    token: UUID
    picture: FileName | None
    text: Detail[str] = ""

    class Meta:
        group = "shelf"
        key = ["number"]
        indexes = [Index("-seen"), Index("title", "-number"), Index("due", "token", sparse=True)]


def check_content():
    notes = PinnedNote.objects.filter(shelf__in=["A", "é /𝄞"])
    assert [note.number for note in notes.order_by("-seen")] == [42, 7, -3]
    assert [note.number for note in notes.filter(title="ours").order_by("-number")] == [7, -3]
    assert [note.number for note in notes.filter(due=date(2027, 2, 1), token=UUID(int=1))] == [42]
    note = PinnedNote.objects.get(shelf="é /𝄞", number=42)
    assert (note.title, note.text) == ("O'Brien", 'two\n"lines"')
    assert note.seen == datetime(2027, 1, 3, 4, 5, 6, 7, tzinfo=UTC)
    with open_file(note.picture) as picture:
        assert picture.read() == b"picture\n"

    note.title = "ours"
    note.save()
    assert [note.number for note in notes.filter(title="ours").order_by("-number")] == [42, 7, -3]
    assert not notes.filter(title="O'Brien").exists()


def test_a_tenant_file_of_format_1_can_be_read_and_changed(tmp_path):
    with closing(sqlite3.connect(tmp_path / "tenant.sqlite3")) as database:
        database.executescript((FORMATS / "tenant-1.sql").read_text())
    files = LocalFiles(FORMATS / "files-1")
    placement = SQLitePlacement(
        "0123456789ab", files, path=tmp_path / "tenant.sqlite3", shared=False
    )
    route = ResolvedRoute(1, placement)
    with activate(Store("tenant", SimpleNamespace(read=lambda: route), route)):
        check_content()


def test_an_archive_of_format_1_can_be_restored(db):
    tenant_command("restore", ARCHIVE, "--as", "old", "--owner", "owner@example.com")
    with enter(Tenant.objects.get(slug="old")) as tenant:
        assert tenant.name == "Pinned"
        check_content()
