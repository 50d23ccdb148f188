"""Everything that a query has been told, and the plan that follows from it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from traceback import walk_stack
from typing import Any, NamedTuple

from django.db.models.expressions import OrderBy
from django.template import smartif

from storage_backends.documents import merge
from storage_backends.documents.lookups import Filter, with_spans
from storage_backends.documents.planner import Plan, Sort, groups_of, plan
from storage_backends.documents.records import read
from storage_backends.documents.schema import BaseDocument, Schema, column
from storage_backends.documents.terms import Namespace, Term, computed, forget_parents
from storage_backends.errors import InvalidQuery, MissingIndex
from storage_backends.store import Store, current_store

logger = logging.getLogger(__name__)


class Ranking(NamedTuple):
    name: str
    find: Callable[[Sequence[object] | None], Iterable[str]]


class Aggregate(NamedTuple):
    """One of Django's aggregates, taken apart."""

    function: str
    term: Term
    filters: Sequence[Filter] = ()
    distinct: bool = False
    default: Any = None


@dataclass(frozen=True)
class Selection:
    schema: Schema
    # None if it was built outside any tenant, and so runs in whichever is active.
    tenant: str | None = None
    filters: tuple[Filter, ...] = ()
    # The arguments of order_by(), or None for Meta.ordering.
    ordering: tuple[Any, ...] | None = None
    backwards: bool = False
    start: int = 0
    stop: int | None = None
    scanning: bool = False
    details: bool = False
    shortlist: Callable[[], Iterable[Any] | None] | None = None
    ranking: Ranking | None = None
    annotations: Mapping[str, Term] = field(default_factory=dict)
    # The annotations that results carry, as those of alias() do not.
    shown: tuple[str, ...] = ()
    prefetch: tuple[Any, ...] = ()
    # What values() selects, and how a row of those is shaped. None for whole documents.
    columns: Mapping[str, Term] | None = None
    shape: Callable[[dict[str, Any]], Any] = dict
    distinct: bool = False
    # What is computed for each distinct row of the columns, and the filters on the result.
    aggregates: Mapping[str, Aggregate] = field(default_factory=dict)
    having: tuple[Filter, ...] = ()
    # For a reverse accessor: its reference and document, and what prefetch_related() read for it.
    parent: tuple[Any, BaseDocument] | None = None
    prefetched: list[Any] | None = None
    # Whether this is `objects` itself, on which delete() is too easy a slip.
    is_manager: bool = False

    def but(self, **changes: Any) -> "Selection":
        """Return a changed copy. Every query makes several, and replace() is five times slower."""
        changed = object.__new__(Selection)
        vars(changed).update(vars(self), **changes)
        return changed

    @property
    def is_grouped(self) -> bool:
        """Whether a result stands for several documents."""
        return bool(self.aggregates or (self.distinct and self.columns))

    @property
    def store(self) -> Store:
        """The store that it runs in. Each run begins by asking."""
        forget_parents(store := current_store(self.tenant), self.schema)
        return store

    @property
    def scope(self) -> Namespace:
        return Namespace(self.schema, self.annotations, details=self.scanning)

    @property
    def row_scope(self) -> Namespace:
        """The names in the rows that values().annotate() gives."""
        terms = {name: computed(self.schema, name, itemgetter(name)) for name in self.aggregates}
        for name, term in (self.columns or {}).items():
            terms[name] = term._replace(of=itemgetter(name), reads=frozenset())
        return Namespace(self.schema, terms)

    @property
    def is_sliced(self) -> bool:
        return bool(self.start) or self.stop is not None

    def sliced(self, start: int, stop: int | None) -> "Selection":
        ends = [self.stop, None if stop is None else self.start + stop]
        end = min((each for each in ends if each is not None), default=None)
        start += self.start
        return self.but(start=start if end is None else min(start, end), stop=end)

    def unordered(self) -> "Selection":
        """Drop an order that neither decides a slice nor lets an index serve the filters."""
        if self.is_sliced or self.aggregates or not (self.ordering or self.schema.ordering):
            return self
        dropped = self.but(ordering=())
        try:
            dropped._plan(self.scanning)
        except MissingIndex:
            return self if self.ordering else dropped
        return dropped

    def sorts(self) -> list[Sort]:
        """Return the order that was asked for, or else the class's. Raises InvalidQuery."""
        ordering = self.ordering
        if ordering is None:
            by_default = not (self.aggregates or self.ranking)
            ordering = self.schema.ordering if by_default else ()
        scope = self.row_scope if self.aggregates else self.scope
        found = [sort for each in ordering for sort in _sorts(scope, each)]
        if self.aggregates and any(term.reads for term, _ in found):
            raise InvalidQuery("After values().annotate(), order by the names in its rows.")
        return [Sort(term, descending != self.backwards) for term, descending in found]

    def plan(self) -> Plan:
        """Raises MissingIndex unless an index serves the query, or scan() allows it."""
        self.schema.use(self.schema.document)
        try:
            chosen = self._plan(self.scanning)
        except MissingIndex as error:
            excuse(error)
            chosen = self._plan(scan=True)
        terms = [*self.annotations.values(), *(self.columns or {}).values()]
        used: list[Filter | Term] = [*self.filters, *terms, *(each.term for each in chosen.sort)]
        if any(not each.reads.isdisjoint(self.schema.detail_fields) for each in used):
            chosen = replace(chosen, details=True)
        if self.schema.expires:
            alive = Filter("", "alive", (), lambda each: not self.schema.is_expired(each))
            return replace(chosen, narrowing=[*chosen.narrowing, alive])
        return chosen

    def matches(self, document: BaseDocument) -> bool:
        return all(each.matches(document) for each in self.filters) and not (
            self.schema.expires and self.schema.is_expired(document)
        )

    def _plan(self, scan: bool) -> Plan:
        schema, sorts = self.schema, self.sorts()
        filters = list(with_spans(self.scope, self.filters))
        if self.ranking:
            groups = groups_of(schema, filters)
            rest = [f for f in filters if not (f.field == schema.group and f.values is groups)]
            source = partial(self.ranking.find, groups)
            ranked = Plan(schema, schema.by_key, (), rest, depth=1, source=source, sort=sorts)
            return replace(ranked, alternative=partial(self._unranked, filters) if rest else None)
        if self.ordering is not None or not sorts:
            return plan(schema, filters, sorts, scan)
        # Meta.ordering has no say in which filters are served.
        ordered = plan(schema, filters, sorts, scan=True)
        if ordered.depth and not ordered.narrowing:
            return ordered
        try:
            narrowest = plan(schema, filters, (), scan)
        except MissingIndex:
            if ordered.sort or (ordered.narrowing and not ordered.depth):
                raise
            return ordered
        if ordered.sort and not narrowest.depth:
            return plan(schema, filters, sorts, scan)
        return replace(narrowest, sort=sorts) if narrowest.depth > ordered.depth else ordered

    def _unranked(self, filters: Sequence[Filter]) -> Iterator[str | None]:
        if self.shortlist and (few := self.shortlist()) is not None:
            yield from (self.schema.locate(vars(each))[1] for each in few)
            return
        chosen = plan(self.schema, filters, (), scan=True)
        for row in merge.rows(self.store, chosen, None, merge.LARGEST_DETAILED_READ, False):
            passes = not chosen.narrowing or chosen.admits(read(self.schema.document, row.value))
            yield row.key if passes else None


def excuse(error: MissingIndex) -> None:
    """Raise the error, unless an operator of a template's `if` would take it for False."""
    if not any(frame.f_code.co_filename == smartif.__file__ for frame, _ in walk_stack(None)):
        raise error
    logger.error("A template's {%% if %%} had to scan. %s", error)


def _sorts(scope: Namespace, source: Any) -> list[Sort]:
    if isinstance(source, OrderBy):
        term = scope.term(source.get_source_expressions()[0])
        sort = Sort(term, source.descending)
        if not (source.nulls_first if sort.descending else source.nulls_last):
            return [sort]
        is_none = term._replace(name=f"{term.name}__isnull", of=lambda d: term.of(d) is None)
        return [Sort(is_none, sort.descending), sort]
    name, descending = column(source) if isinstance(source, str) else (source, False)
    names = scope.schema.identity if name == "pk" and scope.term(name).name == "pk" else [name]
    return [Sort(scope.term(each), descending) for each in names]
