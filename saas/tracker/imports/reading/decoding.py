"""From bytes to text."""

import io
from typing import IO

from saas.tracker.imports.reading.problems import UnreadableFile

SAMPLE_BYTES = 100_000

# What spreadsheets save as, for a user who has to overrule the guess.
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows-1252)",
    "mac-roman": "Western European (Mac)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "euc_jis_2004": "Japanese (EUC)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "big5hkscs": "Traditional Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
    "utf-8-sig": "Unicode (UTF-8 with a byte-order mark)",
    "utf-16-le": "Unicode (UTF-16, little-endian)",
    "utf-16-be": "Unicode (UTF-16, big-endian)",
    "utf-32": "Unicode (UTF-32)",
    "ascii": "ASCII",
}


def encoding_of(file: IO[bytes]) -> str:
    """Return one of ENCODINGS, or raise UnreadableFile if the file is not text."""
    import chardet

    sample = _sample(file)
    found = chardet.detect(
        sample, max_bytes=len(sample) + 1, include_encodings=ENCODINGS, compat_names=False
    )
    if found["encoding"] is None:
        raise UnreadableFile(
            "This file holds binary data, as an old (.xls) or password-protected Excel workbook "
            "does. Open it, save it as .xlsx or “CSV UTF-8”, and upload that."
        )
    return found["encoding"]


def _sample(file: IO[bytes]) -> bytes:
    """Take the first line and those beyond ASCII, since the others fit every encoding."""
    file.seek(0)
    sample = bytearray(file.readline(4 * SAMPLE_BYTES))
    while len(sample) <= SAMPLE_BYTES and (chunk := file.read(SAMPLE_BYTES)):
        chunk += file.readline(3 * SAMPLE_BYTES)
        if not chunk.isascii():
            sample += b"".join(line for line in io.BytesIO(chunk) if not line.isascii())
    return bytes(sample)
