"""From text to numbered lists of cells, one at a time."""

import csv
import io
import re
from collections.abc import Iterator
from typing import IO

from saas.tracker.imports.reading import limits
from saas.tracker.imports.reading.problems import UnreadableFile

Record = tuple[int, list[str]]

CHUNK = 2**16
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)?")
_QUOTED_LINES = re.compile(r'[^"]*[\r\n]')

# The module's own limit, which holds for the whole process, is shorter than a long body.
csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))


def read_records(file: IO[bytes], encoding: str, separator: str) -> Iterator[Record]:
    """Yield every row that is not empty. Raises UnreadableFile where quotes do not pair up."""
    number = taken = empty = 0
    blank_lines = re.compile(rf"[\s\ufeff{re.escape(separator)}]*[\r\n]")

    def lines() -> Iterator[str]:
        """Take a run of blank lines, or of a cell's lines, in one step: there may be millions."""
        nonlocal number, taken
        while chunk := text.read(CHUNK) + text.readline(limits.ROW_CHARACTERS + 1):
            at = 0
            while at < len(chunk):
                run = (_QUOTED_LINES if taken else blank_lines).match(chunk, at)
                match = run or _LINE.match(chunk, at)
                assert match
                line, at = match[0], match.end()
                if run and not taken:
                    number += line.count("\n") + line.count("\r") - line.count("\r\n")
                    continue
                taken += len(line)
                if taken > limits.ROW_CHARACTERS:
                    raise UnreadableFile(
                        f"Row {number + 1} is longer than {limits.ROW_CHARACTERS:,} characters, "
                        "which is the limit. Shorten it, or look there for a quote that is never "
                        "closed."
                    )
                yield line.lstrip("\ufeff")

    file.seek(0)
    # Bytes that do not decode become U+FFFD, which is reported with its row.
    text = io.TextIOWrapper(file, encoding, errors="replace", newline="")
    try:
        # Unless it is strict, the reader lets one stray quote swallow the rows after it.
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True):
            number, taken = number + 1, 0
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
