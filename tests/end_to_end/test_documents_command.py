"""`manage.py documents` and `check`, in the tutorial's project."""

import json
import subprocess
from pathlib import Path

from tests.end_to_end.reader import SET_UP

DOCUMENTS, SNAPSHOT = Path("shelf/documents.py"), Path("shelf/documents.json")
FIRST_USE = """
import tenants
from tenants.models import Tenant
from shelf.documents import Book
with tenants.enter(Tenant.objects.get()):
    Book.objects.first()
"""


def edit(old, new):
    assert old in DOCUMENTS.read_text()
    DOCUMENTS.write_text(DOCUMENTS.read_text().replace(old, new))


def refusal(project, *arguments):
    command = ["python", "manage.py", *arguments]
    done = subprocess.run(command, env=project.env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_a_snapshot_records_safe_changes_and_refuses_the_rest(project):
    assert "not recorded" in refusal(project, "documents", "--check")
    assert not SNAPSHOT.exists()
    project.run("python manage.py documents", "python manage.py documents --check")
    recorded = SNAPSHOT.read_text()
    assert '"title": {"type": "str"},\n' in recorded

    edit("title: str", "name: str = ''")
    for command in ("check", "documents"):
        assert 'StoredAs("title")' in refusal(project, command)
    assert SNAPSHOT.read_text() == recorded
    project.run("python manage.py documents --accept book.title", "python manage.py check")

    edit("class Book(", "class Novel(")
    project.append(DOCUMENTS, "Book = Novel\n")
    assert 'Meta.name = "book"' in refusal(project, "documents", "--check")
    project.run("python manage.py documents --accept book", "python manage.py documents --check")
    assert json.loads(SNAPSHOT.read_text())["book"]["removed"]


def test_with_no_snapshot_a_class_is_guarded_from_its_first_use(project):
    project.run(*SET_UP, f"python manage.py shell -c '{FIRST_USE}'")
    edit('key = ["id"]', 'key = ["id"]\n        group = "title"')
    for command in ("check", "documents"):
        assert "Meta.group changed" in refusal(project, command)


def test_check_reports_mistaken_declarations(project):
    edit("added: datetime", "added: bytes")
    project.append(DOCUMENTS, "class Novel(Book):\n    pass\n")
    report = refusal(project, "check")
    assert "'added' is a bytes" in report
    assert "Novel has no Meta" in report
