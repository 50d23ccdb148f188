"""Where the table is in a file: its encoding, its separator and its header row."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO

from saas.tracker.imports.reading import limits
from saas.tracker.imports.reading.decoding import encoding_of
from saas.tracker.imports.reading.problems import UnreadableFile
from saas.tracker.imports.reading.records import Record, read_records
from saas.tracker.imports.reading.vocabulary import fields_named

SEPARATORS = ",;\t|"
# For a plain list, in which a comma is only a comma.
NO_SEPARATOR = "\x1f"
SAMPLE_ROWS = 50


@dataclass(frozen=True)
class TableLayout:
    encoding: str
    separator: str
    # 0 when the file has no header.
    header_row: int
    headings: list[str]
    # The first rows, from the top of the file.
    sample: list[Record]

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
    encoding = encoding or encoding_of(file)
    samples = {separator: _sample(file, encoding, separator) for separator in SEPARATORS}
    separator = max(samples, key=lambda each: _tidiness(samples[each]))
    if not (sample := samples[separator]):
        next(read_records(file, encoding, separator), None)  # Raises if the first row is broken.
        raise UnreadableFile("The file is empty.")

    if header_row is None:
        header_row = _header(sample)[0]
    headings = dict(sample).get(header_row) if header_row else [""] * max(_widths(sample))
    if headings is None:
        raise UnreadableFile(f"Row {header_row} is empty or too far down to hold the column names.")
    if len(headings) > limits.COLUMNS:
        raise UnreadableFile(
            f"The file has more than {limits.COLUMNS:,} columns, which is the limit."
        )
    if len(headings) == 1:
        separator = NO_SEPARATOR
        sample = _sample(file, encoding, separator)
    return TableLayout(encoding, separator, header_row, [name.strip() for name in headings], sample)


def _sample(file: IO[bytes], encoding: str, separator: str) -> list[Record]:
    sample: list[Record] = []
    # The wrong separator breaks quoting. With the right one, the full read reports the fault.
    with suppress(UnreadableFile):
        for number, cells in islice(read_records(file, encoding, separator), SAMPLE_ROWS):
            sample.append((number, [cell[:200] for cell in cells[: limits.COLUMNS + 1]]))
    return sample


def _tidiness(sample: list[Record]) -> tuple[int, int, int]:
    """Score a separator by the column names it reveals, then by how many rows it splits alike."""
    if not sample:
        return 0, 0, 0
    width, rows = Counter(_widths(sample)).most_common(1)[0]
    return _known(_header(sample)[1]), rows if width > 1 else 0, width


def _header(sample: list[Record]) -> Record:
    """Pick the row with the most known names, or failing that the first full one."""
    named = max(sample, key=lambda record: _known(record[1]))
    # One known word proves little: "Task" is also a value, and "Name" a label above the table.
    if _known(named[1]) > 1:
        return named
    usual = Counter(_filled(cells) for _, cells in sample).most_common(1)[0][0]
    return next(
        (number, cells)
        for number, cells in sample
        if _filled(cells) >= usual or (cells is named[1] and _known(cells) and len(cells) == 1)
    )


def _known(cells: list[str]) -> int:
    """Count a row's known column names. "Done" is left out, being more often a value."""
    return len({next(iter(named)) for named in map(fields_named, cells) if named} - {"completed"})


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _widths(sample: list[Record]) -> list[int]:
    return [len(cells) for _, cells in sample]
