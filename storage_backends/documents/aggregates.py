"""Count, Sum, Avg, Min and Max: from declared totals where they serve, or else from documents."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial
from itertools import groupby, takewhile
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

from django.db import models
from django.db.models.expressions import Star

from storage_backends import keys
from storage_backends.documents import heads, running
from storage_backends.documents.declarations import Tally
from storage_backends.documents.fields import alternatives, is_list
from storage_backends.documents.lookups import Filter, parse, passes
from storage_backends.documents.operands import operand_of
from storage_backends.documents.planner import groups_of, sort_key
from storage_backends.documents.selection import Aggregate, Selection, excuse
from storage_backends.documents.sorting import Seen, identity_of, in_order
from storage_backends.documents.terms import Namespace, Term, computed, plain
from storage_backends.errors import InvalidQuery, MissingIndex
from storage_backends.store import gather

_FUNCTIONS = (models.Count, models.Sum, models.Avg, models.Min, models.Max)

# A document or a cell of a total: its columns, then for each aggregate a count and a value.
_Fact = tuple[Sequence[Any], Sequence[tuple[int, Any]]]


def aggregate_of(scope: Namespace, source: Any) -> Aggregate:
    """Take one of Django's aggregates apart. Raises InvalidQuery."""
    if type(source) not in _FUNCTIONS:
        raise InvalidQuery(
            f"{type(source).__name__} is not Count, Sum, Avg, Min or Max. Aggregate with those, "
            "and do any arithmetic on their results in Python."
        )
    inner, function = source.get_source_expressions()[0], type(source).__name__
    # The arguments as they were given: Django wraps `filter` in a class of its own.
    condition = source.deconstruct()[2].get("filter")
    filters = parse(scope, condition) if condition else []
    term = None if isinstance(inner, Star) else scope.term(inner)
    if term is None or (function == "Count" and term.name == "pk"):
        return count_of(scope)._replace(filters=filters)
    identity = term.name in scope.schema.identity and not term.operand.may_be_none
    if function == "Count" and identity and not source.distinct:
        return count_of(scope)._replace(filters=filters)
    default = getattr(source.default, "value", source.default)
    return Aggregate(function, term, filters, source.distinct, default)


def over_children(scope: Namespace, source: Any) -> Term | None:
    """Return the term for an aggregate over a reverse accessor, such as Sum("invoices__total")."""
    path = getattr(source.get_source_expressions()[0], "name", "")
    name, _, field = path.partition("__")
    names = (name, f"{name}_set")
    accessor = next((r.related_name for r in scope.schema.referrers if r.related_name in names), "")
    options = source.deconstruct()[2]
    if not accessor or "filter" in options:
        return None
    each = type(source)(field or "pk", **options)
    return computed(
        scope.schema, repr(source), lambda d: getattr(d, accessor).scan().aggregate(it=each)["it"]
    )


def count_of(scope: Namespace) -> Aggregate:
    return Aggregate("Count", computed(scope.schema, "*", lambda _: 1))


def count(selection: Selection) -> int:
    """Count the matching documents: from a total, or else by their keys."""
    if selection.schema.totals:
        whole = selection.but(columns=None, start=0, stop=None)
        facts = _from_totals(whole, [count_of(selection.scope)])
        if facts is not None:
            total = sum(measures[0][0] for _, measures in facts)
            return len(range(total)[selection.start : selection.stop])
    # Which documents a slice holds depends on the order, and how many does not.
    unordered = selection.but(start=0, stop=None).unordered()
    return sum(1 for _ in running.keys_of(unordered.sliced(selection.start, selection.stop)))


def aggregate(selection: Selection, wanted: Mapping[str, Aggregate]) -> dict[str, Any]:
    """Return each aggregate over all the matches."""
    selection, aggregates = selection.but(columns=None), list(wanted.values())
    facts = _from_totals(selection, aggregates)
    if facts is None and all(_has_shortcut(selection, each) for each in aggregates):
        return {name: _shortcut(selection, each) for name, each in wanted.items()}
    facts = _from_documents(selection, aggregates) if facts is None else facts
    return dict(zip(wanted, _fold(aggregates, facts), strict=True))


def grouped(selection: Selection) -> Iterator[dict[str, Any]]:
    """Yield a row for each distinct value of the columns, with its aggregates."""
    aggregates, sorts = list(selection.aggregates.values()), selection.sorts()
    names = [*(selection.columns or ()), *selection.aggregates]
    source = selection.but(aggregates={}, ordering=(), start=0, stop=None)
    facts = _from_totals(source, aggregates)
    facts = _from_documents(source, aggregates) if facts is None else facts

    def rows() -> Iterator[dict[str, Any]]:
        by_columns = in_order((identity_of(fact[0]), fact) for fact in facts)
        for columns, same in groupby(map(itemgetter(1), by_columns), key=itemgetter(0)):
            yield dict(zip(names, [*columns, *_fold(aggregates, same)], strict=True))

    kept = (row for row in rows() if passes(row, selection.having))
    return map(itemgetter(1), in_order((sort_key(row, sorts), row) for row in kept))


def by_element(selection: Selection, field: str) -> Iterator[tuple[Any, int]]:
    """Yield, in order, each element of a list with the number of matches that hold it."""
    schema, wanted = selection.schema, [count_of(selection.scope)]
    if not is_list(schema.hint(field)):
        raise InvalidQuery(f"{field!r} is not a list. Use values({field!r}).annotate(Count(...)).")
    served = _total_for(selection.but(columns=None), wanted, field)
    selection = selection.but(columns={field: selection.scope.term(field)})
    facts = _facts(selection, wanted, *served) if served else _from_documents(selection, wanted)
    counts: Iterable[tuple[Any, int]] = (
        (element, measures[0][0]) for [held], measures in facts for element in set(held or ())
    )
    # One group's cells come in order, so a caller that stops early reads no further.
    one_group = len(groups_of(schema, selection.filters) or ()) == 1
    if not (served and one_group and served[0].by[0] == field and _is_built(selection, served[0])):
        counts = map(itemgetter(1), in_order((keys.part(each[0]), each) for each in counts))
    return ((each, sum(n for _, n in same)) for each, same in groupby(counts, itemgetter(0)))


def _fold(aggregates: Sequence[Aggregate], facts: Iterable[_Fact]) -> list[Any]:
    counts, values = [0] * len(aggregates), list[Any]([None] * len(aggregates))
    seen = [Seen() for _ in aggregates]
    for _, measures in facts:
        for at, (each, (number, value)) in enumerate(zip(aggregates, measures, strict=True)):
            if number and (not each.distinct or seen[at].add(identity_of(value))):
                values[at] = _combine(each, values[at], value) if counts[at] else value
                counts[at] += number
    return list(map(_result, aggregates, counts, values))


def _combine(each: Aggregate, a: Any, b: Any) -> Any:
    try:
        if each.function in ("Min", "Max"):
            return (min if each.function == "Min" else max)(a, b, key=plain)
        # Unary plus refuses text and lists, which would otherwise be joined.
        return None if each.function == "Count" else +plain(a) + plain(b)
    except TypeError:
        raise InvalidQuery(f"{each.function} cannot take the values of {each.term.name}.") from None


def _result(each: Aggregate, number: int, value: Any) -> Any:
    if each.function == "Count":
        return number
    if not number:
        return each.default
    return value / number if each.function == "Avg" else value


def _from_documents(selection: Selection, aggregates: Sequence[Aggregate]) -> Iterator[_Fact]:
    selection, columns = selection.unordered(), list((selection.columns or {}).values())
    read = {name for a in aggregates for name in a.term.reads.union(*(f.reads for f in a.filters))}
    selection = selection.but(details=not read.isdisjoint(selection.schema.detail_fields))
    chosen = selection.plan()
    if not (selection.scanning or chosen.depth or selection.stop is not None):
        by = [name for term in columns for name in sorted(term.reads)]
        sums = [each.term.name for each in aggregates if each.function in ("Sum", "Avg")]
        total = f"Add Total(by={by}, sum={sums}) to its Meta.totals".replace("'", '"')
        excuse(
            MissingIndex(
                f"This would read every {chosen.schema.document.__name__} in the group. {total} "
                "for counts and sums, filter by an index, or use scan()."
            )
        )
    for document in running.documents(selection):
        values = [a.term.of(document) if passes(document, a.filters) else None for a in aggregates]
        yield [term.of(document) for term in columns], [(int(v is not None), v) for v in values]


def _has_shortcut(selection: Selection, each: Aggregate) -> bool:
    """Say whether an aggregate is a plain count, or the first row of an index."""
    if each.filters or selection.is_sliced or each.function not in ("Min", "Max"):
        return each.term.name == "*" and not each.filters
    try:
        return each.term.reads == {each.term.name} and not _extreme(selection, each).plan().sort
    except MissingIndex:
        return False


def _shortcut(selection: Selection, each: Aggregate) -> Any:
    if each.function == "Count":
        return count(selection)
    return next(map(each.term.of, running.documents(_extreme(selection, each))), each.default)


def _extreme(selection: Selection, each: Aggregate) -> Selection:
    name = each.term.name
    known = parse(selection.scope, models.Q((f"{name}__isnull", False)))
    filters, backwards = (*selection.filters, *known), each.function == "Max"
    return selection.but(filters=filters, ordering=(name,), backwards=backwards, stop=1)


def _from_totals(selection: Selection, aggregates: Sequence[Aggregate]) -> Iterator[_Fact] | None:
    """Return the cells of a total that answers these aggregates, if there is one."""
    served = _total_for(selection, aggregates)
    return _facts(selection, aggregates, *served) if served else None


def _total_for(
    selection: Selection, aggregates: Sequence[Aggregate], listed: str = ""
) -> tuple[Tally, list[Filter]] | None:
    """Return a total that serves, and the filters left to test. `listed` is a list to go by."""
    schema = selection.schema
    if selection.is_sliced or selection.ranking:
        return None
    columns = list((selection.columns or {}).values())
    for total in sorted(schema.totals, key=lambda t: (not _is_built(selection, t), len(t.by))):
        condition = set(map(repr, parse(selection.scope, total.condition or models.Q())))
        groups = groups_of(schema, selection.filters)
        filters = [f for f in selection.filters if repr(f) not in condition]
        filters = [f for f in filters if not (f.field == schema.group and f.values is groups)]
        tests = [*filters, *(test for each in aggregates for test in each.filters)]
        used: list[Filter | Term] = [*tests, *columns]
        read = {name for each in used for name in each.reads or ["?"]}
        # A document is in a cell for each element of a list, so exactly one has to be named.
        naming = [f for f in filters if f.field == total.each and f.lookup == "contains"]
        on_list = [each for each in used if total.each in each.reads]
        one_element = len(naming) == 1 == len(set(naming[0].values)) and on_list == naming
        if (
            condition <= set(map(repr, selection.filters))
            and read <= {*total.by, schema.group if groups else None}
            and (total.each == listed and not on_list if listed else one_element or not total.each)
            and all(_is_kept(total, each) for each in aggregates)
        ):
            return total, filters
    return None


def _is_built(selection: Selection, total: Tally) -> bool:
    return selection.store.route.indexes.is_complete(total.mark)


def _facts(
    selection: Selection, aggregates: Sequence[Aggregate], total: Tally, filters: list[Filter]
) -> Iterator[_Fact]:
    """Return a total's cells, or until it has been backfilled, its documents."""
    if not _is_built(selection, total):
        return _from_documents(selection.but(scanning=True), aggregates)
    schema, columns = selection.schema, list((selection.columns or {}).values())
    schema.use(schema.document)
    return (
        ([term.of(like) for term in columns], [_measure(cell, like, a) for a in aggregates])
        for cell, like in _cells(selection, total, groups_of(schema, selection.filters))
        if passes(like, filters)
    )


def _is_kept(total: Tally, each: Aggregate) -> bool:
    summed = each.term.name in total.sum and each.function in ("Count", "Sum", "Avg")
    return not each.distinct and (each.term.name == "*" or summed)


def _cells(
    selection: Selection, total: Tally, groups: Sequence[object] | None
) -> Iterator[tuple[heads.Cell, Any]]:
    """Yield each cell with a stand-in for its documents, which has the fields that they share."""
    schema = selection.schema
    equal = {
        each.field: each.values[0]
        for each in selection.filters
        if each.lookup == ("contains" if each.field == total.each else "in")
        and len(each.values) == 1
    }
    prefix = keys.join(equal[name] for name in takewhile(equal.__contains__, total.by))
    named = {None: None} if groups is None else {keys.part(each): each for each in groups}
    streams: Iterable[Any] = [heads.cells(selection.store, total, g, prefix) for g in named]
    if len(named) > 1:
        streams = gather(*(partial(list, each) for each in streams))
    for group, cells in zip(named.values(), streams, strict=True):
        for cell in cells:
            like = SimpleNamespace(**{schema.group or "": group})
            for name, value in zip(total.by, cell.values, strict=True):
                held = [value] if name == total.each else value
                setattr(like, name, held if held is None else operand_of(schema, name).exact(held))
            yield cell, like


def _measure(cell: heads.Cell, like: Any, each: Aggregate) -> tuple[int, Any]:
    if not passes(like, each.filters):
        return 0, None
    if each.term.name == "*":
        return cell.count, None
    kinds = {kind for kind, _ in alternatives(each.term.operand.hint)}
    number = Decimal if Decimal in kinds else float if float in kinds else int
    return cell.counts.get(each.term.name, 0), number(cell.sums.get(each.term.name, 0))
