"""From an Excel workbook to CSV, so that both are read by the same code and limits."""

import csv
import io
import re
import zipfile
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import IO, Any

from saas.tracker.imports.reading import limits
from saas.tracker.imports.reading.problems import UnreadableFile
from saas.tracker.imports.reading.vocabulary import fields_named

CHUNK = 2**20
EXCEL_ROWS = 2**20
_UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<]*(</f>)?(<v ?/>|<v></v>)?</c>')
_ESCAPED = re.compile("_x(00[0-9A-F]{2})_")


@dataclass(frozen=True)
class Workbook:
    csv: IO[bytes]
    width: int
    # The day from which its serial dates count.
    epoch: datetime
    # The worksheet that was read, then the others.
    worksheets: list[str]


def open_workbook(file: IO[bytes]) -> Workbook | None:
    """Return None if the file is not an archive. Raises UnreadableFile."""
    file.seek(0)
    if file.read(4) != b"PK\x03\x04":
        return None
    import openpyxl  # Heavy, and few processes ever need it.

    try:
        _check_archive(file)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            visible = [each for each in book.worksheets if each.sheet_state == "visible"]
            chosen = next(filter(_has_titles, visible[:20]), visible[0])
            others = [each.title for each in book.worksheets if each is not chosen]
            return Workbook(*_as_csv(chosen), book.epoch, [chosen.title, *others])
    except UnreadableFile:
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part makes it raise.
        raise UnreadableFile(
            "This archive is not an Excel workbook (.xlsx), or it is damaged. Open it, save it as "
            "a workbook or as “CSV UTF-8”, and upload that."
        ) from error


def _check_archive(file: IO[bytes]) -> None:
    """Measure what the archive unpacks to, before any of it is parsed."""
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        # zipfile reads no further than the size that a part declares.
        if sum(part.file_size for part in parts) > limits.FILE_BYTES:
            raise _too_large(f"unpacks to more than {limits.FILE_BYTES // 2**20} MB")
        if any(part.compress_type > zipfile.ZIP_DEFLATED for part in parts):
            raise zipfile.BadZipFile  # Excel uses no other method, and they unpack without bound.
        elements = 0
        for part in parts:
            with archive.open(part) as content:
                tail = b""
                while chunk := content.read(CHUNK):
                    elements += chunk.count(b"<") - chunk.count(b"</")
                    if elements > 2 * limits.WORKBOOK_CELLS:  # A cell and its value.
                        raise _too_large(f"has more than {limits.WORKBOOK_CELLS:,} cells")
                    if _UNCALCULATED.search(tail + chunk):
                        raise UnreadableFile(
                            "The workbook has formulas that were never calculated. Open it in a "
                            "spreadsheet, save it, and upload it again."
                        )
                    tail = chunk[-10_000:]


def _has_titles(worksheet: Any) -> bool:
    worksheet.reset_dimensions()
    rows = islice(worksheet.iter_rows(values_only=True), limits.SAMPLE_ROWS)
    names = ([fields_named(str(value)[:200]) for value in row if value] for row in rows)
    return any(sum(map(bool, row)) > 1 and any("title" in each for each in row) for row in names)


def _as_csv(worksheet: Any) -> tuple[IO[bytes], int]:
    # Some programs declare a smaller sheet than they write.
    worksheet.reset_dimensions()
    data, width, visited = io.BytesIO(), 0, 0
    text = io.TextIOWrapper(data, "utf-8", errors="replace", newline="", write_through=True)
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    for number, row in enumerate(worksheet.iter_rows(), 1):
        visited += len(row)  # With the gaps, which take no room in the archive.
        if number > EXCEL_ROWS or visited > 10 * limits.WORKBOOK_CELLS:
            raise _too_large(f"has more than {limits.WORKBOOK_CELLS:,} cells")
        cells, room = [], limits.ROW_CHARACTERS
        for cell in row:
            cells.append(_shown(cell))
            # Any number of cells can share one long string.
            if (room := room - len(cells[-1])) < 0:
                raise _too_large(f"has more than {limits.ROW_CHARACTERS:,} characters in a row")
        while cells and not cells[-1]:
            cells.pop()
        width = max(width, len(cells))
        writer.writerow(cells)
        if data.tell() > limits.FILE_BYTES:
            raise _too_large(f"holds more than {limits.FILE_BYTES // 2**20} MB of text")
    text.detach()
    return data, width


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value)
        case bool():
            return str(value).upper()
        case datetime() if "h" not in cell.number_format.lower():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case int() | float() if cell.number_format.endswith("%"):
            return f"{value * 100:.15g}%"
        case int() if re.fullmatch("0{2,20}", cell.number_format):
            return str(value).zfill(len(cell.number_format))
        case float():
            return f"{value:.15G}"
    return str(value)


def _too_large(cause: str) -> UnreadableFile:
    return UnreadableFile(
        f"The workbook {cause}, which is the limit. Split it, or save it as “CSV UTF-8”."
    )
