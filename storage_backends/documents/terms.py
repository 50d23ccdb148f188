"""What a query can read from a document: a field, a path such as `due__year`, or an expression."""

import operator
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta, tzinfo
from difflib import get_close_matches
from enum import Enum
from functools import lru_cache, partial, reduce
from typing import Any, NamedTuple, get_origin
from weakref import WeakKeyDictionary

from django.db.models import ExpressionWrapper, F, Value, functions
from django.db.models.expressions import CombinedExpression
from django.db.models.functions.datetime import TruncBase
from django.utils import timezone
from pydantic import BaseModel

from storage_backends.documents.fields import alternatives
from storage_backends.documents.operands import Operand, operand_in
from storage_backends.documents.references import Reference
from storage_backends.documents.schema import Schema
from storage_backends.errors import InvalidQuery
from storage_backends.store import Store, current_store

PARENTS_IN_MEMORY = 200
_parents: WeakKeyDictionary[Store, dict[Schema, dict[Any, Any]]] = WeakKeyDictionary()


class Term(NamedTuple):
    """One value of a document. The planner knows a plain field by its name."""

    name: str
    of: Callable[[Any], Any]
    operand: Operand
    # The document's own fields that it depends on.
    reads: frozenset[str] = frozenset()


class Namespace(NamedTuple):
    """The names that one query knows: its document's, and its annotations."""

    schema: Schema
    annotations: Mapping[str, Term]
    # Whether Detail fields may be named.
    details: bool = False

    def term(self, source: Any) -> Term:
        """Return the term for a path or a Django expression. Raises InvalidQuery."""
        if not isinstance(source, str):
            return self._expression(source)
        name, *steps = source.split("__")
        if source in self.annotations:
            return self.annotations[source]
        if name in self.annotations:
            return _follow(self.schema, self.annotations[name], steps)
        term = _path(self.schema, source)
        if not (self.details or term.reads.isdisjoint(self.schema.detail_fields)):
            raise InvalidQuery(f"{name!r} is a Detail field. To use it, call scan() first.")
        return term

    def _expression(self, source: Any) -> Term:
        if type(source) is F:
            return self.term(vars(source)["name"])
        if isinstance(source, ExpressionWrapper):
            return self.term(source.get_source_expressions()[0])
        if isinstance(source, Value):
            return computed(self.schema, repr(source), lambda _: source.value)
        function = _function_of(source)
        inputs = [self.term(each) for each in source.get_source_expressions()]

        def of(document: Any) -> Any:
            values = [each.of(document) for each in inputs]
            unknown = None in values and not isinstance(source, _TAKE_NULL)
            return None if unknown else _apply(repr(source), function, *values)

        reads = frozenset[str]().union(*(each.reads for each in inputs))
        return computed(self.schema, repr(source), of)._replace(reads=reads)


def computed(schema: Schema, name: str, of: Callable[[Any], Any], hint: Any = Any) -> Term:
    """Return a term that is no field, and so has no validators."""
    return Term(name, of, Operand(schema.document, f"({name})", hint))


def plain(value: Any) -> Any:
    return value.value if isinstance(value, Enum) else value


@lru_cache(maxsize=4096)
def _path(schema: Schema, path: str) -> Term:
    name, *steps = path.split("__")
    fields = schema.document.model_fields
    if name == "pk" and name not in fields:
        if len(schema.identity) != 1:
            return computed(schema, name, operator.attrgetter("pk"))
        name = schema.identity[0]
    name = field_name(schema, name)
    operand = operand_in(schema.document, name)
    field = Term(name, lambda document: schema.value(document, name), operand, frozenset([name]))
    return _follow(schema, field, steps)


def field_name(schema: Schema, name: str) -> str:
    """Return the field that a name stands for: `customer_id` is `customer`."""
    fields = schema.document.model_fields
    for reference in schema.references.values():
        if name == reference.attname:
            return reference.field
    if name not in fields and not isinstance(getattr(schema.document, name, None), property):
        close = get_close_matches(name, fields, 1)
        advice = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(fields)}."
        if any(each.related_name in (name, f"{name}_set") for each in schema.referrers):
            advice = "To go by its children, query those, and filter by pk__in."
        raise InvalidQuery(
            f"{schema.document.__name__} has no field or property {name!r}. {advice}"
        )
    return name


def forget_parents(store: Store, schema: Schema) -> None:
    """Have the next query of this class read the parents that it follows afresh."""
    if schema.references:
        _parents.get(store, {}).pop(schema, None)


def _follow(schema: Schema, term: Term, steps: list[str]) -> Term:
    reference = schema.references.get(term.name)
    if reference and steps and steps != ["len"]:
        if steps in (["pk"], [reference.target.__schema__.identity[-1]]):
            return term
        return _of_parent(schema, reference, "__".join(steps))
    return reduce(partial(_step, schema), steps, term)


def _of_parent(schema: Schema, reference: Reference, path: str) -> Term:
    """Return the term for `customer__name`, which reads each parent that a query meets once."""
    if reference.many:
        raise InvalidQuery(
            f"{reference.field} is a list. Find the {reference.target.__name__} documents first, "
            f"and filter by {reference.field}__in."
        )
    inner = _path(reference.target.__schema__, path)

    def of(child: Any) -> Any:
        if (key := vars(child)[reference.field]) is None:
            return None
        known = _parents.setdefault(current_store(), {}).setdefault(schema, {})
        identity = reference.identity(child, key)
        if (name := (reference.field, *identity.values())) not in known:
            if len(known) == PARENTS_IN_MEMORY:
                known.clear()
            known[name] = reference.target._base_manager.find(**identity)
        return known[name] and inner.of(known[name])

    reads = frozenset(filter(None, [reference.field, reference.group_field]))
    return Term(f"{reference.field}__{path}", of, inner.operand, reads)


def _step(schema: Schema, outer: Term, step: str) -> Term:
    """Return a nested model's field, a dictionary's or list's item, or a transform."""
    name = f"{outer.name}__{step}"

    def term(function: Callable[[Any], Any], hint: Any = Any) -> Term:
        def of(document: Any) -> Any:
            value = outer.of(document)
            return None if value is None else _apply(name, function, value)

        return computed(schema, name, of, hint)._replace(reads=outer.reads)

    for hint, _ in alternatives(outer.operand.hint):
        kind: Any = get_origin(hint) or hint
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            if step in kind.model_fields or isinstance(getattr(kind, step, None), property):
                inner = term(lambda value: getattr(value, step, None))
                return inner._replace(operand=operand_in(kind, step))
        elif step in _TRANSFORMS and kind is not dict:
            return term(*_TRANSFORMS[step])
        elif (
            kind in (dict, Any)
            or (kind in (list, tuple) and step.isdecimal())
            or step in getattr(kind, "__annotations__", ())
        ):
            return term(partial(_item, step))
    raise InvalidQuery(
        f"{name} is not a lookup, a transform or a nested field. See docs/repositories.md."
    )


def _item(key: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value[int(key)] if key.isdecimal() and int(key) < len(value) else None
    return value.get(key) if isinstance(value, Mapping) else getattr(value, "__dict__", {}).get(key)


def _apply(name: str, function: Callable[..., Any], *values: Any) -> Any:
    try:
        return function(*map(plain, values))
    except (TypeError, AttributeError, ArithmeticError) as error:
        # Django's templates would take a TypeError or an AttributeError for an empty value.
        kinds = " and ".join(type(each).__name__ for each in values)
        problem = f"{name} cannot be computed from {kinds} ({type(error).__name__})."
        raise InvalidQuery(problem) from None


def _local(value: Any, zone: tzinfo | None = None) -> Any:
    aware = isinstance(value, datetime) and timezone.is_aware(value)
    return timezone.localtime(value, zone) if aware else value


def _extract(part: str, value: Any, zone: tzinfo | None = None) -> Any:
    return _PARTS[part](_local(value, zone))


def _truncate(kind: str, value: Any, zone: tzinfo | None = None) -> Any:
    value = _local(value, zone)
    if kind in ("date", "time"):
        return getattr(value, kind)() if isinstance(value, datetime) else value
    if kind == "quarter":
        value, kind = value.replace(day=1, month=value.month - (value.month - 1) % 3), "month"
    elif kind == "week":
        value, kind = value - timedelta(value.weekday()), "day"
    smaller = _UNITS[_UNITS.index(kind) + 1 :]
    return value.replace(**{u: int(u in ("month", "day")) for u in smaller if hasattr(value, u)})


def _divide(top: Any, bottom: Any) -> Any:
    """Divide as SQL does: whole numbers give a whole number, rounded towards zero."""
    if not (isinstance(top, int) and isinstance(bottom, int)):
        return top / bottom
    return abs(top) // abs(bottom) * (1 if (top < 0) == (bottom < 0) else -1)


def _function_of(source: Any) -> Callable[..., Any]:
    if isinstance(source, CombinedExpression) and source.connector in _OPERATORS:
        return _OPERATORS[source.connector]
    if isinstance(source, functions.Extract) and source.lookup_name in _PARTS:
        return partial(_extract, source.lookup_name, zone=source.tzinfo)
    if isinstance(source, TruncBase) and source.kind in (
        *_UNITS,
        "quarter",
        "week",
        "date",
        "time",
    ):
        return partial(_truncate, source.kind, zone=source.tzinfo)
    if type(source) in _FUNCTIONS:
        return _FUNCTIONS[type(source)]
    known = ", ".join(each.__name__ for each in _FUNCTIONS if "Pair" not in each.__name__)
    raise InvalidQuery(
        f"{type(source).__name__} cannot be computed here. Use F, Value, arithmetic, Trunc, "
        f"Extract, {known}, or a property of the document."
    )


_UNITS = ("year", "month", "day", "hour", "minute", "second", "microsecond")
_PARTS: dict[str, Callable[[Any], Any]] = {
    **{unit: operator.attrgetter(unit) for unit in _UNITS[:-1]},
    "quarter": lambda value: (value.month + 2) // 3,
    "week": lambda value: value.isocalendar().week,
    "iso_year": lambda value: value.isocalendar().year,
    "iso_week_day": lambda value: value.isoweekday(),
    "week_day": lambda value: value.isoweekday() % 7 + 1,
}
_TRANSFORMS: dict[str, tuple[Callable[[Any], Any], type]] = {
    **{part: (partial(_extract, part), int) for part in _PARTS},
    "date": (partial(_truncate, "date"), date),
    "time": (partial(_truncate, "time"), time),
    "len": (len, int),
}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%%": lambda a, b: a - b * _divide(a, b) if isinstance(a + b, int) else a % b,
    "^": operator.pow,
}
_FUNCTIONS: dict[type, Callable[..., Any]] = {
    functions.Lower: str.lower,
    functions.Upper: str.upper,
    functions.Length: len,
    functions.Abs: abs,
    functions.Greatest: max,
    functions.Least: min,
    functions.Now: timezone.now,
    functions.Coalesce: lambda *values: next((v for v in values if v is not None), None),
    functions.Concat: lambda pairs: pairs,
    functions.ConcatPair: lambda *values: "".join(str(v) for v in values if v is not None),
}
_TAKE_NULL = (functions.Coalesce, functions.ConcatPair)
