"""What a document contributes to its group: links, claims, amounts and references.

A record lists its own entries, and a commit applies the difference between the old list and the
new. So code that has never heard of a declaration still takes a document's entries out of it, and
a backfill can be repeated or interrupted without counting anything twice.
"""

from collections.abc import Sequence
from decimal import Decimal
from functools import cache, partial
from hashlib import sha256
from itertools import product
from typing import Any

from django.db.models import Q
from pydantic_core import to_jsonable_python

from storage_backends import envelope, keys, limits
from storage_backends.contract import Record
from storage_backends.documents import heads
from storage_backends.documents.declarations import Tally, Unique
from storage_backends.documents.lookups import parse, passes
from storage_backends.documents.schema import BaseDocument, Schema
from storage_backends.documents.terms import Namespace
from storage_backends.envelope import Ledger
from storage_backends.errors import TooLarge
from storage_backends.slots import slot_of
from storage_backends.store import Store

# The first letter of a declaration's id says what its entries are.
LINK, CLAIM, TOTAL, REFERENCE = "l", "u", "t", "r"
# For each list. On Table Storage, every save rewrites the rows of a record's own keys.
OWN_KEYS = 3

# By declaration and entry, what adding that entry needs to know.
Entries = dict[str, dict[str, Any]]


def entries_of(document: BaseDocument) -> Entries:
    schema = document.__schema__
    if not schema.has_entries:
        return {}
    entries: Entries = {}
    for order in schema.lists:
        found = schema.positions(order, document).items()
        entries[order.id] = {_fitting(key).removeprefix(order.prefix): to for key, to in found}
    for unique in schema.uniques:
        if claim := claim_of(unique, document):
            entries[unique.id] = {claim: unique}
    for tally in schema.totals:
        if meets(document, tally.condition):
            entries[tally.id] = _amounts(tally, document)
    for id, reference in schema.guarded.items():
        locate = reference.target.__schema__.locate
        entries[id] = {
            keys.part(key): (reference, locate(reference.identity(document, key))[1])
            for key in reference.keys(document)
        }
    return {id: each for id, each in entries.items() if each}


def take_own_keys(schema: Schema, entries: Entries, old: Record | None) -> dict[str, str]:
    """Move a few links of each list out of the entries, and return them as the record's keys.

    An index key costs far less than a link on Cosmos DB. A position never changes from one to the
    other, since a query reads them apart and could then miss it.
    """
    taken: dict[str, str] = {}
    for order in schema.own_lists:
        wanted = entries.get(order.id, {})
        linked = envelope.ledger_of(old).get(order.id, ())
        own = {shard: at for at, shard in wanted.items() if old and old.indexes.get(shard) == at}
        for position, shard in wanted.items():
            if position not in linked and len(own) < OWN_KEYS:
                own.setdefault(shard, position)
        for position in own.values():
            del wanted[position]
        if not wanted:
            entries.pop(order.id, None)
        taken |= own
    return taken


def ledger_of(entries: Entries) -> Ledger:
    return {id: sorted(each) for id, each in entries.items()}


def claim_of(unique: Unique, document: BaseDocument) -> str | None:
    """Return the digest of the values that a document claims, if it claims any."""
    values = [document.__schema__.value(document, name) for name in unique.fields]
    if (unique.nulls_distinct and None in values) or not meets(document, unique.condition):
        return None
    return digest(values)


def digest(values: Sequence[Any]) -> str:
    return sha256(keys.join(values).encode()).hexdigest()[:32]


def record_key(id: str, group: str, entry: str) -> str:
    """Return the key of a link or a claim."""
    if id[0] == LINK:
        return heads.LINKS + id + keys.END + entry
    return heads.CLAIMS + id + keys.END + group + entry + keys.END


def holder(store: Store, unique: Unique, group: str, values: Sequence[Any]) -> str | None:
    """Return the record key of the document that claims these values in an encoded group."""
    key = record_key(unique.id, group, digest(values))
    claim = store.read_slot(slot_of(group), lambda to: to.partition.get(key))
    return heads.key_in(claim.value) if claim else None


def cell_change(id: str, entry: str, values: Any, sign: int) -> tuple[str, heads.Amounts]:
    """Return the cell that a total's entry belongs to, and what adding or removing it does."""
    cell, *addends = entry.split(" ")
    amounts = [values, sign]
    for text in addends:
        amount = Decimal(text or 0)
        amounts += [str(amount if sign > 0 else amount.copy_negate()), sign * bool(text)]
    return id + keys.END + cell, amounts


def meets(document: BaseDocument, condition: Q | None) -> bool:
    return condition is None or bool(predicate(document.__schema__, condition)(document))


@cache
def predicate(schema: Schema, condition: Q) -> Any:
    """Return a test of a condition. Raises InvalidQuery if the class cannot meet it."""
    return partial(passes, filters=parse(Namespace(schema, {}), condition))


def _amounts(tally: Tally, document: BaseDocument) -> dict[str, Any]:
    schema = document.__schema__
    addends = [schema.value(document, name) for name in tally.sum]
    tail = "".join(" " if each is None else f" {_decimal(each)}" for each in addends)
    base = heads.CELLS + schema.group_of(vars(document)) + tally.id + keys.END
    choices = [
        (value or ()) if name == tally.each else [value]
        for name in tally.by
        for value in [schema.value(document, name)]
    ]
    return {
        _fitting(base + keys.join(values)).removeprefix(base) + tail: to_jsonable_python(values)
        for values in product(*choices)
    }


def _decimal(number: Any) -> Decimal:
    amount = Decimal(repr(number) if isinstance(number, float) else number)
    if not amount.is_finite():
        raise TooLarge("A total cannot hold an infinite amount, nor NaN.")
    return amount


def _fitting(key: str) -> str:
    limits.check_key(key)
    return key
