"""Turn Django's lookups and Q objects into filters, which the planner reads and documents pass."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Number
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from pydantic import AwareDatetime

from storage_backends import keys
from storage_backends.documents.fields import alternatives
from storage_backends.documents.schema import Schema
from storage_backends.documents.terms import Namespace, Term, plain
from storage_backends.errors import InvalidQuery

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
# The lookups that one range of an index answers.
RANGES = (*COMPARISONS, "startswith", "notnull")
_TEXT: dict[str, Callable[[str, str], Any]] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "iexact": lambda text, part: text.lower() == part.lower(),
    "icontains": lambda text, part: part.lower() in text.lower(),
    "istartswith": lambda text, part: text.lower().startswith(part.lower()),
    "iendswith": lambda text, part: text.lower().endswith(part.lower()),
    "regex": lambda text, pattern: re.search(pattern, text),
    "iregex": lambda text, pattern: re.search(pattern, text, re.IGNORECASE),
}
_LOOKUPS = {"exact", "in", "isnull", "range", "contains", "overlap", *COMPARISONS, *_TEXT}


class Filter(NamedTuple):
    """One test that every match passes."""

    # A field or path, or "" if no index can serve the test.
    field: str
    # Equality is "in" with one value.
    lookup: str
    values: tuple[Any, ...]
    matches: Callable[[Any], bool]
    reads: frozenset[str] = frozenset()

    def __repr__(self) -> str:
        return repr((self.field, self.lookup, sorted(map(repr, self.values))))


NOTHING = Filter("", "in", (), lambda document: False)


def parse(scope: Namespace, condition: Q) -> list[Filter]:
    """Return the filters that together mean this Q. Raises InvalidQuery."""
    parts = [_child(scope, each) for each in condition.children if each]
    if condition.connector == Q.AND or len(parts) < 2:
        filters = [each for part in parts for each in part]
    else:
        filters = [either(parts, exclusive=condition.connector == Q.XOR)]
    if condition.negated and parts:
        return [_compound("not", [filters], lambda document: not passes(document, filters))]
    return filters


def passes(document: Any, filters: Iterable[Filter]) -> bool:
    return all(each.matches(document) for each in filters)


def implied(schema: Schema, condition: Q | None, filters: Iterable[Filter]) -> bool:
    """Say whether the filters include a declaration's condition, if it has one."""
    needed = parse(Namespace(schema, {}), condition) if condition else []
    return set(map(repr, needed)) <= set(map(repr, filters))


def either(parts: Sequence[Sequence[Filter]], exclusive: bool = False) -> Filter:
    """Return the filter for any of these. Equalities on one field become an `in`."""
    if exclusive:
        return _compound("xor", parts, lambda d: sum(passes(d, part) for part in parts) % 2 == 1)
    found = _compound("or", parts, lambda d: any(passes(d, part) for part in parts))
    possible = [part for part in parts if NOTHING not in part]
    kinds = {(part[0].field, part[0].lookup) if len(part) == 1 else ("", "") for part in possible}
    if len(kinds) == 1 and (kind := kinds.pop())[1] in ("in", "contains"):
        values = tuple(value for [each] in possible for value in each.values)
        return found._replace(field=kind[0], lookup=kind[1], values=values)
    return found


def with_spans(scope: Namespace, filters: Iterable[Filter]) -> Iterator[Filter]:
    """Replace each `__year` or `__date` filter that is a range of its field with that range."""
    for each in filters:
        name, _, unit = each.field.rpartition("__")
        spans = unit in ("year", "date") and each.lookup in ("in", *COMPARISONS)
        if spans and len(each.values) == 1 and (span := _span(scope.term(name), *each.values)):
            for lookup, end in _SPANS[each.lookup]:
                yield _comparison(scope.term(name), lookup, span[end])
        else:
            yield each


# The comparisons with a span's start (0) and stop (1) that mean each lookup.
_SPANS = {
    "in": [("gte", 0), ("lt", 1)],
    "gt": [("gte", 1)],
    "gte": [("gte", 0)],
    "lt": [("lt", 0)],
    "lte": [("lt", 1)],
}


def _span(term: Term, value: Any) -> Sequence[date] | None:
    if isinstance(value, int) and date.min.year < value < date.max.year:
        days = date(value, 1, 1), date(value + 1, 1, 1)
    elif isinstance(value, date) and date.min.year < value.year < date.max.year:
        days = value, value + timedelta(1)
    else:
        return None
    kinds = {kind for kind, _ in alternatives(term.operand.hint)} - {type(None)}
    if kinds <= {datetime, AwareDatetime}:
        return [timezone.make_aware(datetime.combine(day, time())) for day in days]
    return days if kinds == {date} else None


def _child(scope: Namespace, child: Any) -> list[Filter]:
    if isinstance(child, Q):
        return parse(scope, child)
    if not isinstance(child, tuple):
        raise InvalidQuery(f"Filter by keywords or Q objects, not by a {type(child).__name__}.")
    spelling, value = child
    path, _, lookup = spelling.rpartition("__")
    if not path or lookup not in _LOOKUPS:
        path, lookup = spelling, "exact"
    term = scope.term(path)
    if hasattr(value, "resolve_expression"):
        return [_between_terms(term, lookup, scope.term(value))]
    if value is None and lookup in ("exact", "iexact"):
        lookup, value = "isnull", True
    if value is None:
        raise InvalidQuery(f"{spelling} cannot compare with None. Use {path}__isnull.")
    if lookup in ("in", "range", "overlap") and (
        isinstance(value, str) or not isinstance(value, Iterable)
    ):
        raise InvalidQuery(f"{spelling} takes a list of values, not one {type(value).__name__}.")
    if term.name == "pk" and lookup in ("exact", "in") and "pk" not in term.reads:
        return _by_pk(scope, [value] if lookup == "exact" else value)
    if getattr(scope.schema.references.get(term.name), "many", False):
        # As on a ManyToManyField.
        lookup = {"exact": "contains", "in": "overlap"}.get(lookup, lookup)
    return _lookup(term, lookup, value)


def _lookup(term: Term, lookup: str, value: Any) -> list[Filter]:
    operand = term.operand
    match lookup:
        case "exact":
            return [_among(term, (operand.exact(value),))]
        case "in":
            return [_among(term, tuple(v if v is None else operand.exact(v) for v in value))]
        case "isnull" if isinstance(value, bool):
            return [_among(term, (None,)) if value else _test(term, "notnull", (), lambda _: True)]
        case "range" if len(ends := list(value)) == 2 and None not in ends:
            return _lookup(term, "gte", ends[0]) + _lookup(term, "lte", ends[1])
        case "isnull" | "range":
            raise InvalidQuery("__isnull takes True or False, and __range takes two values.")
        case "contains" if isinstance(value, list) and operand.takes_each_of(value):
            return [each for element in value for each in _lookup(term, lookup, element)]
        case "contains" | "overlap":
            given = value if lookup == "overlap" else [value]
            parts = tuple(part for each in given for part in operand.parts(each))
            return [_test(term, "contains", parts, lambda v: any(p in plain(v) for p in parts))]
        case _ if lookup in COMPARISONS:
            return [_comparison(term, lookup, operand.bound(value))]
    text = _pattern(value) if lookup.endswith("regex") else operand.text(value)
    # Only text sorts by its first characters.
    served = lookup if lookup != "startswith" or (text and operand.is_text) else "begins"
    return [_test(term, served, (text,), lambda v: _TEXT[lookup](str(plain(v)), text))]


def _pattern(value: Any) -> str:
    try:
        return str(re.compile(value).pattern)
    except (re.error, TypeError) as error:
        raise InvalidQuery(f"That is not a regular expression: {error}.") from None


def _by_pk(scope: Namespace, wanted: Iterable[Any]) -> list[Filter]:
    """Return the filters for keys of several fields: one on each field, and one on the whole."""
    terms = [scope.term(name) for name in scope.schema.identity]
    given = list(wanted)
    if not all(isinstance(pk, tuple | list) and len(pk) == len(terms) for pk in given):
        raise InvalidQuery(f"This pk is a tuple of ({', '.join(scope.schema.identity)}).")
    pks = [tuple(t.operand.exact(v) for t, v in zip(terms, pk, strict=True)) for pk in given]
    known = set(pks)
    whole = Filter("", "pk", tuple(pks), lambda d: tuple(t.of(d) for t in terms) in known)
    fields = [_among(term, tuple({pk[at] for pk in pks})) for at, term in enumerate(terms)]
    return fields if len(pks) == 1 else [*fields, whole]


def _among(term: Term, values: tuple[Any, ...]) -> Filter:
    known = {each for each in values if type(each) in (int, str, UUID)}
    others = [each for each in values if type(each) not in (int, str, UUID)]

    def matches(document: Any) -> bool:
        value = term.of(document)
        return value in others or (isinstance(value, Number | str | UUID) and value in known)

    return Filter(term.name, "in", values, matches, term.reads)


def _comparison(term: Term, lookup: str, bound: Any) -> Filter:
    return _test(term, lookup, (bound,), lambda value: _compare(lookup, value, bound))


def _test(term: Term, lookup: str, values: tuple[Any, ...], test: Callable[[Any], Any]) -> Filter:
    """Return a filter that None fails, as in SQL."""

    def matches(document: Any) -> bool:
        return (value := term.of(document)) is not None and bool(test(value))

    return Filter(term.name, lookup, values, matches, term.reads)


def _between_terms(left: Term, lookup: str, right: Term) -> Filter:
    if lookup not in ("exact", "contains", *COMPARISONS, *_TEXT):
        raise InvalidQuery(f"__{lookup} takes values, not an expression.")

    def matches(document: Any) -> bool:
        a, b = plain(left.of(document)), plain(right.of(document))
        if a is None or b is None:
            return False
        if lookup in _TEXT:
            return bool(_TEXT[lookup](str(a), str(b)))
        return _compare(lookup, a, b) if lookup in COMPARISONS else _OTHERS[lookup](a, b)

    return Filter("", f"{left.name} {lookup} {right.name}", (), matches, left.reads | right.reads)


_OTHERS: dict[str, Callable[[Any, Any], bool]] = {
    "exact": operator.eq,
    "contains": operator.contains,
}


def _compare(lookup: str, a: Any, b: Any) -> bool:
    if type(a) is type(b) and isinstance(a, int | float | Decimal | str) and plain(a) is a:
        return COMPARISONS[lookup](a, b)
    # Comparing encoded values gives the same answer as an index does.
    return COMPARISONS[lookup](keys.part(a), keys.part(b))


def _compound(kind: str, parts: Sequence[Sequence[Filter]], test: Callable[[Any], bool]) -> Filter:
    reads = frozenset(name for part in parts for each in part for name in each.reads)
    return Filter("", kind, tuple(parts), test, reads)
