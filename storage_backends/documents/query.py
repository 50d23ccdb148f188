"""Lazy, immutable queries in Django's vocabulary, bound to the tenant that built them."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from operator import itemgetter
from typing import Any, Generic, Self, TypeVar

from django.core.signing import BadSignature, Signer

from storage_backends import limits
from storage_backends.documents import merge
from storage_backends.documents.lookups import Filter, operand_of, parse_filter
from storage_backends.documents.loops import Loop
from storage_backends.documents.merge import Row
from storage_backends.documents.planner import Plan, Position, plan
from storage_backends.documents.records import Origin, load
from storage_backends.documents.schema import BaseDocument, Column, column
from storage_backends.errors import DoesNotExist, InvalidCursor, InvalidQuery
from storage_backends.store import Destination, current_store

D = TypeVar("D", bound=BaseDocument)

# Matches are rare once a page has gone through this many rows, and this many more for each match.
ROWS_BEFORE_SHORTLIST, RARE = 30, 25


@dataclass(frozen=True)
class Page(Generic[D]):
    items: list[D]
    # Pass this as `after` for the following page. None at the end.
    next: str | None


@dataclass(frozen=True)
class Query(Generic[D]):
    document: type[D]
    tenant: str
    conditions: tuple[Filter, ...] = ()
    ordering: tuple[Column, ...] = ()
    scanning: bool = False
    details: bool = False
    shortlist: Callable[[], Iterable[D] | None] | None = None

    def filter(self, **lookups: Any) -> Self:
        """Narrow by equality, `__in`, `__gt`, `__gte`, `__lt`, `__lte` or `__contains`."""
        schema = self.document.__schema__
        added = (parse_filter(schema, name, value) for name, value in lookups.items())
        return replace(self, conditions=(*self.conditions, *added))

    def order_by(self, *fields: str) -> Self:
        ordering = tuple(map(column, fields))
        for name, _ in ordering:
            self.document.__schema__.check_field(name)
        return replace(self, ordering=ordering)

    def scan(self) -> Self:
        """Allow reading a whole group, or with no group named, every document of this type."""
        return replace(self, scanning=True)

    def with_details(self) -> Self:
        """Load Detail fields too. Such documents also save without being read again."""
        return replace(self, details=True)

    def with_shortlist(self, find: Callable[[], Iterable[D] | None]) -> Self:
        """Spare a page from reading a whole index when few of its rows pass the other filters.

        Only then is `find` called. It returns at least every match, or None if those are many.
        """
        return replace(self, shortlist=find)

    def get(self, **identity: Any) -> D:
        """Return the whole document with this group and key. Raises DoesNotExist."""
        if (document := self._one(identity, expected=True)) is None:
            raise DoesNotExist(f"{self.document.__schema__.label(identity)} does not exist.")
        return document

    def find(self, **identity: Any) -> D | None:
        """As get(), but None if there is no such document."""
        return self._one(identity, expected=False)

    def page(self, size: int, *, after: str | None = None) -> Page[D]:
        """Return up to `size` documents past a cursor. Raises InvalidCursor."""
        if size < 1:
            raise InvalidQuery("A page holds at least one document.")
        chosen = self._plan()
        position = self._read_cursor(chosen, after) if after else None
        found = self._leading(chosen, position, size + 1)
        more = len(found) > size
        cursor = self._signer(chosen).sign_object(found[size - 1][0].position) if more else None
        # Ranges are read one by one, so a document that changes meanwhile may be met twice.
        return Page(list({row.key: document for row, document in found[:size]}.values()), cursor)

    def first(self) -> D | None:
        return next((document for _, document in self._leading(self._plan(), None, 1)), None)

    def exists(self) -> bool:
        return self.first() is not None

    def count(self) -> int:
        """Read every match to count them. Keep a counter document for counts shown on pages."""
        return sum(1 for _ in self)

    def __iter__(self) -> Iterator[D]:
        """Stream every match once, holding a bounded number in memory."""
        chosen = self._plan()
        loop = Loop(current_store(self.tenant), chosen, self.details)
        for _, document in self._loaded(loop):
            current_store(self.tenant)
            if chosen.admits(document) and loop.still_holds(document):
                yield document

    def __bool__(self) -> bool:
        return self.exists()

    def _one(self, identity: dict[str, Any], *, expected: bool) -> D | None:
        store, schema = current_store(self.tenant), self.document.__schema__
        if self.conditions or identity.keys() != set(schema.identity):
            raise InvalidQuery(
                f"get() takes exactly the group and key of {self.document.__name__}: "
                f"{', '.join(schema.identity)}. For anything else use filter(...).first()."
            )
        schema.use(self.document)
        slot, key = schema.locate({n: operand_of(schema, n).exact(v) for n, v in identity.items()})
        if len(key) > limits.KEY_LENGTH:
            return None

        def read(to: Destination) -> D | None:
            record = to.partition.get(key) if expected else to.partition.get_many([key])[0]
            origin = Origin(self.tenant, key, record, to.placement.id)
            return load(self.document, record.value, origin) if record else None

        return store.read_slot(slot, read)

    def _plan(self) -> Plan:
        self.document.__schema__.use(self.document)
        return plan(self.document.__schema__, self.conditions, self.ordering, self.scanning)

    def _leading(self, chosen: Plan, after: Position | None, size: int) -> list[tuple[Row, D]]:
        """Return the first matches, from the shortlist if they prove rare and there is one."""
        store = current_store(self.tenant)
        rows = self._loaded(merge.rows(store, chosen, after, size, self.details))
        if not chosen.narrowing:
            return list(islice(rows, size))
        found: list[tuple[Row, D]] = []
        find = self.shortlist
        for seen, (row, document) in enumerate(rows, 1):
            if chosen.admits(document):
                found.append((row, document))
                if len(found) == size:
                    break
            elif find and seen >= ROWS_BEFORE_SHORTLIST + RARE * len(found):
                if (few := find()) is not None:
                    return heapq.nsmallest(size, _listed(chosen, after, few), key=itemgetter(0))
                find = None
        return found

    def _loaded(self, rows: Iterable[Row]) -> Iterator[tuple[Row, D]]:
        for row in rows:
            origin = Origin(self.tenant, row.key, row.record, row.placement)
            yield row, load(self.document, row.value, origin)

    def _read_cursor(self, chosen: Plan, cursor: str) -> Position:
        try:
            return Position(*self._signer(chosen).unsign_object(cursor))
        except (BadSignature, UnicodeError) as error:
            raise InvalidCursor(
                "This cursor is damaged or belongs to another query. Start from the first page."
            ) from error

    def _signer(self, chosen: Plan) -> Signer:
        """Return a signer salted with the tenant and the plan, so that a cursor outlasts a move."""
        narrowing = sorted(
            (f.field, f.lookup, sorted(map(str, f.values))) for f in chosen.narrowing
        )
        return Signer(salt=ascii((self.tenant, chosen.order.name, chosen.branches, narrowing)))


def _listed(chosen: Plan, after: Position | None, few: Iterable[D]) -> Iterator[tuple[Row, D]]:
    """Yield the matches among these documents with the rows that the index has for them."""
    for document in few:
        if chosen.admits(document) and (position := chosen.position_of(document, after)):
            _, key = chosen.schema.locate(vars(document))
            yield Row(position, key), document
