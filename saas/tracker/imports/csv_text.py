"""CSV that a spreadsheet opens as text."""

import codecs
import csv
import io
from collections.abc import Iterable

from saas.tracker.imports.reading import Problem
from saas.tracker.imports.reading.cells import guard

# Without it, Excel reads UTF-8 as the computer's legacy encoding.
BOM = codecs.BOM_UTF8
CONTENT_TYPE = "text/csv; charset=utf-8"
PROBLEM_HEADINGS = ["Row", "Imported", "Problem"]


def csv_line(cells: Iterable[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(guard, cells))
    return line.getvalue().encode()


def problem_line(problem: Problem) -> bytes:
    return csv_line([str(problem.row), "no" if problem.skipped else "yes", problem.message])
