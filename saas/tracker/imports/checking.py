"""An import's first step: read the whole file, before any issue is written.

The result is kept as numbered parts, so that each later step opens only the rows it needs.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

from django.core.files.base import ContentFile, File

from saas.tracker.imports.csv_text import BOM, csv_line
from saas.tracker.imports.documents import Import, ImportSource, ImportState
from saas.tracker.imports.people import People
from saas.tracker.imports.planned import PlannedIssue, earlier_proofs, plan_issues
from saas.tracker.imports.reading import IssueRow, Problem, Sheet, read_rows, survey
from saas.tracker.imports.reading.problems import quoted
from saas.tracker.projects import ISSUES
from storage_backends import atomic, open_file, save_file
from tenants import QuotaExceeded

PART_BYTES = 4 * 2**20
PROBLEMS_LISTED = 500


def check_file(run: Import, source: ImportSource) -> None:
    """Raises QuotaExceeded, or Conflict if the import was stopped or checked meanwhile."""
    assert source.upload
    with open_file(source.upload) as upload, TemporaryFile() as report:
        sheet = Sheet(upload, source.mapping)
        found = survey(sheet)
        source.notices = [*found.notices, *_columns_left_out(sheet)]
        rows = _without_problems(read_rows(sheet, found), run, source, report)
        planned = plan_issues(run.project, rows, People(source.mapping.people))
        parts = list(_save_parts(planned))
        if source.problem_count:
            source.report = save_file(File(report))
    source.upload = None
    source.parts, source.starts = [name for name, _ in parts], [start for _, start in parts]
    _check_room(run, source)
    run.state = ImportState.IMPORTING
    with atomic():
        run.save()
        source.save()


def read_part(name: str, skip: int = 0) -> Iterator[PlannedIssue]:
    with open_file(name) as part:
        lines = part.read().splitlines()
    return map(PlannedIssue.model_validate_json, lines[skip:])


def _columns_left_out(sheet: Sheet) -> list[str]:
    names = [quoted(sheet.name_of(i)) for i in sheet.columns[""] if sheet.layout.examples(i)]
    names = list(dict.fromkeys(names))
    listed = ", ".join(names[:30]) + (f" and {len(names) - 30} more" if names[30:] else "")
    return [f"These columns are not imported: {listed}."] if names else []


def _without_problems(
    items: Iterable[IssueRow | Problem], run: Import, source: ImportSource, report: IO[bytes]
) -> Iterator[IssueRow]:
    report.write(BOM + csv_line(["Row", "Imported", "Problem"]))
    for item in items:
        if isinstance(item, IssueRow):
            yield item
            continue
        run.skipped += item.skipped
        source.problem_count += 1
        if len(source.problems) < PROBLEMS_LISTED:
            source.problems.append(item)
        report.write(csv_line([str(item.row), "no" if item.skipped else "yes", item.message]))


def _save_parts(planned: Iterable[PlannedIssue]) -> Iterator[tuple[str, int]]:
    part, start = bytearray(), 0
    for count, each in enumerate(planned, 1):
        part += each.model_dump_json().encode() + b"\n"
        if len(part) >= PART_BYTES:
            yield save_file(ContentFile(part)), start
            part, start = bytearray(), count
    if part:
        yield save_file(ContentFile(part)), start


def _check_room(run: Import, source: ImportSource) -> None:
    """Rows that were imported before need no room, but are looked up only if that matters."""
    used = ISSUES.count()
    try:
        ISSUES.check(run.importable, used=used)
    except QuotaExceeded:
        new = 0
        for planned in map(read_part, source.parts):
            while some := list(islice(planned, 100)):
                new += earlier_proofs(run.project, some).count(None)
        if new:
            ISSUES.check(new, used=used)
