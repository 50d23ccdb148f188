"""Jira's wiki markup and Azure DevOps's HTML, as Markdown."""

import re
import time
from collections.abc import Callable
from functools import cached_property

# A file starts with this much CPU time for its markup, and each character earns more. Ordinary
# text takes a fraction of that. Brackets that never close take time by the square of their number.
SECONDS, SECONDS_A_CHARACTER = 1.0, 0.00003

_HTML = re.compile(r"</(div|p|span|[biua]|strong|em|li|h\d|td|pre|code)>|<(br|img)\b", re.I)


class TooComplex(Exception):
    pass


class Markup:
    """Converts the texts of one file. `accounts` gives the names of those whom Jira mentions."""

    def __init__(self, syntax: str, accounts: dict[str, str]) -> None:
        self.syntax = syntax
        self._accounts = accounts
        self._seconds = SECONDS
        self._deadline = 0.0

    def to_markdown(self, text: str) -> str:
        """Raises TooComplex."""
        try:
            if self.syntax == "html" and _HTML.search(text):
                from markdownify import markdownify  # Heavy, and few processes ever need it.

                return markdownify(text, heading_style="ATX", bullets="-").strip()
            return self._from_wiki(text) if self.syntax == "wiki" and text else text
        except RecursionError as error:
            raise TooComplex from error

    def _from_wiki(self, text: str) -> str:
        self._deadline = time.thread_time() + self._seconds + SECONDS_A_CHARACTER * len(text)
        try:
            return self._transform(text).strip()
        finally:
            self._seconds = min(max(self._deadline - time.thread_time(), 0), SECONDS)

    @cached_property
    def _transform(self) -> Callable[[str], str]:
        from saas.tracker.imports.reading.wiki import grammar  # Heavy too.

        return grammar(self._accounts, self._check_clock).transform_string

    def _check_clock(self) -> None:
        if time.thread_time() > self._deadline:
            raise TooComplex
