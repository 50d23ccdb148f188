"""Read a small file the way an import does, and keep everything that came out."""

import io
from dataclasses import dataclass

from saas.tracker.imports.reading import (
    IssueRow,
    Mapping,
    Problem,
    Sheet,
    Survey,
    UnreadableFile,
    read_rows,
    survey,
)


@dataclass
class Reading:
    sheet: Sheet
    found: Survey
    rows: list[IssueRow]
    problems: list[Problem]

    def each(self, field):
        return [getattr(row, field) for row in self.rows]

    @property
    def issues(self):
        return [row.model_dump(exclude={"number", "cells"}) for row in self.rows]


def read(content, **mapping):
    data = content.encode() if isinstance(content, str) else content
    sheet = Sheet(io.BytesIO(data), Mapping(**mapping))
    found = survey(sheet)
    if found.question:
        raise UnreadableFile(found.question)
    items = list(read_rows(sheet, found))
    rows = [item for item in items if isinstance(item, IssueRow)]
    return Reading(sheet, found, rows, [item for item in items if isinstance(item, Problem)])
