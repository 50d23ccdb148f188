"""Sort and deduplicate any number of items in bounded memory."""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeVar

from storage_backends import keys
from storage_backends.errors import InvalidQuery
from storage_backends.spool import Spool

T = TypeVar("T")

ITEMS_IN_MEMORY = 2000


def in_order(pairs: Iterable[tuple[str, T]]) -> Iterator[tuple[str, T]]:
    """Yield pairs by their keys, keeping the order of ties. All are read before the first."""
    rest = iter(pairs)
    first = list(islice(rest, ITEMS_IN_MEMORY))
    if len(first) < ITEMS_IN_MEMORY:
        yield from sorted(first, key=itemgetter(0))
        return
    spool = Spool()
    # A control character sorts before any character of a key.
    spool.put(
        (f"{key}\t{number:012}", pickle.dumps(item))
        for number, (key, item) in enumerate(chain(first, rest))
    )
    for key, item in spool:
        yield key[:-13], pickle.loads(item)


def identity_of(value: Any) -> str:
    """Return text that equal values share. It sorts as they do, if they can be in a key."""
    if isinstance(value, list | tuple):
        return f"[{''.join(map(identity_of, value))}]"
    if isinstance(value, Mapping | Set):
        members = value.items() if isinstance(value, Mapping) else value
        return identity_of(sorted(map(identity_of, members)))
    try:
        return keys.part(value)
    except InvalidQuery:
        return keys.part(repr(value))


class Seen:
    """A set of keys that moves to disk as it grows."""

    def __init__(self) -> None:
        self._recent: set[str] = set()
        self._earlier: Spool | None = None

    def __contains__(self, key: str) -> bool:
        return key in self._recent or (self._earlier is not None and key in self._earlier)

    def add(self, key: str) -> bool:
        """Add a key, and say whether it is new."""
        if key in self:
            return False
        if len(self._recent) == ITEMS_IN_MEMORY:
            self._earlier = self._earlier or Spool()
            self._earlier.put((each, None) for each in self._recent)
            self._recent.clear()
        self._recent.add(key)
        return True
