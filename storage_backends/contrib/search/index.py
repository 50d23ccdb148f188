"""A search index: a document type, the children whose text finds it, and their words."""

from collections.abc import Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from itertools import count

from django.core.cache.backends.locmem import LocMemCache
from django.dispatch import Signal
from pydantic import BaseModel

from storage_backends import keys
from storage_backends.contract import Record
from storage_backends.contrib.search.manifests import Manifest
from storage_backends.contrib.search.segments import FORMAT, Entry
from storage_backends.contrib.search.words import as_one_word, words
from storage_backends.documents.records import read
from storage_backends.documents.schema import BaseDocument, Schema, group_in
from storage_backends.slots import SLOTS, slot_of
from storage_backends.store import current_store

# `name`, `slot` and `verify`: a worker should call update_index() for the active tenant.
indexing_wanted = Signal()

# A process asks for indexing after this many changes to a slot, and for searches this often.
CHANGES_BEFORE_INDEXING, SECONDS_BETWEEN_REQUESTS = 200, 10
# A value up to this long ranks first when it is the whole query.
EXACT_LENGTH = 500

_recent = LocMemCache("search-indexing", {"OPTIONS": {"MAX_ENTRIES": 10_000}})


@dataclass(frozen=True)
class Source:
    """A document type's searched fields."""

    schema: Schema
    fields: Sequence[str]
    # For a child, the fields that hold its parent's key.
    parent_key: Sequence[str] | None
    mark: str

    def texts(self, document: BaseDocument) -> list[list[str]]:
        return [list(_texts(self.schema.value(document, name))) for name in self.fields]

    def owner(self, document: BaseDocument) -> str:
        """Return the encoded key fields of the document that this one's text finds."""
        names = self.schema.key if self.parent_key is None else self.parent_key
        return keys.join(self.schema.value(document, name) for name in names)


class SearchIndex:
    def __init__(self, schema: Schema) -> None:
        self.name, self.prefix = schema.name, schema.prefix
        self.slots: Sequence[int] = SLOTS if schema.group else [slot_of(keys.part(None))]
        # The sparse index of the records that the segments have yet to take in.
        self.pending = f"{schema.name}._search"
        # By the prefix of their keys.
        self.sources: dict[str, Source] = {}

    @property
    def marks(self) -> list[str]:
        return sorted(source.mark for source in self.sources.values())

    def manifest(self, slot: int) -> Manifest:
        return Manifest.read(self.name, slot, as_one_word(f"{FORMAT} {self.marks}"))

    def entry(self, key: str, record: Record | None) -> Entry:
        """Return the words of a document of any of the sources, or of a deleted one."""
        if record is None:
            return Entry(key)
        source = next(each for prefix, each in self.sources.items() if key.startswith(prefix))
        document = read(source.schema.document, record.value, record.detail)
        fields = [list(filter(None, map(words, texts))) for texts in source.texts(document)]
        values = [value for field in fields for value in field]
        if source.parent_key is not None:
            owner = self.prefix + group_in(key) + source.owner(document)
            return Entry(key, owner, text=" ".join(values))
        exact = (as_one_word(value) for value in values if len(value) <= EXACT_LENGTH)
        return Entry(key, key, " ".join(exact), " ".join(fields[0]), " ".join(values))

    def ask(self, slot: int, *, verify: bool = False) -> None:
        indexing_wanted.send(None, name=self.name, slot=slot, verify=verify)

    def ask_now_and_then(self, slot: int, *, verify: bool) -> None:
        asked = f"{current_store().tenant}:{self.name}:{slot}:{verify}"
        if _recent.add(asked, True, SECONDS_BETWEEN_REQUESTS):
            self.ask(slot, verify=verify)

    def count_change(self, slot: int) -> None:
        if not next(_changes(current_store().tenant, self.name, slot)) % CHANGES_BEFORE_INDEXING:
            self.ask(slot)


@lru_cache(maxsize=10_000)
def _changes(tenant: str, index: str, slot: int) -> Iterator[int]:
    """Return this process's counter. Losing one only puts the request for indexing off."""
    return count(1)


def _texts(value: object) -> Iterator[str]:
    match value:
        case None:
            pass
        case Enum():
            yield from _texts(value.value)
        case BaseModel():
            yield from _texts(vars(value))
        case Mapping():
            yield from _texts(list(value.values()))
        case AbstractSet():
            yield from sorted(_texts(list(value)))
        case list() | tuple():
            yield from (text for each in value for text in _texts(each))
        case _:
            yield str(value)
