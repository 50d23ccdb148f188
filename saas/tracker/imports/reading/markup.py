"""Jira's wiki markup and Azure DevOps's HTML, as Markdown."""

import re
import time
from functools import cached_property

from jira2markdown.elements import MarkupElements
from jira2markdown.markup import advanced, images, links, lists, tables, text_effects
from jira2markdown.markup.base import AbstractMarkup
from markdownify import markdownify
from pyparsing import Empty, Forward, ParserElement, ParseResults, Regex

# A file starts with this much CPU time for its markup, and each character earns more. Ordinary
# text takes a fraction of that. Brackets that never close take time by the square of their number.
SECONDS, SECONDS_A_CHARACTER = 5.0, 0.0002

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
                return markdownify(text, heading_style="ATX", bullets="-").strip()
            return self._from_wiki(text) if self.syntax == "wiki" and text else text
        except RecursionError as error:
            raise TooComplex from error

    def _from_wiki(self, text: str) -> str:
        self._deadline = time.thread_time() + self._seconds + SECONDS_A_CHARACTER * len(text)
        try:
            return self._grammar.transform_string(text).strip()
        finally:
            self._seconds = min(max(self._deadline - time.thread_time(), 0), SECONDS)

    @cached_property
    def _grammar(self) -> ParserElement:
        """Build the grammar once. jira2markdown's convert() does so for each text, at 50 ms."""
        elements = MarkupElements([_ListItem, _Words])
        for element in MarkupElements():
            if replacement := _REPLACED.get(element, element):
                elements.append(replacement)
        inline, whole = Forward(), Forward()
        clock = Empty().add_condition(self._check_clock)
        spans = [element for element in elements if element.is_inline_element]
        inline <<= clock | elements.expr(inline, whole, self._accounts, spans)
        whole <<= clock | elements.expr(inline, whole, self._accounts, elements)
        return whole

    def _check_clock(self) -> bool:
        if time.thread_time() > self._deadline:
            raise TooComplex
        return False


class _Words(AbstractMarkup):
    """A run of plain words, passed over in one step rather than tried letter by letter."""

    @property
    def expr(self) -> ParserElement:
        return Regex(r"(?m)(?:(?!^ |h[1-6]\. |bq\. |\w+://)(?:\w+(?:-\w+)*|[ ,.:;'’\"()/]))+")


class _ListItem(AbstractMarkup):
    """A list item's bullets alone, which is many times faster than parsing the whole list."""

    is_inline_element = False

    def action(self, tokens: ParseResults) -> str:
        *outer, own = ["1. " if bullet == "#" else "- " for bullet in tokens[0].strip()]
        return " " * len("".join(outer)) + own

    @property
    def expr(self) -> ParserElement:
        return Regex(r"(?m)^[ \t]*(?:[*#]+|-) +").set_parse_action(self.action)


class _Code(advanced.Code):
    def action(self, tokens: ParseResults) -> str:
        # Jira lets a block begin and end within a line. Markdown's fences need their own.
        code = tokens.text.strip("\n")
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        return f"\n{fence}{tokens.lang}\n{code}\n{fence}\n"


class _Noformat(advanced.Noformat):
    action = _Code.action


class _Color(text_effects.Color):
    def action(self, tokens: ParseResults) -> str:
        return str(self.inline_markup.transform_string(tokens.text))


class _Table(tables.Table):
    def action(self, tokens: ParseResults) -> str:
        return str(super().action(tokens)).replace("<br>", " ")


# The tracker shows HTML as text and has none of Jira's attachments, so the markup that would
# become either stays as written.
_REPLACED = {
    advanced.Code: _Code,
    advanced.Noformat: _Noformat,
    tables.Table: _Table,
    text_effects.Color: _Color,
    lists.OrderedList: None,
    lists.UnorderedList: None,
    images.Image: None,
    links.Attachment: None,
    text_effects.InlineQuote: None,
    text_effects.Subscript: None,
    text_effects.Superscript: None,
    text_effects.Underline: None,
}
