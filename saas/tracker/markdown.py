"""Markdown to safe HTML, with issue keys, mentions and attached files linked."""

import io
import re
import threading
import time
from collections.abc import Iterable
from hashlib import sha256
from html import escape
from typing import Any, NamedTuple

import nh3
from django.core.cache.backends.locmem import LocMemCache
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.tasklists import tasklists_plugin

from saas.tracker.documents import Attachment
from saas.tracker.history import mark
from saas.tracker.projects import all_projects
from saas.tracker.values import KEY_PATTERN
from storage_backends import give_way
from tenants import workspace_root

# Texts name a file by id alone, so they stay right in a workspace restored under another slug.
FILE = re.compile(r"attachment:([0-9a-f]{24})")
_KEY = rf"(?<![\w-])(?P<project>{KEY_PATTERN})-(?P<number>[0-9]{{1,12}})(?![\w-])"
# An address may hold an apostrophe, but not the one of "@ann's".
_LOCAL = r"\w(?:(?:[\w.+&=%-]|'(?!s(?![\w@]|\.\w))){0,62}\w)?"
_MENTION = rf"(?<![\w@/.+-])@(?P<handle>{_LOCAL}(?:@[\w.-]{{0,250}}\w)?)"
_TABLE_RULE = re.compile(r"^[-|: ]{10,}$", re.MULTILINE)
_REFERENCE = re.compile(f"{_KEY}|{_MENTION}|(?P<special>[<>&]+)")

# A text that takes more steps than this is shown as typed, as are a page's texts past its own
# allowance. A step is a line, a table cell, a piece of markup, or so many characters.
STEPS_A_TEXT, STEPS_A_PAGE, CHARACTERS_A_STEP = 12_000, 30_000, 25
# A few of the parser's steps scan the rest of their paragraph, so its CPU time is bounded too.
SECONDS_A_TEXT = 0.4
# The parser drops whatever is nested deeper.
DEEPEST = 40
# The cache holds at most 1,000 results of this many bytes.
LARGEST_CACHED = 20_000
_cache = LocMemCache("markdown", {"TIMEOUT": 3600, "OPTIONS": {"MAX_ENTRIES": 1000}})
# A workspace renders one text at a time, so that its threads cannot crowd out the others'.
_locks = [threading.Lock() for _ in range(64)]


class Item(NamedTuple):
    """An item of a checklist."""

    line: int
    text: str
    done: bool


class TooComplex(Exception):
    pass


class Work:
    """Counts the steps that one text takes, and raises TooComplex past the bound."""

    def __init__(self) -> None:
        self.steps = self.tokens = 0
        self.deadline = time.thread_time() + SECONDS_A_TEXT

    def spend(self, steps: int) -> None:
        give_way()
        self.steps += steps
        if self.steps > STEPS_A_TEXT or time.thread_time() > self.deadline:
            raise TooComplex


def render_all(texts: Iterable[str], project: str) -> list[SafeString]:
    """Render a project's texts. Other projects are read only if a text seems to name one."""
    rendered, steps, projects = [], 0, None
    for text in texts:
        html = None
        if steps < STEPS_A_PAGE and _first_steps(text) <= STEPS_A_TEXT:
            keys = {match["project"] for match in re.finditer(_KEY, text)}
            if keys - {project}:
                projects = projects or {project, *(each.key for each in all_projects())}
                keys &= projects
            html, spent = _cached(text, project, keys)
            steps += spent
        if html is None:
            html = f'<pre tabindex="0">{escape(text, quote=False)}</pre>'
        rendered.append(mark_safe(html))
    return rendered


def link_to(attachment: Attachment) -> str:
    """Return the Markdown that shows an attached image, or links to any other file."""
    name = re.sub(r"([][\\`*<])", r"\\\1", attachment.name)
    return f"{'!' if attachment.image_type else ''}[{name}](attachment:{attachment.id})"


def find_item(text: str, place: int, seen: str = "") -> Item | None:
    """Return the checklist item at a place, counted from 0, or else the one with the mark seen."""
    items = [
        Item(block.map[0], _item_text(block.children), "checked" in block.children[0].content)
        for block in _blocks(text)
        # Raw HTML is off, so only a checkbox makes such a token.
        if block.map and block.children and block.children[0].type == "html_inline"
    ]
    for candidates in (items[place : place + 1], items if seen else []):
        found = [item for item in candidates if seen in ("", mark(item.text))]
        if len(found) == 1:
            return found[0]
    return None


def with_tick(text: str, item: Item, done: bool) -> str:
    lines = io.StringIO(text, newline="").readlines()
    lines[item.line] = re.sub(r"\[[ xX]\]", "[x]" if done else "[ ]", lines[item.line], count=1)
    return "".join(lines)


def mentions(text: str) -> set[str]:
    """Return what follows each @ outside code, in lower case."""
    if "@" not in text:
        return set()
    inline = (token for block in _blocks(text) for token in block.children or ())
    prose = (token.content for token in inline if token.type == "text")
    return {match["handle"].lower() for each in prose for match in re.finditer(_MENTION, each)}


def _cached(text: str, project: str, keys: set[str]) -> tuple[str | None, int]:
    """Return a text's HTML, or None if it is too complex, and the steps that it takes."""
    # What reverse() returns depends on the workspace.
    digest = sha256(repr((text, project, sorted(keys), workspace_root())).encode()).hexdigest()
    if result := _cache.get(digest):
        return result  # type: ignore[no-any-return]
    work = Work()
    env = {"project": project, "keys": keys, "links": 0, "work": work}
    try:
        with _locks[hash(workspace_root()) % len(_locks)]:
            html = _cleaner.clean(_parser.renderer.render(_parse(text, env), _parser.options, env))
    except TooComplex:
        html, work.steps = None, STEPS_A_TEXT
    if html is None or len(html.encode()) <= LARGEST_CACHED:
        _cache.set(digest, (html, work.steps))
    return html, work.steps


def _blocks(text: str) -> list[Token]:
    """Parse a text. One that is too complex is shown as code is, and so has no markup."""
    try:
        return _parse(text, {"work": Work()})
    except TooComplex:
        return []


def _parse(text: str, env: dict[str, Any]) -> list[Token]:
    env["work"].spend(_first_steps(text))
    # A table's short rows are filled out to the width of its rule.
    for block in text.split("\n\n") if "|" in text else ():
        if (rule := _TABLE_RULE.search(block)) and (
            rule[0].count("|") * block.count("\n", rule.end()) > STEPS_A_TEXT
        ):
            raise TooComplex
    return _parser.parse(text, env)


def _first_steps(text: str) -> int:
    """Count what the parser goes through before it calls any rule."""
    lines = max(text.count("\n"), text.count("\r"))
    # Addresses are slow to recognise.
    addresses = 5 * (text.count("@") + text.count("//"))
    return len(text) // CHARACTERS_A_STEP + lines + text.count("|") + text.count("[") + addresses


def _count_block(state: Any, *lines: Any) -> bool:
    """Count a block or a table's row, with the cells that the parser filled in for the last."""
    work = state.env["work"]
    work.spend(1 + (len(state.tokens) - work.tokens) // 2)
    work.tokens = len(state.tokens)
    if state.level >= DEEPEST - 2:
        raise TooComplex
    return False


def _count_inline(state: Any, silent: bool) -> bool:
    state.env["work"].spend(1)
    return False


def _item_text(tokens: list[Token]) -> str:
    return "".join(token.content for token in tokens[1:]).strip()


def _checkbox(renderer: Any, tokens: list[Token], at: int, options: Any, env: Any) -> str:
    checked = " checked" if "checked" in tokens[at].content else ""
    return f'<input value="{mark(_item_text(tokens))}"{checked}>'


def _cell(renderer: Any, tokens: list[Token], at: int, options: Any, env: Any) -> str:
    side = str(tokens[at].attrs.get("style", "")).removeprefix("text-align:")
    return f'<{tokens[at].tag} class="align-{side}">' if side else f"<{tokens[at].tag}>"


def _text(renderer: Any, tokens: list[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    def link(match: re.Match[str]) -> str:
        if match["special"]:
            return escape(match[0])
        env["work"].spend(5)
        if match["handle"]:
            return f"<strong>{escape(match[0])}</strong>"
        if match["project"] not in env["keys"]:
            return match[0]
        path = reverse("issue", args=[match["project"], int(match["number"])])
        return f'<a href="{path}">{match[0]}</a>'

    text = tokens[at].content
    return escape(text) if env["links"] else _REFERENCE.sub(link, text)


def _link(renderer: Any, tokens: list[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    token = tokens[at]
    env["links"] += token.nesting
    if token.nesting < 0:
        return "</a>"
    url = _address(token, "href", env)
    return f'<a href="{escape(_file_url(url, env) or url)}">'


def _image(renderer: Any, tokens: list[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    """Show attached images. Any other becomes a link, so that its host learns of no reader."""
    url, name = _address(tokens[at], "src", env), escape(tokens[at].content or "Image")
    if file := _file_url(url, env):
        return f'<img src="{file}" alt="{name}">'
    return name if env["links"] else f'<a href="{escape(url)}">{name}</a>'


def _address(token: Token, name: str, env: dict[str, Any]) -> str:
    """A reference's address is written once, and output wherever it is used."""
    url = str(token.attrs[name])
    env["work"].spend(2 + len(url) // CHARACTERS_A_STEP)
    return url


def _file_url(url: str, env: dict[str, Any]) -> str | None:
    match = FILE.fullmatch(url)
    return match and reverse("file", args=[env["project"], match[1]])


_parser = MarkdownIt("gfm-like", {"html": False, "breaks": True, "maxNesting": DEEPEST})
_parser.use(tasklists_plugin)
# Rules that match nothing. `alt` has the first also called for each line within these blocks.
_parser.block.ruler.before(
    "table", "count", _count_block, {"alt": ["paragraph", "reference", "blockquote", "list"]}
)
_parser.inline.ruler.before("text", "count", _count_inline)
assert _parser.linkify
# Without this, file names such as setup.py would become links.
_parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
_parser.add_render_rule("text", _text)
_parser.add_render_rule("link_open", _link)
_parser.add_render_rule("link_close", _link)
_parser.add_render_rule("image", _image)
_parser.add_render_rule("html_inline", _checkbox)
_parser.add_render_rule("th_open", _cell)
_parser.add_render_rule("td_open", _cell)

_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS | {"input"},
    attributes={
        "a": {"href"},
        "img": {"src", "alt"},
        "ol": {"start"},
        "input": {"checked", "value"},
    },
    allowed_classes={cell: {"align-left", "align-center", "align-right"} for cell in ("th", "td")},
    set_tag_attribute_values={
        "input": {"type": "checkbox", "disabled": "", "aria-label": "Done"},
        "img": {"loading": "lazy"},
        # These scroll sideways, which a keyboard must be able to do too.
        "pre": {"tabindex": "0"},
        "table": {"tabindex": "0"},
    },
    url_schemes={"http", "https", "mailto"},
)
