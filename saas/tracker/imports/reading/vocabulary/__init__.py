"""The words that trackers and people use for columns, statuses and priorities."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from saas.tracker.values import LinkKind

# Jira wraps some names, as in "Custom field (Story Points)" and "Inward issue link (Blocks)".
_CUSTOM = re.compile(
    r"(?:custom field|champs? personnalisés?|benutzerdefinierte\w* feld\w*|campo personalizado)"
    r" \((.+)\)",
    re.IGNORECASE,
)
_LINK = re.compile(
    r"(?:(inward|.*\b(?:entrant|eingehend))|outward|.*\b(?:sortant|saliente|ausgehend))"
    r"[^(]*\((.+)\)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Tool:
    name: str = ""
    statuses: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    # "wiki" or "html", if its texts are not Markdown.
    markup: str = ""
    # Its cells are to be kept exactly, apart from the escapes that guard against formulas.
    verbatim: bool = False


def fields_named(heading: str) -> dict[str, int]:
    """Return the fields that a column may hold, each with the heading's rank among its names."""
    if link := _LINK.fullmatch(unicodedata.normalize("NFKC", heading[:200])):
        kinds = {"blocks": LinkKind.BLOCKS, "duplicate": LinkKind.DUPLICATES}
        kind = kinds.get(fold(link[2]), LinkKind.RELATES_TO)
        return {(kind.opposite if link[1] else kind).value: 0}
    # Azure DevOps indents a tree of items across "Title 1", "Title 2" and so on.
    name = re.sub(r"(?<=^title)\d$", "", fold(heading))
    return _index("columns").get("epiclink" if name == "customfieldepiclink" else name, {})


def plain_name(heading: str) -> str:
    return custom[1] if (custom := _CUSTOM.fullmatch(heading)) else heading


def status_named(word: str, tool: Tool) -> str | None:
    return tool.statuses.get(fold(word)) or _meaning("statuses", word)


def priority_named(word: str) -> str | None:
    return _meaning("priorities", word)


def means_blank(word: str) -> bool:
    # With its punctuation: "Na" is a name, and "N/A" is not.
    return word.casefold().strip("()<>[]") in _blanks()


def means_total(title: str) -> bool:
    return len(title) < 20 and fold(title) in _index("footers")


def tool_with(headings: Iterable[str]) -> Tool:
    present = set(map(fold, headings))
    for name, entry in _load("tools").items():
        if any(present.issuperset(map(fold, signature)) for signature in entry["signatures"]):
            return Tool(name, **{key: entry[key] for key in entry.keys() - {"signatures"}})
    return Tool()


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """Reduce a word to its letters and digits, or, if it has none, to its symbols."""
    plain = unicodedata.normalize("NFKD", word.casefold())
    return re.sub(r"[^\w%#]|_", "", plain) or plain.strip().rstrip("\ufe0f")


@lru_cache(maxsize=4096)
def _meaning(vocabulary: str, word: str) -> str | None:
    unnumbered = re.sub(r"^[Pp]?\d+\W+(?=\w)", "", word)  # "2 - High"
    return next(iter(_index(vocabulary).get(fold(unnumbered), ())), None)


@cache
def _index(vocabulary: str) -> dict[str, dict[str, int]]:
    index: dict[str, dict[str, int]] = {}
    damaged: dict[str, dict[str, int]] = {}
    for meaning, words in _load(vocabulary).items():
        for rank, word in enumerate(words):
            index.setdefault(fold(word), {}).setdefault(meaning, rank)
            # Some exports lose their accented letters on the way: "Priorité" becomes "Priorit".
            if len(remains := fold(word.encode("ascii", "ignore").decode())) > 1:
                damaged.setdefault(remains, {}).setdefault(meaning, rank)
    return damaged | index


@cache
def _blanks() -> set[str]:
    return {word.casefold() for word in _load("blanks")["blank"]}


@cache
def _load(vocabulary: str) -> dict[str, Any]:
    return tomllib.loads((files(__name__) / f"{vocabulary}.toml").read_text("utf-8"))
