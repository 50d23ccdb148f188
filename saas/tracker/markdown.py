"""Markdown to safe HTML, with issue keys, mentions and attached files linked."""

import io
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import escape
from itertools import accumulate
from typing import Any

import nh3
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.tasklists import tasklists_plugin

from saas.tracker.documents import Attachment
from saas.tracker.projects import all_projects
from saas.tracker.values import KEY_PATTERN
from tenants import workspace_root

# Texts name a file by id alone, so they stay right in a workspace restored under another slug.
FILE = re.compile(r"attachment:([0-9a-f]{24})")
_KEY = rf"(?<![\w-])(?P<project>{KEY_PATTERN})-(?P<number>[0-9]{{1,12}})(?![\w-])"
_MENTION = r"(?<![\w@/.+-])@(?P<handle>\w(?:[\w.+-]{0,62}\w)?(?:@[\w.-]{0,250}\w)?)"
_REFERENCE = re.compile(f"{_KEY}|{_MENTION}")
LONGEST_REMEMBERED = 10_000
# Past this many characters a page shows texts as typed, which bounds the time that it takes.
FORMATTED_A_PAGE = 300_000


def render_all(texts: Iterable[str], project: str) -> list[SafeString]:
    """Render a project's texts. Other projects are read only if a text seems to name one."""
    texts = list(texts)
    named = {match["project"] for text in texts for match in re.finditer(_KEY, text)}
    keys = {each.key for each in all_projects()} & named if named - {project} else named
    where = (project, frozenset(keys), workspace_root())
    rendered = []
    for text, total in zip(texts, accumulate(map(len, texts)), strict=True):
        render = _remembered if len(text) <= LONGEST_REMEMBERED else _render
        rendered.append(render(text, *where) if total <= FORMATTED_A_PAGE else _plain(text))
    return rendered


def link_to(attachment: Attachment) -> str:
    """Return the Markdown that shows an attached image, or links to any other file."""
    name = re.sub(r"([][\\`*<])", r"\\\1", attachment.name)
    return f"{'!' if attachment.image_type else ''}[{name}](attachment:{attachment.id})"


def with_tick(text: str, item: int, done: bool) -> str:
    """Tick or clear one checklist item, counted from 0. With no such item, nothing changes."""
    starts = [
        block.map[0]
        for block in _parser.parse(text)
        # Raw HTML is off, so only a checkbox makes such a token.
        if block.map and block.children and block.children[0].type == "html_inline"
    ]
    lines = io.StringIO(text, newline="").readlines()
    for at in starts[item : item + 1]:
        lines[at] = re.sub(r"\[[ xX]\]", "[x]" if done else "[ ]", lines[at], count=1)
    return "".join(lines)


def mentions(text: str) -> set[str]:
    """Return what follows each @ outside code, in lower case."""
    if "@" not in text:
        return set()
    prose = (token.content for token in _inline(text) if token.type == "text")
    return {match["handle"].lower() for each in prose for match in re.finditer(_MENTION, each)}


def _inline(text: str) -> Iterator[Token]:
    for block in _parser.parse(text):
        yield from block.children or ()


def _render(text: str, project: str, keys: frozenset[str], root: str) -> SafeString:
    """`root` only keys the cache, since what reverse() returns depends on the workspace."""
    env = {"project": project, "keys": keys, "links": 0}
    return mark_safe(_cleaner.clean(_parser.render(text, env)) if text else "")


_remembered = lru_cache(1000)(_render)


def _plain(text: str) -> SafeString:
    return mark_safe(f'<pre tabindex="0">{escape(text)}</pre>')


def _text(renderer: Any, tokens: list[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    def link(match: re.Match[str]) -> str:
        if match["handle"]:
            return f"<strong>{match[0]}</strong>"
        if match["project"] not in env["keys"]:
            return match[0]
        path = reverse("issue", args=[match["project"], int(match["number"])])
        return f'<a href="{path}">{match[0]}</a>'

    html = escape(tokens[at].content)
    return html if env["links"] else _REFERENCE.sub(link, html)


def _link(renderer: Any, tokens: list[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    token = tokens[at]
    env["links"] += token.nesting
    if token.nesting < 0:
        return "</a>"
    url = str(token.attrs["href"])
    return f'<a href="{escape(_file_url(url, env) or url)}">'


def _image(renderer: Any, tokens: list[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    """Show attached images. Any other becomes a link, so that its host learns of no reader."""
    url, name = str(tokens[at].attrs["src"]), escape(tokens[at].content or "Image")
    if file := _file_url(url, env):
        return f'<img src="{file}" alt="{name}">'
    return name if env["links"] else f'<a href="{escape(url)}">{name}</a>'


def _file_url(url: str, env: dict[str, Any]) -> str | None:
    match = FILE.fullmatch(url)
    return match and reverse("file", args=[env["project"], match[1]])


_parser = MarkdownIt("gfm-like", {"html": False, "breaks": True}).use(tasklists_plugin)
assert _parser.linkify
# Without this, file names such as setup.py would become links.
_parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
_parser.add_render_rule("text", _text)
_parser.add_render_rule("link_open", _link)
_parser.add_render_rule("link_close", _link)
_parser.add_render_rule("image", _image)

_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS | {"input"},
    attributes={"a": {"href"}, "img": {"src", "alt"}, "ol": {"start"}, "input": {"checked"}},
    set_tag_attribute_values={
        "input": {"type": "checkbox", "disabled": "", "aria-label": "Done"},
        "img": {"loading": "lazy"},
        # These scroll sideways, which a keyboard must be able to do too.
        "pre": {"tabindex": "0"},
        "table": {"tabindex": "0"},
    },
    url_schemes={"http", "https", "mailto"},
)
