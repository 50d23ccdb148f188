"""Django-style lookups, such as `status__in`, and testing a document against them."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from storage_backends import keys
from storage_backends.documents.schema import Schema
from storage_backends.errors import InvalidQuery

if TYPE_CHECKING:
    from storage_backends.documents.document import Document

COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


class Filter(NamedTuple):
    field: str
    # "in" (equality is "in" with one value), "contains", or one of COMPARISONS.
    lookup: str
    values: tuple[Any, ...]

    def matches(self, document: "Document") -> bool:
        value = getattr(document, self.field)
        if self.lookup == "in":
            return value in self.values
        if self.lookup == "contains":
            return value is not None and any(part in value for part in self.values)
        # Comparing encoded values gives the same answer as an index does. As in SQL, None is
        # neither more nor less than anything.
        compare = COMPARISONS[self.lookup]
        return value is not None and compare(keys.part(value), keys.part(self.values[0]))


def parse(schema: Schema, spelling: str, value: Any) -> Filter:
    field, _, lookup = spelling.partition("__")
    if field in schema.detail_fields:
        raise InvalidQuery(f"{field!r} is a Detail field, which queries do not read.")
    operand = schema.operand(field)
    if lookup == "contains":
        return Filter(field, lookup, operand.parts(value))
    if lookup == "in":
        if isinstance(value, str):
            raise InvalidQuery(f"{spelling} takes a list of values, not one string.")
        return Filter(field, "in", tuple(map(operand.exact, value)))
    if lookup in ("", "exact"):
        return Filter(field, "in", (operand.exact(value),))
    if lookup not in COMPARISONS:
        known = ", ".join(["exact", "in", "contains", *COMPARISONS])
        raise InvalidQuery(f"{spelling} is not a lookup. Use one of: {known}.")
    if value is None:
        raise InvalidQuery(f"{spelling} cannot compare with None.")
    return Filter(field, lookup, (operand.bound(value),))
