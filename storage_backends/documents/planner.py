"""Choose the index that serves a query, and the key ranges to read from it."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from operator import attrgetter
from typing import NamedTuple

from storage_backends import keys, limits
from storage_backends.documents.lookups import COMPARISONS, Filter, operand_of
from storage_backends.documents.schema import BaseDocument, Column, Order, Schema, spell
from storage_backends.errors import InvalidQuery, MissingIndex
from storage_backends.slots import SLOTS, slot_of

MOST_BRANCHES = 1000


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
    branches: list[Branch]
    # The filters left to test on each row.
    narrowing: list[Filter]
    # Whether each branch starts at a whole key, and so holds that record or nothing.
    by_whole_keys: bool = False

    def admits(self, document: BaseDocument) -> bool:
        return all(each.matches(document) for each in self.narrowing)

    def position_of(self, document: BaseDocument, after: Position | None = None) -> Position | None:
        """Return where the plan's ranges list a document, if they do so past `after`."""
        schema, index = self.schema, self.order.name
        at = schema.index_keys(document).get(index) if index else schema.locate(vars(document))[1]
        if at and (begun := bisect_right(self._by_start, at, key=attrgetter("start"))):
            branch = self._by_start[begun - 1]
            if branch.start_after(after) <= at < branch.stop:
                return branch.position(at)
        return None

    @cached_property
    def _by_start(self) -> list[Branch]:
        return sorted(self.branches, key=attrgetter("start"))


class _Fit(NamedTuple):
    order: Order
    # The equality filters on the order's leading columns, and the comparisons on the next one.
    fixed: list[Filter]
    bounds: list[Filter]
    # How many of those columns come before the ones that the result is sorted by.
    unsorted: int


def plan(schema: Schema, filters: Sequence[Filter], ordering: Sequence[Column], scan: bool) -> Plan:
    """Raises MissingIndex unless an index serves the query, or `scan` allows reading it all."""
    group = next((f for f in filters if f.field == schema.group and f.lookup == "in"), None)
    rest = [each for each in filters if each is not group]
    if schema.group and group is None:
        if not scan or ordering:
            raise MissingIndex(
                f"Filter {schema.document.__name__} by its group, {schema.group!r}, with = or "
                "__in. scan() reads every group instead, in key order."
            )
        everything = (schema.prefix, schema.prefix, keys.after(schema.prefix))
        return Plan(schema, schema.by_key, [Branch(slot, *everything) for slot in SLOTS], rest)

    if any(name == schema.group for name, _ in ordering) and group and len(group.values) > 1:
        raise InvalidQuery(f"Groups merge by other fields. Leave {schema.group!r} out of order_by.")
    constant = {each.field for each in filters if each.lookup == "in" and len(each.values) == 1}
    wanted = [column for column in ordering if column[0] not in constant]
    equalities = {each.field: each for each in reversed(rest) if each.lookup == "in"}
    fits = [
        fit
        for order in (schema.by_key, *schema.indexes)
        if (fit := _fit(order, equalities, rest, wanted)) and _covers(schema, order, filters)
    ]
    best = max(fits, key=lambda fit: (len(fit.fixed), len(fit.bounds)), default=None)
    if best is None or (rest and not (best.fixed or best.bounds or ordering or scan)):
        raise MissingIndex(_advice(schema, rest, wanted))
    groups = group.values if group else (None,)
    narrowing = [each for each in rest if not any(each is used for used in best.fixed)]
    whole = best.order.name is None and len(best.fixed) == len(schema.key)
    return Plan(schema, best.order, _branches(schema, best, groups), narrowing, whole)


def _covers(schema: Schema, index: Order, filters: Sequence[Filter]) -> bool:
    """Say whether an index holds every document that these filters can match."""
    return all(
        not operand_of(schema, name).may_be_none
        or any(each.field == name and None not in each.values for each in filters)
        for name in index.sparse
    )


def _fit(
    order: Order, equalities: Mapping[str, Filter], filters: Sequence[Filter], wanted: list[Column]
) -> _Fit | None:
    """Fix as many leading columns as the filters do, if that leaves the order sorted as wanted."""
    fixed: list[Filter] = []
    bounds: list[Filter] = []
    for name, _ in order.columns:
        if (equality := equalities.get(name)) is None:
            bounds = [f for f in filters if f.field == name and f.lookup in COMPARISONS]
            break
        fixed.append(equality)
    for at in range(len(fixed), -1, -1):
        if list(order.columns[at : at + len(wanted)]) == wanted:
            return _Fit(order, fixed, bounds, at)
    return None


def _branches(schema: Schema, fit: _Fit, groups: Sequence[object]) -> list[Branch]:
    choices = [
        sorted({keys.part(value, descending) for value in each.values})
        for each, (_, descending) in zip(fit.fixed, fit.order.columns, strict=False)
    ]
    if len(groups) * prod(map(len, choices)) > MOST_BRANCHES:
        raise InvalidQuery(f"__in filters may fan out to {MOST_BRANCHES} ranges. Split the query.")
    head = "" if fit.order.name else schema.prefix
    branches = []
    for group in sorted(set(map(keys.part, groups))):
        slot = slot_of(group)
        for parts in product(*choices):
            fixed = head + group + "".join(parts)
            # Nothing is stored under a longer key, and not every engine would take the question.
            if len(fixed) <= limits.KEY_LENGTH:
                prefix = head + group + "".join(parts[: fit.unsorted])
                branches.append(Branch(slot, prefix, *_range(fixed, fit)))
    return branches


def _range(prefix: str, fit: _Fit) -> tuple[str, str]:
    start, stop = prefix, keys.after(prefix)
    for bound in fit.bounds:
        descending = fit.order.columns[len(fit.fixed)][1]
        edge = prefix + keys.part(bound.values[0], descending)
        inclusive = bound.lookup.endswith("e")
        if bound.lookup.startswith("g") != descending:
            start = max(start, edge if inclusive else keys.after(edge))
        else:
            stop = min(stop, keys.after(edge) if inclusive else edge)
    # No stored key is longer, so the rest of a bound decides nothing.
    return start[: limits.KEY_LENGTH + 1], stop[: limits.KEY_LENGTH + 1]


def _advice(schema: Schema, filters: Sequence[Filter], wanted: list[Column]) -> str:
    sorted_by = {name for name, _ in wanted}
    fields = [f.field for f in filters if f.lookup == "in" and f.field not in sorted_by]
    fields += [spell(*column) for column in wanted] or [
        each.field for each in filters if each.lookup in COMPARISONS
    ][:1]
    name = schema.document.__name__
    if not fields:
        return f"No index can serve this query on {name}. Give it an order_by(), or use scan()."
    index = ", ".join(f'"{field}"' for field in dict.fromkeys(fields))
    return (
        f"No index serves this query. Add Index({index}) to {name}.Meta.indexes, "
        "or use scan() to read the whole group."
    )
