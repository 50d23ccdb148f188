"""An import's first step: read the whole file, before any issue is written.

The result is kept as numbered parts, so that each later step opens only the rows it needs.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO

from django.core.files.base import ContentFile, File
from pydantic_core import to_json

from saas.tracker.imports.csv_text import BOM, PROBLEM_HEADINGS, csv_line, problem_line
from saas.tracker.imports.documents import Import, ImportSource, ImportState, LateProblem
from saas.tracker.imports.planned import PlannedIssue, plan_issues
from saas.tracker.imports.reading import Problem, Sheet, read_rows, survey
from saas.tracker.imports.reading.mapping import FIELDS
from saas.tracker.imports.reading.problems import quoted
from saas.tracker.projects import ISSUES
from storage_backends import atomic, open_file, save_file

PART_BYTES = 4 * 2**20
PROBLEMS_LISTED = 500


def check_file(run: Import, source: ImportSource) -> None:
    """Raises QuotaExceeded, or Conflict if the import was stopped or checked meanwhile."""
    assert source.upload
    with open_file(source.upload) as upload, TemporaryFile() as report:
        sheet = Sheet(upload, source.mapping)
        found = survey(sheet)
        source.notices = [*found.notices, *_columns_left_out(sheet)]
        items = plan_issues(run.project, sheet, read_rows(sheet, found))
        parts = list(_save_parts(_counted(items, run, source, report)))
        if source.problem_count:
            source.report = save_file(File(report))
    source.upload = None
    source.parts, source.starts = [name for name, _ in parts], [start for _, start in parts]
    run.state, run.undoable = ImportState.IMPORTING, True
    with atomic():
        run.save()
        source.save()


def read_part(source: ImportSource, position: int) -> Iterator[PlannedIssue]:
    """Yield the rows from this position to the end of its part."""
    part = bisect_right(source.starts, position) - 1
    with open_file(source.parts[part]) as file:
        lines = file.read().splitlines()
    return map(PlannedIssue.model_validate_json, lines[position - source.starts[part] :])


def report_late(run: Import, problem: Problem) -> None:
    """Add a problem that checking could not foresee to the open commit. A row can have one."""
    place = {"project": run.project, "id": run.id}
    if not LateProblem.objects.find(**place, row=problem.row):
        LateProblem(project=run.project, id=run.id, row=problem.row, problem=problem).save()
        source = ImportSource.objects.get(**place)
        _list(source, problem)
        source.save()


def _columns_left_out(sheet: Sheet) -> list[str]:
    names = [quoted(sheet.name_of(i)) for i in sheet.columns[""] if sheet.layout.examples(i)]
    names = list(dict.fromkeys(names))
    listed = ", ".join(names[:30]) + (f" and {len(names) - 30} more" if names[30:] else "")
    return [f"These columns are not imported: {listed}."] if names else []


def _counted(
    items: Iterable[PlannedIssue | Problem], run: Import, source: ImportSource, report: IO[bytes]
) -> Iterator[PlannedIssue]:
    """Yield the rows and report the problems. At the end, check that the new rows have room."""

    def note(problem: Problem) -> None:
        run.skipped += problem.skipped
        _list(source, problem)
        report.write(problem_line(problem))

    report.write(BOM + csv_line(PROBLEM_HEADINGS))
    new = 0
    for item in items:
        if isinstance(item, Problem):
            note(item)
            continue
        new += item.number is None
        run.changed += bool(item.changed)
        run.related += bool(item.relations)
        if item.changed and not run.update:
            names = ", ".join(FIELDS[name].partition(",")[0].lower() for name in item.changed)
            issue = f"{run.project}-{item.number}"
            note(
                Problem(row=item.row, message=f"It has changed ({names}). {issue} is not updated.")
            )
        yield item
    if new:
        ISSUES.check(new)


def _list(source: ImportSource, problem: Problem) -> None:
    source.problem_count += 1
    if len(source.problems) < PROBLEMS_LISTED:
        # A message may quote ten values, and the list has to fit its document.
        source.problems.append(problem.model_copy(update={"message": _shortened(problem.message)}))


def _shortened(message: str, most: int = 600) -> str:
    data = message.encode()
    return message if len(data) <= most else data[:most].decode(errors="ignore") + "…"


def _save_parts(planned: Iterable[PlannedIssue]) -> Iterator[tuple[str, int]]:
    part, start = bytearray(), 0
    for count, each in enumerate(planned, 1):
        part += to_json(each) + b"\n"
        if len(part) >= PART_BYTES:
            yield save_file(ContentFile(part)), start
            part, start = bytearray(), count
    if part:
        yield save_file(ContentFile(part)), start
