"""Sort more rows than should be held in memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any


class Spool:
    """Rows in a nameless temporary database, which goes with its process however that ends."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE rows (key PRIMARY KEY, value) WITHOUT ROWID")

    def put(self, rows: Iterable[tuple[str, Any]]) -> None:
        """Add rows of a key and a text, bytes or None. A later row replaces an earlier one."""
        self._database.executemany("REPLACE INTO rows VALUES (?, ?)", rows)

    def __contains__(self, key: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM rows WHERE key = ?", [key]).fetchone())

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        yield from self._database.execute("SELECT key, value FROM rows ORDER BY key")

    def __del__(self) -> None:
        self._database.close()
