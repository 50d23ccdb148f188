"""The two ways that reading goes wrong: for a whole file, and for one row."""

from pydantic import BaseModel

from tenants import Refused


class UnreadableFile(Refused):
    """The file cannot be imported as it stands. The message gives the cause and the remedy."""

    status = 422


class Problem(BaseModel):
    # Counted as a spreadsheet does: from 1, with the header and empty rows.
    row: int
    message: str
    # Whether the row was left out, rather than imported without one of its values.
    skipped: bool = False


def quoted(value: str) -> str:
    """Quote a cell for a message, shortened to fit one."""
    return f"“{value[:60]}…”" if len(value) > 60 else f"“{value}”"
