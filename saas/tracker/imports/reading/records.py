"""From text to numbered lists of cells, one at a time."""

import csv
import io
import re
from collections.abc import Iterator
from typing import IO

from saas.tracker.imports.reading import limits
from saas.tracker.imports.reading.problems import UnreadableFile
from saas.tracker.imports.reading.vocabulary import tool_with
from storage_backends import give_way

Record = tuple[int, list[str]]

# No other thread runs while a pattern goes through a chunk.
CHUNK = 2**13
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)?")
_QUOTED_LINES = re.compile(r'[^"]*[\r\n]')

# The module's own limit, which holds for the whole process, is shorter than a long body.
csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))


def read_records(file: IO[bytes], encoding: str, separator: str) -> Iterator[Record]:
    """Yield every row that is not empty. Raises UnreadableFile where quotes do not pair up."""
    number = taken = empty = 0
    longest = limits.ROW_CHARACTERS
    written: list[str] = []
    well_quoted = _well_quoted(separator)
    blank_lines = re.compile(rf"[\s\ufeff{re.escape(separator)}]*[\r\n]")

    def lines() -> Iterator[str]:
        """Take a run of blank lines, or of a cell's lines, in one step: there may be millions."""
        nonlocal number, taken
        ahead = 0  # The first line comes alone, since it decides how long the others may be.
        while chunk := text.read(ahead) + text.readline(longest + 1):
            at, ahead = 0, CHUNK
            while at < len(chunk):
                give_way()
                run = (_QUOTED_LINES if taken else blank_lines).match(chunk, at)
                match = run or _LINE.match(chunk, at)
                assert match
                line, at = match[0], match.end()
                if run and not taken:
                    number += line.count("\n") + line.count("\r") - line.count("\r\n")
                    continue
                taken += len(line)
                if taken > longest:
                    raise UnreadableFile(
                        f"Row {number + 1} is longer than {longest:,} characters, "
                        "which is the limit. Shorten it, or look there for a quote that is never "
                        "closed."
                    )
                written.append(line.lstrip("\ufeff"))
                yield written[-1]

    file.seek(0)
    # Bytes that do not decode become U+FFFD, which is reported with its row.
    text = io.TextIOWrapper(file, encoding, errors="replace", newline="")
    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if not well_quoted.fullmatch("".join(written)):
                raise csv.Error
            written.clear()
            number, taken = number + 1, 0
            if number == 1 and tool_with(cell[:200] for cell in cells[: limits.COLUMNS]).verbatim:
                longest = limits.FILE_BYTES
            if any(map(str.strip, cells)):
                yield number, cells
            elif (empty := empty + 1) > limits.EMPTY_ROWS:
                raise UnreadableFile(
                    f"The file has more than {limits.EMPTY_ROWS:,} empty rows. Delete them."
                )
    except csv.Error as error:
        raise UnreadableFile(
            f'Row {number + 1} has a cell that opens with a quote (") and does not end with one. '
            'Close the quote, and double any quote inside the cell ("").'
        ) from error
    except UnicodeError as error:
        raise UnreadableFile(f"The file is not in {encoding}. Choose another encoding.") from error
    finally:
        if not file.closed:
            text.detach()  # Otherwise it would close the caller's file.


def _well_quoted(separator: str) -> re.Pattern[str]:
    """Match a row unless a stray quote has swallowed the rows after it.

    Text may follow a closing quote, as in `"Save" button`, if the quotes are on one line.
    """
    rest = rf"[^{re.escape(separator)}\r\n]*+"
    cell = rf' *+(?:"(?:[^"\r\n]++|"")*+"{rest}|"(?:[^"]++|"")*+" *+|(?!"){rest})'
    return re.compile(rf"{cell}(?:{re.escape(separator)}{cell})*+[\r\n]*")
