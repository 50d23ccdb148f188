"""A head's list of its group's latest commits to cached documents. This is a stored format.

An entry is the start of a commit's id, then the documents' keys, all separated by spaces. A key
leaves out what the whole group shares, and follows a hyphen if the document was deleted.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from storage_backends import keys

# Cosmos DB charges for a head's size with every commit.
LONGEST_LOG, LONGEST_ENTRY = 300, 200
ID_LENGTH = 10
# In place of the keys: any document may have changed.
EVERYTHING = "*"

# By record key, the start of the revision that a commit gave it, or None if it was deleted.
Changed = Mapping[str, str | None]


def appended(log: Sequence[str], commit_id: str, saved: Mapping[str, bool] | None) -> list[str]:
    """Add a commit that saved or deleted these record keys, or with None may have changed any."""
    names = [("" if exists else "-") + _short(key) for key, exists in (saved or {}).items()]
    listed = " ".join(names)
    if not 0 < len(listed) <= LONGEST_ENTRY:
        listed = EVERYTHING
    # The oldest entry only says which commit the next one followed.
    entries = [*(log or [""]), f"{commit_id[:ID_LENGTH]} {listed}"]
    while len(entries) > 2 and sum(map(len, entries[1:])) > LONGEST_LOG:
        del entries[0]
    return [_id(entries[0]), *entries[1:]]


def latest(log: Sequence[str]) -> str:
    return _id(log[-1]) if log else ""


def names_its_keys(log: Sequence[str]) -> bool:
    """Say whether the latest commit lists what it changed."""
    return log[-1].partition(" ")[2] != EVERYTHING


def commits(log: Sequence[str], group: str) -> Iterator[tuple[str, str, Changed | None]]:
    """Yield each commit of an encoded group, the one before it, and what it changed, if known."""
    for before, entry in pairwise(log):
        id, *names = entry.split(" ")
        changed = {_whole(n.lstrip("-"), group): None if n[0] == "-" else id for n in names}
        yield id, _id(before), None if names == [EVERYTHING] else changed


def _id(entry: str) -> str:
    return entry.partition(" ")[0]


def _short(key: str) -> str:
    _, kind, _, rest = key.split(keys.END, 3)
    return kind + keys.END + rest


def _whole(short: str, group: str) -> str:
    kind, _, rest = short.partition(keys.END)
    return keys.CONTENT + kind + keys.END + group + rest
