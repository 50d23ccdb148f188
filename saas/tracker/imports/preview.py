"""What a file would become under a mapping, for the user to check."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from saas.tracker.imports.planned import plan_issues
from saas.tracker.imports.reading import (
    IssueRow,
    Mapping,
    Problem,
    Sheet,
    Survey,
    read_rows,
    survey,
)

ROWS_SHOWN = 5
PROBLEMS_SHOWN = 20
# Rows and problems. The import itself checks the rest.
ITEMS_CHECKED = 5000


@dataclass
class Preview:
    sheet: Sheet
    found: Survey
    rows: list[IssueRow] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    more_problems: int = 0
    # Rows that the project lacks, has as they are, and has with other values.
    new: int = 0
    known: int = 0
    changed: int = 0
    # Whether the problems and the counts are those of the whole file.
    complete: bool = True

    @property
    def counted(self) -> int:
        return self.new + self.known + self.changed


def preview_of(project: str, file: IO[bytes], mapping: Mapping) -> Preview:
    """Raises UnreadableFile."""
    sheet = Sheet(file, mapping)
    preview = Preview(sheet, survey(sheet))
    # While the date order is open, any row shown would be a guess.
    if preview.found.question:
        return preview
    for item in plan_issues(project, sheet, _first_items(preview)):
        if not isinstance(item, Problem):
            preview.new += not item.number
            preview.known += bool(item.number and not item.changed)
            preview.changed += bool(item.changed)
        elif len(preview.problems) < PROBLEMS_SHOWN:
            preview.problems.append(item)
        else:
            preview.more_problems += 1
    return preview


def _first_items(preview: Preview) -> Iterator[IssueRow | Problem]:
    items = read_rows(preview.sheet, preview.found, convert=False)
    for item in islice(items, ITEMS_CHECKED):
        if isinstance(item, IssueRow) and len(preview.rows) < ROWS_SHOWN:
            preview.rows.append(item)
        yield item
    preview.complete = next(items, None) is None
