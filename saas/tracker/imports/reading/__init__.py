"""From a CSV file or a workbook to rows and problems. Nothing here touches a tenant.

sheet = Sheet(file, Mapping())    # finds the table and maps its columns
found = survey(sheet)             # counts rows and values, and settles the date order
read_rows(sheet, found)           # streams IssueRow and Problem
"""

from saas.tracker.imports.reading.mapping import Mapping
from saas.tracker.imports.reading.problems import Problem, UnreadableFile
from saas.tracker.imports.reading.rows import IssueRow, read_rows
from saas.tracker.imports.reading.sheet import Sheet
from saas.tracker.imports.reading.survey import Survey, survey

__all__ = [
    "IssueRow",
    "Mapping",
    "Problem",
    "Sheet",
    "Survey",
    "UnreadableFile",
    "read_rows",
    "survey",
]
