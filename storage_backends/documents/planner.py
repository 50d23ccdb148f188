"""Choose the index that serves a query, and the key ranges to read from it."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from math import prod
from operator import attrgetter
from typing import Any, NamedTuple

from storage_backends import keys, limits
from storage_backends.documents import entries
from storage_backends.documents.fields import is_list
from storage_backends.documents.lookups import RANGES, Filter, implied, passes
from storage_backends.documents.operands import operand_of
from storage_backends.documents.schema import BaseDocument, Column, Order, Schema, spell
from storage_backends.documents.terms import Term
from storage_backends.errors import InvalidQuery, MissingIndex
from storage_backends.slots import SLOTS, slot_of
from storage_backends.store import current_store, gather

MOST_BRANCHES = 2000


class Sort(NamedTuple):
    term: Term
    descending: bool


def sort_key(item: Any, ordering: Iterable[Sort]) -> str:
    return "".join(keys.part(term.of(item), descending) for term, descending in ordering)


class Position(NamedTuple):
    """A place in the merged order. It holds only keys, so it means the same in any placement."""

    rest: str
    prefix: str


class Branch(NamedTuple):
    """One range in one slot. Branches merge by what follows their prefixes."""

    slot: int
    prefix: str
    start: str
    stop: str
    # In an index on a list, where records have their own keys for this element.
    shard: str = ""

    def start_after(self, after: Position | None) -> str:
        """Return where this branch's rows past a position begin."""
        if after is None:
            return self.start
        # Rows that tie across branches go in the order of their prefixes.
        tie = self.prefix + after.rest
        return max(self.start, tie if self.prefix > after.prefix else keys.just_after(tie))

    def position(self, at: str) -> Position:
        return Position(at[len(self.prefix) :], self.prefix)


@dataclass(frozen=True)
class Plan:
    schema: Schema
    order: Order
    branches: Sequence[Branch] = ()
    # The filters left to test on each row.
    narrowing: Sequence[Filter] = ()
    # How many fields, apart from the group, narrow the ranges.
    depth: int = 0
    # How many of the order's columns are in each branch's prefix.
    unsorted: int = 0
    # Whether each branch starts at a whole key, and so holds that record or nothing.
    by_whole_keys: bool = False
    # Whether a list's index is read for several elements, and so may name a document twice.
    repeats: bool = False
    # Gives the record keys to read, in place of any branches.
    source: Callable[[], Iterable[str]] | None = None
    # Reads what the filters alone would, should few of a source's keys pass them. For each row it
    # yields the key if that passes, and otherwise None.
    alternative: Callable[[], Iterator[str | None]] | None = None
    # An order that the rows do not come in, so that every match is read and then sorted.
    sort: Sequence[Sort] = ()
    # Whether Detail fields decide the result, and so have to be read.
    details: bool = False

    def admits(self, document: BaseDocument) -> bool:
        return passes(document, self.narrowing)

    def position_of(self, document: BaseDocument) -> Position | None:
        """Return where the plan lists a document, if its ranges hold it."""
        schema, order = self.schema, self.order
        key = schema.locate(vars(document))[1]
        if order.each:
            places = list(schema.positions(order, document))
        else:
            places = [schema.index_keys(document).get(order.name, "") if order.name else key]
        found = min(filter(None, map(self._position, places)), default=None)
        if self.sort and (found or self.source):
            return Position(sort_key(document, self.sort) + key, "")
        return found

    def place_in(self, branch: Branch, key: str) -> str | None:
        """Return the only place that a record can have in a branch, if its key alone decides."""
        if self.order.name is None:
            return key
        parts = dict(zip(self.schema.key, key.split(keys.END)[3:], strict=False))
        columns = self.order.columns[self.unsorted :]
        if any(name not in parts for name, _ in columns):
            return None
        encoded = (keys.part(keys.Encoded(parts[name] + keys.END), down) for name, down in columns)
        return branch.prefix + "".join(encoded)

    def _position(self, at: str) -> Position | None:
        if at and (begun := bisect_right(self._by_start, at, key=attrgetter("start"))):
            branch = self._by_start[begun - 1]
            if at < branch.stop:
                return branch.position(at)
        return None

    @cached_property
    def _by_start(self) -> list[Branch]:
        return sorted(self.branches, key=attrgetter("start"))


class _Fit(NamedTuple):
    order: Order
    # The equality filters on the order's leading columns, and the ranges on the next one.
    fixed: list[Filter]
    bounds: list[Filter]
    # How many of those columns come before the ones that the result is sorted by.
    unsorted: int


def groups_of(schema: Schema, filters: Iterable[Filter]) -> Sequence[object] | None:
    """Return the groups that the filters name, or None if they allow any."""
    if not schema.group:
        return (None,)
    return next((f.values for f in filters if f.field == schema.group and f.lookup == "in"), None)


def plan(schema: Schema, filters: Sequence[Filter], ordering: Sequence[Sort], scan: bool) -> Plan:
    """Raises MissingIndex unless an index serves the query, or `scan` allows reading it all."""
    if any(each.lookup == "in" and not each.values for each in filters):
        return Plan(schema, schema.by_key, depth=1)
    constant = {each.field for each in filters if each.lookup == "in" and len(each.values) == 1}
    ordering = [each for each in ordering if each.term.name not in constant]
    wanted = [(term.name, descending) for term, descending in ordering]
    best = _best(schema, filters, wanted)
    if best and (best.by_whole_keys or not best.narrowing):
        return best
    unordered = _best(schema, filters, []) if wanted else best
    if unordered and unordered.by_whole_keys:
        return replace(unordered, sort=ordering)
    if claimed := _by_unique_value(schema, filters):
        return replace(claimed, sort=ordering)
    if best and (best.depth or wanted or scan):
        return best
    if not scan:
        raise MissingIndex(_advice(schema, filters, wanted))
    if unordered and (unordered.depth or groups_of(schema, filters)):
        return replace(unordered, sort=ordering)
    everything = (schema.prefix, schema.prefix, keys.after(schema.prefix))
    in_order = wanted == [(name, False) for name in schema.identity[: len(wanted)]]
    branches = [Branch(slot, *everything) for slot in SLOTS]
    return Plan(schema, schema.by_key, branches, filters, sort=() if in_order else ordering)


def _best(schema: Schema, filters: Sequence[Filter], wanted: list[Column]) -> Plan | None:
    """Return the plan with the narrowest ranges among those that come in the wanted order."""
    groups = groups_of(schema, filters)
    in_group = [f for f in filters if not (f.field == schema.group and f.values is groups)]
    fits = [
        fit
        for order in (schema.by_key, *schema.indexes, *schema.lists)
        if (order.across or groups)
        and (fit := _fit(order, filters if order.across else in_group, wanted))
        and _covers(schema, order, filters)
        # Without a group, reading a whole index in no stated order would be a scan.
        and (fit.fixed or fit.bounds or wanted or not order.across)
    ]
    if not fits:
        return None

    def narrowness(fit: _Fit) -> tuple[int, bool, int]:
        fixed = sum(each.field != schema.group for each in fit.fixed)
        return fixed, not fit.order.across, len(fit.bounds)

    fit = max(fits, key=narrowness)
    order, used = fit.order, [*fit.fixed, *fit.bounds]
    return Plan(
        schema,
        order,
        _branches(schema, fit, groups),
        [each for each in (filters if order.across else in_group) if each not in used],
        depth=len(fit.fixed) + bool(fit.bounds),
        unsorted=fit.unsorted,
        by_whole_keys=order.name is None and len(fit.fixed) == len(schema.key),
        repeats=any(f.field == order.each and len(set(f.values)) > 1 for f in fit.fixed),
    )


def _by_unique_value(schema: Schema, filters: Sequence[Filter]) -> Plan | None:
    """Return a plan that reads the claims on the filters' values, if a constraint has them."""
    groups = groups_of(schema, filters)
    if not (schema.uniques and groups):
        return None
    store = current_store()
    equal = {f.field: f.values for f in filters if f.lookup == "in" and None not in f.values}
    for unique in schema.uniques:
        if equal.keys() >= set(unique.fields) and implied(schema, unique.condition, filters):
            choices = [groups, *(equal[name] for name in unique.fields)]
            if not store.route.indexes.is_complete(unique.mark):
                meanwhile = _best(schema, filters, [])
                return meanwhile and replace(meanwhile, depth=len(choices))
            _check_fan_out(prod(map(len, choices)))
            reads = [
                partial(entries.holder, store, unique, keys.part(group), tuple(values))
                for group, *values in product(*choices)
            ]
            source = partial(_holders, reads)
            return Plan(schema, schema.by_key, (), filters, len(choices), source=source)
    return None


def _holders(reads: Iterable[Callable[[], str | None]]) -> list[str]:
    return sorted(set(filter(None, gather(*reads))))


def _covers(schema: Schema, index: Order, filters: Sequence[Filter]) -> bool:
    """Say whether an index holds every document that these filters can match."""
    return all(
        not operand_of(schema, name).may_be_none
        or any(each.field == name and None not in each.values for each in filters)
        for name in index.sparse
    )


def _fit(order: Order, filters: Sequence[Filter], wanted: list[Column]) -> _Fit | None:
    """Fix as many leading columns as the filters do, if that leaves the order sorted as wanted."""
    equalities: Mapping[str, Filter] = {
        each.field: each
        for each in reversed(filters)
        if each.lookup == ("contains" if each.field == order.each else "in")
    }
    fixed: list[Filter] = []
    bounds: list[Filter] = []
    for name, _ in order.columns:
        if (equality := equalities.get(name)) is None:
            bounds = [f for f in filters if f.field == name and f.lookup in RANGES]
            break
        fixed.append(equality)
    if order.each and not any(each.field == order.each for each in fixed):
        return None
    for at in range(len(fixed), -1, -1):
        if list(order.columns[at : at + len(wanted)]) == wanted:
            return _Fit(order, fixed, bounds, at)
    return None


def _branches(schema: Schema, fit: _Fit, groups: Sequence[object] | None) -> list[Branch]:
    order = fit.order
    choices = [
        sorted({keys.part(value, descending) for value in each.values})
        for each, (_, descending) in zip(fit.fixed, order.columns, strict=False)
    ]
    head = order.prefix if order.each else "" if order.name else schema.prefix
    encoded = sorted(set(map(keys.part, groups or ())))
    if order.across:
        starts = [(slot, head) for slot in set(map(slot_of, encoded)) or SLOTS]
    else:
        starts = [(slot_of(group), head + group) for group in encoded]
    # Whole keys are read together, and not as ranges.
    if order.name or len(fit.fixed) < len(schema.key):
        _check_fan_out(len(starts) * prod(map(len, choices)))
    element = [each.field for each in fit.fixed].index(order.each) if order.each else None
    return [
        Branch(
            slot,
            start + "".join(parts[: fit.unsorted]),
            *_range(fixed, fit),
            "" if element is None else order.shard(parts[element]),
        )
        for slot, start in starts
        for parts in product(*choices)
        # Nothing is stored under a longer key, and not every engine would take the question.
        if len(fixed := start + "".join(parts)) <= limits.KEY_LENGTH
    ]


def _check_fan_out(ranges: int) -> None:
    if ranges > MOST_BRANCHES:
        raise InvalidQuery(f"__in filters may fan out to {MOST_BRANCHES} ranges. Split the query.")


def _range(prefix: str, fit: _Fit) -> tuple[str, str]:
    start, stop = prefix, keys.after(prefix) if prefix else keys.LAST
    for bound in fit.bounds:
        descending = fit.order.columns[len(fit.fixed)][1]
        if bound.lookup == "startswith":
            low, high = keys.starting_with(bound.values[0], descending)
            start, stop = max(start, prefix + low), min(stop, prefix + high)
            continue
        # None sorts first, and is in no range.
        for lookup, value in [("gt", None), *((bound.lookup, each) for each in bound.values)]:
            edge = prefix + keys.part(value, descending)
            inclusive = lookup.endswith("e")
            if lookup.startswith("g") != descending:
                start = max(start, edge if inclusive else keys.after(edge))
            else:
                stop = min(stop, keys.after(edge) if inclusive else edge)
    # No stored key is longer, so the rest of a bound decides nothing.
    return start[: limits.KEY_LENGTH + 1], stop[: limits.KEY_LENGTH + 1]


def _advice(schema: Schema, filters: Sequence[Filter], wanted: list[Column]) -> str:
    def indexable(name: str) -> bool:
        return name in schema.document.model_fields or hasattr(schema.document, name)

    name, across = schema.document.__name__, groups_of(schema, filters) is None
    usable = [f for f in filters if indexable(f.field) and (across or f.field != schema.group)]
    sorted_by = {name for name, _ in wanted}
    fields = [
        each.field
        for each in usable
        if each.field not in sorted_by
        and (
            each.lookup == "in" or (each.lookup == "contains" and is_list(schema.hint(each.field)))
        )
    ]
    fields += [spell(*c) for c in wanted] or [f.field for f in usable if f.lookup in RANGES][:1]
    arguments = [f'"{field}"' for field in dict.fromkeys(fields)]
    if across or schema.group in sorted_by:
        arguments.append("across_groups=True")
    index = f"Add Index({', '.join(arguments)}) to {name}.Meta.indexes"
    if not (fields and all(map(indexable, sorted_by))):
        index = "Index a property that holds what it tests or sorts by"
    if across:
        return (
            f"Filter {name} by its group, {schema.group!r}, with = or __in. "
            f"Otherwise: {index}, or use scan() to read every group."
        )
    return f"No index serves this query on {name}. {index}, or use scan() to read the whole group."
