"""What a file would become under a mapping, for the user to check."""

from dataclasses import dataclass
from itertools import islice
from typing import IO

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
ITEMS_CHECKED = 1000


@dataclass(frozen=True)
class Preview:
    sheet: Sheet
    found: Survey
    rows: list[IssueRow]
    problems: list[Problem]
    more_problems: int
    # Whether the problems are those of the whole file.
    complete: bool


def preview_of(file: IO[bytes], mapping: Mapping) -> Preview:
    """Raises UnreadableFile."""
    sheet = Sheet(file, mapping)
    found = survey(sheet)
    # While the date order is open, any row shown would be a guess.
    items = [] if found.question else list(islice(read_rows(sheet, found), ITEMS_CHECKED))
    problems = [item for item in items if isinstance(item, Problem)]
    return Preview(
        sheet,
        found,
        rows=[item for item in items if isinstance(item, IssueRow)][:ROWS_SHOWN],
        problems=problems[:PROBLEMS_SHOWN],
        more_problems=len(problems[PROBLEMS_SHOWN:]),
        complete=len(items) < ITEMS_CHECKED,
    )
