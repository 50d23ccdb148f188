"""The methods that read, in Django's vocabulary, which queries of documents and of values share."""

from collections import namedtuple
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, Self, TypeVar, cast, overload
from weakref import WeakKeyDictionary

from asgiref.sync import sync_to_async
from django.db.models import Aggregate, Q

from storage_backends.documents import aggregates, lookups, presenting, running
from storage_backends.documents.schema import BaseDocument
from storage_backends.documents.selection import Ranking, Selection
from storage_backends.documents.terms import Namespace, Term
from storage_backends.errors import InvalidQuery
from storage_backends.store import Store, active_tenant

D = TypeVar("D", bound=BaseDocument)
# What a query yields: a document, or a row of values.
R = TypeVar("R")

ASYNC_CHUNK = 100

_INSTEAD = {
    **dict.fromkeys(("add", "remove", "set", "clear"), "the child's own field, and save()"),
    "dates": 'annotate(month=TruncMonth("day")).values("month").annotate(Count("pk"))',
    "datetimes": 'annotate(hour=TruncHour("moment")).values("hour").annotate(Count("pk"))',
    "difference": "exclude()",
    "explain": "the MissingIndex error, which names what a query lacks",
    "extra": "annotate(), or a property",
    "intersection": "the & operator",
    "raw": "scan()",
    "select_for_update": "transact(), which runs again if another writer got there first",
    "union": "the | operator",
    "using": "tenants.enter(), since the tenant decides the store",
}


@dataclass(frozen=True)
class Page(Generic[R]):
    items: list[R]
    # Pass this as `after` for the following page. None at the end.
    next: str | None


class BaseQuery(Generic[D, R]):
    """A lazy, immutable query. It reads the store each time that it runs."""

    # Whatever the index, results come in a stable order. Paginator asks.
    ordered = True

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        # What len() read in each request, with the store's count of commits at the time.
        self._measured: WeakKeyDictionary[Store, tuple[int, list[R]]] | None = None

    @property
    def model(self) -> type[D]:
        return cast("type[D]", self._selection.schema.document)

    # Methods that return a query.

    def all(self) -> Self:
        return self._with()

    def none(self) -> Self:
        return self._with(filters=(lookups.NOTHING,))

    def filter(self, *conditions: Q, **fields: Any) -> Self:
        if not (conditions or fields):
            return self.all()
        chosen, condition = self._unsliced("filter"), Q(*conditions, *fields.items())
        if chosen.aggregates and condition.referenced_base_fields & _bases(chosen.aggregates):
            having = lookups.parse(chosen.row_scope, condition)
            if any(each.reads for each in having):
                raise InvalidQuery("Filter by an aggregate and by a field in separate calls.")
            return self._with(having=(*chosen.having, *having))
        return self._with(filters=(*chosen.filters, *lookups.parse(chosen.scope, condition)))

    def exclude(self, *conditions: Q, **fields: Any) -> Self:
        return self.filter(~Q(*conditions, *fields.items()))

    def order_by(self, *fields: Any) -> Self:
        self._unsliced("order")
        ordered = self._with(ordering=fields)
        ordered._selection.sorts()
        return ordered

    def reverse(self) -> Self:
        return self._with(backwards=not self._unsliced("reverse").backwards)

    def distinct(self) -> Self:
        """Drop repeated rows of values. Documents are distinct already."""
        self._unsliced("deduplicate")
        return self._with(distinct=True)

    def annotate(self, *unnamed: Any, **named: Any) -> Self:
        """Add computed values. After values(), an aggregate makes one row of each distinct one."""
        query = self
        for name, source in _by_name(unnamed, named).items():
            chosen = query._selection
            if not isinstance(source, Aggregate) or chosen.columns is None:
                query = query.alias(**{name: source})
                term = {name: query._selection.annotations[name]}
                columns = chosen.columns and {**chosen.columns, **term}
                query = query._with(shown=(*chosen.shown, name), columns=columns)
            elif chosen.is_sliced or name in chosen.columns:
                raise InvalidQuery("Give an aggregate a name of its own, and take any slice last.")
            else:
                added = {name: aggregates.aggregate_of(chosen.scope, source)}
                query = query._with(aggregates={**chosen.aggregates, **added})
        return query

    def alias(self, **named: Any) -> Self:
        """As annotate(), for values that only filters and orders use."""
        chosen = self._selection
        if taken := [n for n in named if n in self.model.model_fields or hasattr(self.model, n)]:
            raise InvalidQuery(f"{self.model.__name__} has a {taken[0]!r}. Choose another name.")
        if chosen.aggregates:
            raise InvalidQuery("Annotate with an expression before annotating with an aggregate.")
        terms = {name: _annotation(chosen.scope, source) for name, source in named.items()}
        return self._with(annotations={**chosen.annotations, **terms})

    def values(self, *fields: str, **named: Any) -> "Values[D, dict[str, Any]]":
        return self.annotate(**named)._values([*fields, *named], dict)

    @overload
    def values_list(self, field: Any, /, *, flat: Literal[True]) -> "Values[D, Any]": ...
    @overload
    def values_list(self, *fields: Any, named: Literal[True]) -> "Values[D, Any]": ...
    @overload
    def values_list(self, *fields: Any) -> "Values[D, tuple[Any, ...]]": ...
    def values_list(self, *fields: Any, flat: bool = False, named: bool = False) -> Any:
        if flat and (named or len(fields) != 1):
            raise InvalidQuery("flat=True takes exactly one field, and cannot be named.")
        return self._values(fields, _first if flat else _named if named else _tuple)

    def scan(self) -> Self:
        """Allow any filter, order or aggregate, by reading the whole group, or every group."""
        return self._with(scanning=True)

    def with_details(self) -> Self:
        """Load Detail fields too. Such documents also save without being read again."""
        return self._with(details=True)

    def with_shortlist(self, find: Callable[[], Iterable[D] | None]) -> Self:
        """Spare a page from reading a whole index when few of its rows pass the other filters.

        Only then is `find` called. It returns at least every match, or None if those are many.
        """
        return self._with(shortlist=find)

    def search(self, text: str) -> Self:
        """Keep the documents whose Meta.search fields have all these words, best first."""
        schema = self._selection.schema
        if (searched := schema.extensions.get("search")) is None:
            raise InvalidQuery(
                f"List the fields to search in {schema.document.__name__}.Meta.search."
            )
        if self._selection.ranking:
            text = f"{self._selection.ranking.name} {text}"
        return self.ranked(text, searched.finder(text))

    def ranked(self, name: str, find: Callable[[Sequence[object] | None], Iterable[str]]) -> Self:
        """Read the record keys that `find` gives for the query's groups, in place of an index."""
        return self._with(ranking=Ranking(name, find))

    def __and__(self, other: Self) -> Self:
        return self._combined(other, (*self._selection.filters, *other._selection.filters))

    def __or__(self, other: Self) -> Self:
        mine, theirs = self._selection.filters, other._selection.filters
        shared = set(map(repr, mine)) & set(map(repr, theirs))
        rest = [[each for each in side if repr(each) not in shared] for side in (mine, theirs)]
        kept = [each for each in mine if repr(each) in shared]
        return self._combined(other, (*kept, lookups.either(rest)) if all(rest) else tuple(kept))

    # Methods that read.

    def get(self, *conditions: Q, **fields: Any) -> R:
        """Return the one match, with its details. Raises DoesNotExist, MultipleObjectsReturned."""
        if not (found := self._matches(conditions, fields, expected=True)):
            raise self._missing(fields)
        return found[0]

    def find(self, *conditions: Q, **fields: Any) -> R | None:
        """As get(), but None if there is no match."""
        return next(iter(self._matches(conditions, fields, expected=False)), None)

    def first(self) -> R | None:
        return next(iter(self[:1]), None)

    def last(self) -> R | None:
        return (self if self._selection.sorts() else self._by_key()).reverse().first()

    def earliest(self, *fields: Any) -> R:
        return self._extreme(fields, backwards=False)

    def latest(self, *fields: Any) -> R:
        return self._extreme(fields, backwards=True)

    def count(self) -> int:
        """Count from a declared total if one serves, and otherwise by reading keys."""
        return presenting.count(self._selection)

    def count_elements(self, field: str) -> Iterator[tuple[Any, int]]:
        """Yield, in order, each element of a list field and how many matches hold it."""
        return aggregates.by_element(self._unsliced("count the elements of"), field)

    def exists(self) -> bool:
        return presenting.exists(self._selection)

    def aggregate(self, *unnamed: Any, **named: Any) -> dict[str, Any]:
        chosen = self._selection
        if chosen.is_grouped:
            raise InvalidQuery("Aggregate before grouping or distinct(), or do it in Python.")
        wanted = _by_name(unnamed, named).items()
        parsed = {name: aggregates.aggregate_of(chosen.scope, source) for name, source in wanted}
        return aggregates.aggregate(chosen, parsed)

    def page(self, size: int, *, after: str | None = None) -> Page[R]:
        """Return up to `size` results past a cursor. Raises InvalidCursor."""
        chosen = self._unsliced("page")
        if size < 1:
            raise InvalidQuery("A page holds at least one document.")
        if chosen.is_grouped:
            raise InvalidQuery("Grouped or distinct rows have no cursor. Use a slice or Paginator.")
        documents, cursor = running.page(chosen, size, after)
        return Page(list(presenting.presented(chosen, documents)), cursor)

    def matches(self, document: D) -> bool:
        """Say whether a document passes the filters, without reading the store."""
        return self._selection.matches(document)

    def iterator(self, chunk_size: int | None = None) -> Iterator[R]:
        return iter(self)

    def __iter__(self) -> Iterator[R]:
        """Stream every match once, holding a bounded number in memory."""
        store = self._selection.store
        commits, rows = self._measured.pop(store, (-1, [])) if self._measured else (-1, [])
        for each in rows if commits == store.commits else presenting.rows(self._selection):
            store.check_active()
            yield each

    def __len__(self) -> int:
        """Read every match. list() and a template's `for` ask, so the next loop gets the rows."""
        chosen, store = self._selection, self._selection.store
        commits, rows = self._measured.get(store, (-1, [])) if self._measured else (-1, [])
        # Paginator asks a slice twice before it loops.
        if not (commits == store.commits and chosen.is_sliced and chosen.tenant):
            commits, rows = store.commits, list(presenting.rows(chosen))
            self._measured = WeakKeyDictionary({store: (commits, rows)})
        return len(rows)

    def __reversed__(self) -> Iterator[R]:
        return reversed(list(self))

    def __bool__(self) -> bool:
        return self.exists()

    @overload
    def __getitem__(self, at: int) -> R: ...
    @overload
    def __getitem__(self, at: slice) -> Self: ...
    def __getitem__(self, at: int | slice) -> Any:
        if not isinstance(at, int | slice):
            # A template tries `query["count"]` before `query.count`, and expects this.
            raise TypeError(f"A query takes an integer or a slice, not a {type(at).__name__}.")
        bounds = (at, at + 1, None) if isinstance(at, int) else (at.start, at.stop, at.step)
        if any(each is not None and each < 0 for each in bounds):
            raise InvalidQuery("A query has no negative indexes. Use last() or reverse().")
        chosen = self._selection.sliced(bounds[0] or 0, bounds[1])
        part = self._with(start=chosen.start, stop=chosen.stop)
        if isinstance(at, int):
            return list(part)[0]  # noqa: RUF015 - it has to raise IndexError
        return list(part)[:: at.step] if at.step else part

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.model.__name__}>"

    def __copy__(self) -> Self:
        query = object.__new__(type(self))
        vars(query).update(vars(self))
        return query

    def __deepcopy__(self, memo: Any) -> Self:
        """Return the query itself, which is immutable. Forms and serializers copy their fields."""
        return self

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in _INSTEAD:
                raise AttributeError(f"A query has no attribute {name!r}.")

            def refuse(*args: Any, **kwargs: Any) -> NoReturn:
                raise InvalidQuery(f"Documents have no {name}(). Use {_INSTEAD[name]}.")

            return refuse

    # The same, for coroutines.

    async def aget(self, *conditions: Q, **fields: Any) -> R:
        return await sync_to_async(self.get)(*conditions, **fields)

    async def afind(self, *conditions: Q, **fields: Any) -> R | None:
        return await sync_to_async(self.find)(*conditions, **fields)

    async def afirst(self) -> R | None:
        return await sync_to_async(self.first)()

    async def alast(self) -> R | None:
        return await sync_to_async(self.last)()

    async def aearliest(self, *fields: Any) -> R:
        return await sync_to_async(self.earliest)(*fields)

    async def alatest(self, *fields: Any) -> R:
        return await sync_to_async(self.latest)(*fields)

    async def acount(self) -> int:
        return await sync_to_async(self.count)()

    async def aexists(self) -> bool:
        return await sync_to_async(self.exists)()

    async def aaggregate(self, *unnamed: Any, **named: Any) -> dict[str, Any]:
        return await sync_to_async(self.aggregate)(*unnamed, **named)

    async def apage(self, size: int, *, after: str | None = None) -> Page[R]:
        return await sync_to_async(self.page)(size, after=after)

    def aiterator(self, chunk_size: int | None = None) -> AsyncIterator[R]:
        return aiter(self)

    async def __aiter__(self) -> AsyncIterator[R]:
        rows, store = iter(self), self._selection.store
        while chunk := await sync_to_async(lambda: list(islice(rows, ASYNC_CHUNK)))():
            for each in chunk:
                store.check_active()
                yield each

    def _with(self, **changes: Any) -> Self:
        """Return a changed copy, bound to the active tenant if this query is bound to none."""
        query, chosen = copy(self), self._selection
        fresh = {
            "tenant": chosen.tenant or active_tenant(),
            "prefetched": None,
            "is_manager": False,
        }
        query._selection, query._measured = chosen.but(**fresh | changes), None
        return query

    def _unsliced(self, verb: str) -> Selection:
        if self._selection.is_sliced:
            raise InvalidQuery(f"Cannot {verb} a query once it is sliced. Take the slice last.")
        return self._selection

    def _by_key(self) -> Self:
        chosen = self._selection
        return self.order_by(*(chosen.columns or () if chosen.aggregates else ["pk"]))

    def _combined(self, other: Self, filters: tuple[lookups.Filter, ...]) -> Self:
        mine, theirs = self._unsliced("combine"), other._unsliced("combine")
        tenants = {mine.tenant, theirs.tenant} - {None}
        if mine.schema is not theirs.schema or mine.ranking or theirs.ranking or len(tenants) > 1:
            raise InvalidQuery("Combine only filters on one class of documents, in one tenant.")
        return self._with(
            filters=filters,
            tenant=next(iter(tenants), active_tenant()),
            scanning=mine.scanning or theirs.scanning,
            ordering=theirs.ordering or mine.ordering,
        )

    def _values(self, fields: Sequence[Any], shape: Callable[[Any], Any]) -> "Values[D, Any]":
        chosen = self._selection
        schema = chosen.schema
        if chosen.aggregates:
            names = fields or [*(chosen.columns or ()), *chosen.aggregates]
            if not all(name in chosen.row_scope.annotations for name in names):
                raise InvalidQuery("After values().annotate(), select the names in its rows.")
            return Values(
                self._with(shape=lambda row: shape({name: row[name] for name in names}))._selection
            )
        every = [getattr(schema.references.get(n), "attname", n) for n in self.model.model_fields]
        columns: dict[str, Term] = {}
        for each in fields or [*(name for name in every if name != "revision"), *chosen.shown]:
            term = chosen.scope._replace(details=True).term(each)
            name = each if isinstance(each, str) and each not in columns else f"_{len(columns)}"
            columns[name] = term
        return Values(self._with(columns=columns, shape=shape)._selection)

    def _matches(self, conditions: Sequence[Q], fields: dict[str, Any], expected: bool) -> list[R]:
        chosen = self._selection
        if not conditions and (identity := presenting.identity_in(chosen, fields)) is not None:
            document = running.one(chosen.store, chosen.schema, identity, expected=expected)
            matching = [document] if document and chosen.matches(document) else []
            return list(presenting.presented(chosen, matching))
        chosen = self.filter(*conditions, **fields)._selection
        whole = chosen.but(details=chosen.details or chosen.columns is None)
        found = list(presenting.rows(whole.unordered().sliced(0, 2)))
        if len(found) > 1:
            raise cast("Any", self.model).MultipleObjectsReturned(
                f"More than one {self.model.__name__} matches. Use filter(), or first()."
            )
        return found

    def _missing(self, fields: Mapping[str, Any]) -> Exception:
        schema = self._selection.schema
        # Only a key is quoted: other values are content, and errors reach logs.
        named = fields.keys() == set(schema.identity)
        label = schema.label(fields) if named else f"{self.model.__name__} matching this query"
        error: Exception = cast("Any", self.model).DoesNotExist(f"{label} does not exist.")
        return error

    def _extreme(self, fields: Sequence[Any], backwards: bool) -> R:
        if not (fields := fields or self._selection.schema.get_latest_by):
            raise InvalidQuery("Name the field to order by, here or in Meta.get_latest_by.")
        ordered = self.order_by(*fields)
        for found in (ordered.reverse() if backwards else ordered)[:1]:
            return found
        raise self._missing({"": None})


class Values(BaseQuery[D, R]):
    """A query that gives dictionaries, tuples or single values in place of documents."""


def _by_name(unnamed: Iterable[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return {**{each.default_alias: each for each in unnamed}, **named}
    except (AttributeError, TypeError):
        raise InvalidQuery("Give that expression a name, as a keyword argument.") from None


def _annotation(scope: Namespace, source: Any) -> Term:
    if not isinstance(source, Aggregate):
        return scope.term(source)
    if term := aggregates.over_children(scope, source):
        return term
    raise InvalidQuery(
        "A document's aggregate names a reverse accessor, and takes no filter. For anything else, "
        "start from the documents that are counted: values(...).annotate(...)."
    )


def _bases(names: Iterable[str]) -> set[str]:
    return {name.partition("__")[0] for name in names}


def _first(row: dict[str, Any]) -> Any:
    return next(iter(row.values()))


def _tuple(row: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(row.values())


def _named(row: dict[str, Any]) -> Any:
    return _row_class(tuple(row))(*row.values())


@cache
def _row_class(names: tuple[str, ...]) -> Any:
    return namedtuple("Row", names, rename=True)
