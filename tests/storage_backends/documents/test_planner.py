"""Random queries give what filtering and sorting a list would, with and without their index."""

import operator
import random
from dataclasses import replace
from itertools import product

import pytest

from storage_backends import Document, Index, InvalidQuery, bulk_save
from storage_backends.routes import IndexStates
from storage_backends.store import Store, activate
from tests.storage_backends.documents.test_queries import every_page

TEXTS = ["", "a", "a!", "ab", "a ", "B", "~", "é", "𝄞"]
VALUES = {
    "shelf": ["A", "AB", "é"],
    "row": TEXTS[:4],
    "place": [-11, -1, 0, 9, 10],
    "text": [None, *TEXTS],
    "size": [None, -10, -9, 0, 1, 100],
}
COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


class Box(Document):
    shelf: str
    row: str
    place: int
    text: str | None
    size: int | None

    class Meta:
        group = "shelf"
        key = ["row", "place"]
        indexes = [
            Index("-text"),
            Index("text", "-size"),
            Index("-size", "-place"),
            Index("size", sparse=True),
        ]


class NoneComplete(IndexStates):
    def is_complete(self, mark):
        return False


ORDERINGS = [
    *([], ["row"], ["row", "place"], ["place"], ["text"], ["-text"], ["text", "-size"]),
    *(["-size"], ["size"], ["-size", "-place"], ["-place"]),
]


def random_lookups(chance):
    lookups = {"shelf__in": chance.sample(VALUES["shelf"], chance.randint(1, 3))}
    for field in chance.choices(list(VALUES)[1:], k=chance.randint(0, 3)):
        lookup = chance.choice(["in", "in", "in", *COMPARISONS])
        values = VALUES[field]
        lookups[f"{field}__{lookup}"] = (
            chance.sample(values, chance.randint(1, 3))
            if lookup == "in"
            else chance.choice([value for value in values if value is not None])
        )
    return lookups


def holds(box, spelling, operand):
    field, lookup = spelling.split("__")
    value = getattr(box, field)
    if lookup == "in":
        return value in operand
    return value is not None and COMPARISONS[lookup](value, operand)


def in_order(boxes, ordering):
    for spelling in reversed(ordering):
        value_of = operator.attrgetter(spelling.lstrip("-"))
        boxes = sorted(
            boxes,
            key=lambda box: (False,) if value_of(box) is None else (True, value_of(box)),
            reverse=spelling.startswith("-"),
        )
    return boxes


@pytest.mark.parametrize("seed", range(2))
def test_every_query_that_is_served_is_right(on_sqlite, seed):
    chance = random.Random(seed)
    boxes = [
        Box(
            shelf=shelf,
            row=row,
            place=place,
            text=chance.choice(VALUES["text"]),
            size=chance.choice(VALUES["size"]),
        )
        for shelf, row, place in product(VALUES["shelf"], VALUES["row"], VALUES["place"])
    ]
    bulk_save(boxes)
    served = 0
    for _ in range(150):
        lookups, ordering = random_lookups(chance), chance.choice(ORDERINGS)
        query = Box.objects.filter(**lookups).order_by(*ordering)
        try:
            found = list(query)
        except InvalidQuery:
            continue
        served += 1
        expected = [box for box in boxes if all(holds(box, *each) for each in lookups.items())]
        assert in_order(found, ["shelf", "row", "place"]) == in_order(
            expected, ["shelf", "row", "place"]
        ), lookups
        assert found == in_order(found, ordering), (lookups, ordering)
        size = chance.randint(2, 9)
        assert every_page(query.with_details() if size % 2 else query, size) == found
        with activate(
            Store(on_sqlite.tenant, on_sqlite, replace(on_sqlite.route, indexes=NoneComplete()))
        ):
            assert every_page(query, size + 5) == found
    assert served > 60
