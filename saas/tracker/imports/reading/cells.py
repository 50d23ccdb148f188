"""How values are written inside a cell, in both directions, so that an export reads back."""

import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

_SIGN = "[=+@＝＋＠－-]"
_OPENS_FORMULA = re.compile(rf"'*[\t\r]|['\s]*{_SIGN}")
# Where its locale expects another separator, a spreadsheet misreads the quotes and starts a cell
# at a semicolon, tab or line break. After a line break "-" is spared: it is every Markdown list.
_BEFORE_FORMULA = rf"([;\t](?=['\"]*{_SIGN})|[\r\n](?=['\"]*=))"
_UNGUARDED = re.compile(_BEFORE_FORMULA)
_GUARDED = re.compile(_BEFORE_FORMULA + "'")

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_LABEL = re.compile(r'\s*(?:"((?:[^"]|"")*)"\s*(?=[,;]|$)|([^,;]+))')
_JIRA_COMMENT = re.compile(r"([^;\n]{0,30}\d:\d\d[^;\n]{0,12});([^;\n]{0,200});(.*)", re.DOTALL)
_PIVOTAL_COMMENT = re.compile(r"(.*) \(([^()\n]{1,200}) - (\w{3} \d\d?, \d{4})\)", re.DOTALL)
_ADDRESS = re.compile(r"(?<![^\s<>,;/])[^\s<>@,;/]+@[^\s<>@,;/]+")
_BETWEEN_PEOPLE = re.compile(r"[;\n|]| (?:and|[&+/]) ")
_LINK = re.compile(r"(?:([^\W\d][^\d#]{0,30}) )?#?((?:[A-Za-z]\w{0,30}-)?\d{1,30})")


class WrittenComment(TypedDict):
    author: str
    created: str
    text: str


_COMMENTS = TypeAdapter(list[WrittenComment])
_FIELDS = TypeAdapter(dict[str, str])


def guard(text: str) -> str:
    """Put an apostrophe wherever a spreadsheet could see a formula begin."""
    text = _UNGUARDED.sub(r"\1'", text)
    return "'" + text if _OPENS_FORMULA.match(text) else text


def unguard(text: str) -> str:
    if "'" not in text:
        return text
    return _GUARDED.sub(r"\1", text.removeprefix("'") if _OPENS_FORMULA.match(text) else text)


def tidy(text: str) -> str:
    """Remove the differences that come from how a file was saved."""
    text = unicodedata.normalize("NFC", text)
    if not text.isprintable():
        text = _INVISIBLE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\xa0", " ").strip()


def plain_key(text: str) -> str:
    """Drop the ".0" that pandas adds to the numbers in a column with gaps."""
    return re.sub(r"^(\d+)\.0$", r"\1", text)


def join_labels(labels: Iterable[str]) -> str:
    return ", ".join(
        '"{}"'.format(label.replace('"', '""')) if re.search('[,;"]', label) else label
        for label in labels
    )


def split_labels(text: str) -> list[str]:
    labels = (quoted.replace('""', '"') or plain.strip() for quoted, plain in _LABEL.findall(text))
    return [label for label in labels if label.strip()]


def split_people(text: str) -> list[str]:
    """Split a list of people, but not "Surname, Name"."""
    people: list[str] = []
    for part in _BETWEEN_PEOPLE.split(text):
        names = [name.strip() for name in part.split(",")]
        if len(addresses := _ADDRESS.findall(part)) > 1:
            people += names if len(names) == len(addresses) else addresses
        elif len(names) == 2 and not (
            "@" in names[0] or part.islower() or (all(" " in n for n in names) and not addresses)
        ):
            people.append(part.strip())
        else:
            people += names
    return [name for name in people if name]


def split_links(text: str) -> list[tuple[str, str]]:
    """Return the wording and key of each link in "Blocks #7, WEB-3", if it is such a list."""
    if re.fullmatch(r"[\d ]+", text):  # Bugzilla's way.
        text = ",".join(text.split())
    text = plain_key(text)
    links = [_LINK.fullmatch(part.strip()) for part in re.split(r"[,;\n]", text) if part.strip()]
    return [(link[1] or "", link[2]) for link in links if link] if all(links) else []


def split_fields(text: str) -> dict[str, str] | None:
    with suppress(ValidationError):
        return _FIELDS.validate_json(text)
    return None


def join_comments(comments: list[WrittenComment]) -> str:
    return json.dumps(comments, ensure_ascii=False) if comments else ""


def split_comments(text: str) -> list[WrittenComment]:
    """Read an export's list of comments, or the single one that other tools put in a cell."""
    if text.startswith("[{"):
        with suppress(ValidationError):
            return _COMMENTS.validate_json(text)
    if jira := _JIRA_COMMENT.fullmatch(text):
        return [{"created": jira[1], "author": jira[2], "text": jira[3]}]
    if pivotal := _PIVOTAL_COMMENT.fullmatch(text):
        return [{"text": pivotal[1], "author": pivotal[2], "created": pivotal[3]}]
    return [{"text": text, "author": "", "created": ""}]
