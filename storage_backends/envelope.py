"""How a document is laid out in a record. This is a stored format.

value   {"_v": <Meta.version>, "revision": "...", <listed fields>}
detail  {"_history": [<recent revisions, newest first>], "_kept": {<ledger>}, <detail fields>}
"""

from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from storage_backends.contract import Record

# Enough for a writer that lost its reply to find its commit behind a few later ones.
HISTORY = 8

Fields = dict[str, Any]
# By declaration, the entries that are kept for this record elsewhere in its group.
Ledger = dict[str, list[str]]


class Envelope(NamedTuple):
    version: int
    revision: str
    history: list[str]
    listed: Fields
    detail: Fields
    ledger: Ledger | None = None

    def pack(self) -> tuple[str, str]:
        """Return a record's value and detail."""
        kept = {"_kept": self.ledger} if self.ledger else {}
        return (
            to_json({"_v": self.version, "revision": self.revision, **self.listed}).decode(),
            to_json({"_history": self.history[:HISTORY], **kept, **self.detail}).decode(),
        )


def unpack(value: str, detail: str = "") -> Envelope:
    listed, rest = from_json(value), from_json(detail or "{}")
    history, ledger = rest.pop("_history", []), rest.pop("_kept", None)
    return Envelope(listed.pop("_v"), listed.pop("revision"), history, listed, rest, ledger)


def as_json(value: str, detail: str) -> str:
    """Join both halves into one JSON object without parsing them."""
    return f"{value[:-1]},{detail[1:]}" if detail else value


def version_mark(version: int) -> str:
    """Return how the value of a document stored under this version begins."""
    return f'{{"_v":{version},'


def revision_of(record: Record) -> str:
    return str(from_json(record.value)["revision"])


def ledger_of(record: Record | None) -> Ledger:
    # Most have none, and their details need no parsing.
    return (
        from_json(record.detail).get("_kept", {}) if record and '"_kept"' in record.detail else {}
    )


def history_of(record: Record) -> list[str]:
    return list(from_json(record.detail)["_history"])
