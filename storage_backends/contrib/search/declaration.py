"""Meta.search: what it declares, and what it adds to a save, a delete and a backfill."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from storage_backends import envelope, keys
from storage_backends.contract import Record
from storage_backends.contrib.search.finding import ranked_keys
from storage_backends.contrib.search.index import SearchIndex, Source
from storage_backends.contrib.search.manifests import PREFIX
from storage_backends.contrib.search.words import as_one_word
from storage_backends.documents.declarations import Extension, extensions
from storage_backends.documents.records import read
from storage_backends.documents.references import registry
from storage_backends.documents.schema import BaseDocument, Schema, group_in
from storage_backends.errors import Conflict, InvalidQuery


@dataclass(frozen=True)
class FindsParent:
    """As Meta.search, has these fields' text find a parent. `key` names the fields with its key."""

    parent: type[BaseDocument]
    fields: Sequence[str]
    key: Sequence[str] = field(kw_only=True)


class Searched(Extension):
    def __init__(self, schema: Schema, declared: Any) -> None:
        if mistake := _mistake(schema, declared):
            raise ImproperlyConfigured(f"{schema.document.__name__}: Meta.search {mistake}.")
        self.schema = schema
        self.index: SearchIndex
        if isinstance(declared, FindsParent):
            self.index = declared.parent.__schema__.extensions["search"].index
            fields, parent_key = declared.fields, declared.key
        else:
            self.index, fields, parent_key = SearchIndex(schema), declared, None
        digest = as_one_word(repr((self.index.name, list(fields), list(parent_key or ()))))
        mark = f"{schema.name}._search.{digest[:8]}@{schema.version}"
        self.source = self.index.sources[schema.prefix] = Source(schema, fields, parent_key, mark)
        self.marks = frozenset([mark])

    def finder(self, text: str) -> Callable[[Sequence[object] | None], Iterator[str]]:
        """Return what yields the record keys of the matches in some groups, best first."""
        if self.source.parent_key is not None:
            parent = self.index.sources[self.index.prefix].schema.document.__name__
            raise InvalidQuery(f"This text finds its parent. Use {parent}.objects.search().")
        return partial(ranked_keys, self.index, text)

    def index_keys(self, key: str, document: Any, old: Record | None) -> dict[str, str]:
        if old and self.index.pending not in old.indexes:
            before, source = read(self.schema.document, old.value, old.detail), self.source
            if all(view(before) == view(document) for view in (source.texts, source.owner)):
                return {}
        _, kind, group, rest = key.split(keys.END, 3)
        return {self.index.pending: keys.END.join([group, kind, rest])}

    def tombstone(self, key: str, commit_id: str) -> Record:
        name = keys.part(as_one_word(key + commit_id))
        value, detail = envelope.Envelope(1, commit_id, [commit_id], {"key": key}, {}).pack()
        position = {self.index.pending: group_in(key) + keys.END + name}
        return Record(PREFIX + keys.part(self.index.name) + name, value, detail, position)

    def committed(self, slot: int, record: Record | None) -> None:
        if record is None or self.index.pending in record.indexes:
            self.index.count_change(slot)

    def rebuild(self, slot: int) -> None:
        while slot in self.index.slots:
            with suppress(Conflict):
                (manifest := self.index.manifest(slot)).empty()
                manifest.save()
                self.index.ask(slot)
                return


extensions["search"] = Searched


def search_indexes() -> dict[str, SearchIndex]:
    """Return this release's indexes, by the name of the type that each finds."""
    declared = (cls.__schema__.extensions.get("search") for cls in registry.values())
    return {each.index.name: each.index for each in declared if each}


def _mistake(schema: Schema, declared: Any) -> str:
    is_child = isinstance(declared, FindsParent)
    fields, key = (declared.fields, declared.key) if is_child else (declared, [])
    if not (fields and isinstance(fields, list | tuple) and isinstance(key, list | tuple)):
        return 'must be a list such as ["name"], or FindsParent(Parent, ["text"], key=["parent"])'
    for name in (*fields, *key):
        if not (isinstance(name, str) and schema.has(name)):
            return f"names {name!r}, which is not a field or property"
    if is_child:
        parent = declared.parent.__schema__
        searched = parent.extensions.get("search")
        if not searched or searched.source.parent_key is not None:
            return f"finds {parent.document.__name__}, which needs a list as its own Meta.search"
        if len(key) != len(parent.key) or bool(parent.group) != bool(schema.group):
            return f"needs its parent's group, and in `key` a field for each of {list(parent.key)}"
    return ""
