"""Where the table is in a file: its encoding, its separator and its header row."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO

from saas.tracker.imports.reading import limits
from saas.tracker.imports.reading.cells import tidy
from saas.tracker.imports.reading.decoding import encoding_of
from saas.tracker.imports.reading.problems import UnreadableFile
from saas.tracker.imports.reading.records import Record, read_records
from saas.tracker.imports.reading.vocabulary import Tool, fields_named, fold, status_named
from saas.tracker.imports.reading.workbook import Workbook, open_workbook

SEPARATORS = ",;\t|"
# For a plain list, in which a comma is only a comma.
NO_SEPARATOR = "\x1f"
# Column names that are just as often a value in a data row.
_ALSO_VALUES = {"task", "story", "userstory", "issue", "item", "problem", "action", "user", "note"}


@dataclass(frozen=True)
class TableLayout:
    encoding: str
    separator: str
    # 0 when the file has no header.
    header_row: int
    headings: list[str]
    # The first rows, from the top of the file.
    sample: list[Record]
    workbook: Workbook | None

    def examples(self, column: int) -> list[str]:
        below = (cells for number, cells in self.sample if number > self.header_row)
        return [cells[column] for cells in below if column < len(cells) and cells[column].strip()]

    @property
    def usual_width(self) -> int:
        widths = [len(cells) for number, cells in self.sample if number > self.header_row]
        return Counter(widths or [len(self.headings)]).most_common(1)[0][0]


def find_layout(file: IO[bytes], encoding: str | None, header_row: int | None) -> TableLayout:
    """Work out whatever is not given. Raises UnreadableFile if there is no table to be found."""
    if (size := file.seek(0, 2)) > limits.FILE_BYTES:
        raise UnreadableFile(
            f"The file is {size / 2**20:,.1f} MB and the limit is {limits.FILE_BYTES // 2**20} MB. "
            "Split it, or export fewer columns."
        )
    if workbook := open_workbook(file):
        file, encoding = workbook.csv, "utf-8"
    encoding = encoding or encoding_of(file)
    samples = {each: _sample(file, encoding, each) for each in ("," if workbook else SEPARATORS)}
    separator = max(samples, key=lambda each: _tidiness(samples[each]))
    if not (sample := samples[separator]):
        next(read_records(file, encoding, separator), None)  # Raises if the first row is broken.
        raise UnreadableFile("The file is empty.")

    if header_row is None:
        header_row = _header(sample)[0]
    headings = dict(sample).get(header_row) if header_row else [""] * max(_widths(sample))
    if headings is None:
        raise UnreadableFile(f"Row {header_row} is empty or too far down to hold the column names.")
    if workbook:
        headings = headings + [""] * (workbook.width - len(headings))
    if len(headings) > limits.COLUMNS:
        raise UnreadableFile(
            f"The file has more than {limits.COLUMNS:,} columns, which is the limit."
        )
    if len(headings) == 1:
        separator = NO_SEPARATOR
        sample = _sample(file, encoding, separator)
    return TableLayout(encoding, separator, header_row, list(map(tidy, headings)), sample, workbook)


def _sample(file: IO[bytes], encoding: str, separator: str) -> list[Record]:
    sample: list[Record] = []
    # The wrong separator breaks quoting. With the right one, the full read reports the fault.
    with suppress(UnreadableFile):
        for number, cells in islice(read_records(file, encoding, separator), limits.SAMPLE_ROWS):
            sample.append((number, [cell[:200] for cell in cells[: limits.COLUMNS + 1]]))
    return sample


def _tidiness(sample: list[Record]) -> tuple[int, int, int]:
    """Score a separator by the column names it reveals, then by how many rows it splits alike."""
    if not sample:
        return 0, 0, 0
    width, rows = Counter(_widths(sample)).most_common(1)[0]
    return _known(_header(sample)[1]), rows if width > 1 else 0, width


def _header(sample: list[Record]) -> Record:
    """Pick the first full row, unless the names in another show that it is the header."""
    named = max(sample, key=lambda record: (_certain(record[1]), _known(record[1])))
    usual = Counter(_filled(cells) for _, cells in sample).most_common(1)[0][0]
    first = next(
        (number, cells)
        for number, cells in sample
        if _filled(cells) >= usual or (cells is named[1] and _known(cells) and len(cells) == 1)
    )
    # One known word proves little: "Task" is also a value, and "Name" a label above the table.
    known, filled = _known(named[1]), _filled(named[1])
    if known < 2:
        return first
    if named[0] < first[0] or len(set(first[1]) - {""}) < len(set(named[1]) - {""}):
        return named if _certain(named[1]) or known == filled or not _known(first[1]) else first
    certain = _certain(named[1])
    return named if certain > 2 or (certain and known >= filled - (certain > 1)) else first


def _certain(cells: list[str]) -> int:
    """Count a row's column names, less those such as "Task" and "No" that may be values."""
    names = (cell for cell in cells if fold(cell) not in _ALSO_VALUES)
    return _known([name for name in names if not status_named(name, Tool())])


def _known(cells: list[str]) -> int:
    """Count a row's known column names. "Done" is left out, being more often a value."""
    return len({next(iter(named)) for named in map(fields_named, cells) if named} - {"completed"})


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _widths(sample: list[Record]) -> list[int]:
    return [len(cells) for _, cells in sample]
