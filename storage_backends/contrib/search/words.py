"""Turn text in any script into words that ignore case and accents.

Segments store these words, so a change here needs a new segments.FORMAT.
"""

import re
import unicodedata
from hashlib import sha256

MOST_TERMS = 12

# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel points, and emoji variations.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]")
# Letters whose stroke or ligature Unicode does not take apart.
_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe"}
# In these scripts no space marks a word's edge. So each character is a word, and a search
# looks for them in a row: Thai and Lao, Burmese, Khmer, kana, Han, and Hangul.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff]"
)
# The signs that end a name such as C++, C# or A+ are part of it. Any other parts two words.
_SIGNS = re.compile(r"(?<=[^\W\d])(\+\+|[+#](?!\w))|[+#]")


def words(text: str) -> str:
    """Return the words of a text, with one space between each two."""
    folded = unicodedata.normalize("NFKC", text).translate(_FOLDED)
    if "+" in folded or "#" in folded:
        folded = _SIGNS.sub(r"\1 ", folded)
    return " ".join(folded.split())


def as_one_word(phrase: str) -> str:
    """Return a word that stands for exactly these words."""
    return sha256(phrase.encode()).hexdigest()[:16]


def terms(query: str) -> list[str]:
    """Split a query at spaces, except between quotes. Each term is one or more words."""
    found = (words(term) for term in re.findall(r'"[^"]*"|\S+', query))
    return list(dict.fromkeys(filter(None, found)))[:MOST_TERMS]


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        folded = _fold(chr(code))
        # Keeping only the common planes bounds this table.
        if code <= 0xFFFF:
            self[code] = folded
        return folded


def _fold(char: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", char.casefold()))
    folded = "".join(_LETTERS.get(each, each) for each in unicodedata.normalize("NFC", bare))
    category = unicodedata.category(char)
    if category[0] in "LMN":
        return f" {folded} " if _UNSPACED.match(char) else folded
    if category == "So":
        return f" {char} "
    return char if char in "+#" else "" if category == "Cf" else " "


_FOLDED = _Folded()
