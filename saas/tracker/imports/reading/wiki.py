"""jira2markdown's grammar, made faster and fitted to the Markdown that the tracker shows."""

import re
from collections.abc import Callable

from jira2markdown.elements import MarkupElements
from jira2markdown.markup import advanced, images, links, lists, tables, text_effects
from jira2markdown.markup.base import AbstractMarkup
from pyparsing import Empty, Forward, NoMatch, ParserElement, ParseResults, Regex


def grammar(accounts: dict[str, str], check: Callable[[], None]) -> ParserElement:
    """Build the grammar, which jira2markdown's convert() would do again for each text.

    `check` is called at every step, and may raise to stop a conversion.
    """
    elements = MarkupElements([_ListItem, _Words])
    for element in MarkupElements():
        if replacement := _REPLACED.get(element, element):
            elements.append(replacement)
    inline, whole = Forward(), Forward()
    step = Empty().add_parse_action(check) + NoMatch()
    spans = [element for element in elements if element.is_inline_element]
    inline <<= step | elements.expr(inline, whole, accounts, spans)
    whole <<= step | elements.expr(inline, whole, accounts, elements)
    return whole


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
