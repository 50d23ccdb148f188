"""A file opened under a mapping: its rows, with their cells found by field."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import IO

from saas.tracker.imports.reading import cells as cell_text
from saas.tracker.imports.reading.layout import find_layout
from saas.tracker.imports.reading.mapping import Mapping, map_columns
from saas.tracker.imports.reading.problems import UnreadableFile, quoted
from saas.tracker.imports.reading.records import Record, read_records
from saas.tracker.imports.reading.vocabulary import means_blank, tool_with


class Sheet:
    """Opening one reads only the top of the file. Raises UnreadableFile if it holds no table."""

    def __init__(self, file: IO[bytes], mapping: Mapping) -> None:
        self.mapping = mapping
        self.layout = find_layout(file, mapping.encoding, mapping.header_row)
        self.file = self.layout.workbook.csv if self.layout.workbook else file
        self.headings = self.layout.headings
        self.tool = tool_with(self.headings)
        numbers = map(str, range(1, len(self.headings) + 1))
        if strangers := sorted(set(mapping.columns) - {*self.headings, *numbers}):
            raise UnreadableFile(
                f"The mapping names a column, {quoted(strangers[0])}, that is absent."
            )
        self.fields = map_columns(self.layout, mapping.columns, self.tool)
        self.columns: dict[str, list[int]] = defaultdict(list)
        for column, field in enumerate(self.fields):
            self.columns[field].append(column)
        self._clean = cell_text.unguard if self.tool.verbatim else cell_text.tidy
        # A file names the same few people on every row.
        self._people = lru_cache(maxsize=1024)(_people)

    def records(self) -> Iterator[Record]:
        """Yield the rows below the header."""
        every = read_records(self.file, self.layout.encoding, self.layout.separator)
        return (record for record in every if record[0] > self.layout.header_row)

    def values(self, cells: list[str], field: str) -> list[str]:
        """Return what a row holds in the columns of one field, without the empty cells."""
        return [value for column in self.columns[field] if (value := self.cell(cells, column))]

    def cell(self, cells: list[str], column: int) -> str:
        return self._clean(cells[column]) if column < len(cells) and cells[column] else ""

    def people(self, text: str) -> list[str]:
        """Return the people whom a cell names."""
        if self.tool.verbatim or text in self.mapping.people:
            return [text] if text else []
        return self._people(text)

    def value(self, cells: list[str], field: str) -> str:
        for column in self.columns[field]:
            if value := self.cell(cells, column):
                return value
        return ""

    def name_of(self, column: int) -> str:
        return self.headings[column] or f"Column {column + 1}"


def _people(text: str) -> list[str]:
    return [name for name in cell_text.split_people(text) if not means_blank(name)]
