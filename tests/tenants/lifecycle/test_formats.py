"""Data as each format stored it. Never change these fixtures: add new ones beside them."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Literal
from uuid import UUID

import pytest
from django.db.models import PROTECT, Sum

from storage_backends import (
    AutoNumber,
    Detail,
    Document,
    Duplicate,
    FileName,
    Index,
    ProtectedError,
    Ref,
    Total,
    open_file,
)
from storage_backends.files.local import LocalFiles
from storage_backends.routes import ResolvedRoute
from storage_backends.sqlite import SQLitePlacement
from storage_backends.store import Store, activate
from tenants import Role, Tenant, enter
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


class PinnedPart(Document):
    id: AutoNumber
    code: str
    weight: int
    tags: list[str]
    within: Ref["PinnedPart", PROTECT] | None = None

    class Meta:
        unique_together = ["code"]
        indexes = [Index("tags")]
        totals = [Total(sum=["weight"]), Total(by=["tags"])]


def check_parts():
    parts = PinnedPart.objects
    assert parts.aggregate(Sum("weight")) == {"weight__sum": 12}
    assert [part.id for part in parts.filter(tags__contains="t0")] == [1, 2]
    with pytest.raises(Duplicate):
        parts.create(code="a", weight=0, tags=[])
    with pytest.raises(ProtectedError):
        parts.get(code="a").delete()
    parts.get(code="b").delete()
    assert parts.filter(tags__contains="t0").count() == 1
    assert parts.create(code="b", weight=0, tags=[]).id == 4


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


@pytest.mark.parametrize(("format", "check"), [(1, check_content), (2, check_parts)])
def test_a_tenant_file_of_each_format_can_be_read_and_changed(tmp_path, format, check):
    with closing(sqlite3.connect(tmp_path / "tenant.sqlite3")) as database:
        database.executescript((FORMATS / f"tenant-{format}.sql").read_text())
    files = LocalFiles(FORMATS / "files-1")
    placement = SQLitePlacement(
        "0123456789ab", files, path=tmp_path / "tenant.sqlite3", shared=False
    )
    route = ResolvedRoute(1, placement)
    with activate(Store("tenant", SimpleNamespace(read=lambda: route), route)):
        check()


@pytest.mark.parametrize(("format", "check"), [(1, check_content), (2, check_parts)])
def test_an_archive_of_each_format_can_be_restored(db, format, check):
    archive = FORMATS / f"export-{format}.tar.gz"
    tenant_command("restore", archive, "--as", "old", "--owner", "owner@example.com")
    with enter(Tenant.objects.get(slug="old")) as tenant:
        assert tenant.name == "Pinned"
        check()


def test_a_backup_of_format_1_can_be_restored_without_its_catalog(db, configure, tmp_path):
    configure(BACKUP_DIRECTORY=shutil.copytree(FORMATS / "backups-1", tmp_path / "pinned"))
    [vault] = (FORMATS / "backups-1").iterdir()
    tenant_command("restore-backup", vault.name, "--as", "old", "--members")
    with enter(Tenant.objects.get(slug="old")) as tenant:
        assert (tenant.name, tenant.requires_second_factor) == ("Pinned (restored)", True)
        assert dict(tenant.memberships.values_list("email", "role")) == {
            "owner@example.com": Role.OWNER,
            "viewer@example.com": Role.VIEWER,
        }
        check_content()
        check_parts()
