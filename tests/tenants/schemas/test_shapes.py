"""Which changes to a document class are safe."""

import json
from dataclasses import make_dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from itertools import pairwise
from typing import Annotated, Literal, Optional
from uuid import UUID, uuid4

import pytest
from django.utils import timezone
from pydantic import AfterValidator, BaseModel, Field, StringConstraints, create_model
from typing_extensions import TypedDict

from storage_backends import Detail, Index, StoredAs
from storage_backends.shapes.compare import compare
from storage_backends.shapes.describe import describe
from tests.support.declaring import declare

Two, Three = StrEnum("Two", ["A", "B"]), StrEnum("Three", ["A", "B", "C"])


class Tree(BaseModel):
    children: list["Tree"] = []


def problems(*releases):
    """Record each release in turn, and return what is unsafe in the last."""
    shapes = [json.loads(json.dumps(describe(each))) for each in releases]
    found = [compare("note", old, new) for old, new in pairwise(shapes)]
    assert not any(found[:-1])
    return " ".join(f"{change.path}: {change.problem}. {change.remedy}" for change in found[-1])


def limited(kind, **constraints):
    return Annotated[kind, Field(**constraints)]


def made_by(kind, factory):
    return kind, Field(default_factory=factory)


def nested(**fields):
    return create_model("Nested", **fields)


UNSAFE = [
    ([{"name": (str, "")}, {"title": (str, "")}], 'StoredAs("name")'),
    ([{"x": str}, {"x": Annotated[str, StoredAs("y")]}], 'StoredAs("x")'),
    ([{"x": str}, {}], "a required field was removed"),
    ([{}, {"x": str}], "older records lack it"),
    ([{"x": str}, {"x": int}], "from str to int"),
    ([{"x": list[str]}, {"x": list[UUID]}], "from str to UUID"),
    ([{"x": int | str}, {"x": int}], "from int | str to int"),
    ([{"x": str | None}, {"x": str}], "None is no longer allowed"),
    ([{"x": str}, {"x": limited(str, max_length=5)}], "max_length=5"),
    ([{"x": limited(int, le=10)}, {"x": limited(int, le=9)}], "le=9"),
    ([{"x": limited(int, ge=0)}, {"x": limited(int, gt=0)}], "gt=0"),
    ([{"x": list[str]}, {"x": list[limited(str, pattern="a")]}], "pattern='a'"),
    ([{"x": str}, {"x": Annotated[str, StringConstraints(to_lower=True)]}], "to_lower"),
    ([{"x": str}, {"x": Annotated[str, AfterValidator(str.lower)]}], "a validator was added"),
    ([{"x": Three}, {"x": Two}], "'c' is no longer a choice"),
    ([{"x": dict[Three, int]}, {"x": dict[Literal["a"], int]}], "'b', 'c' is no longer"),
    ([{}, {"x": made_by(UUID, uuid4)}], "a new value on every read"),
    ([{}, {"x": made_by(date, date.today)}], "a new value on every read"),
    ([{}, {"x": made_by(datetime, timezone.now)}], "a new value on every read"),
    ([{}, {"x": made_by(list[UUID], lambda: [uuid4() for _ in "a"])}], "a new value on every"),
    ([{}, {"x": made_by(dict, nested(y=made_by(UUID, uuid4)))}], "a new value on every read"),
    ([{}, {"x": (int, 1)}, {"x": (int, 1)}, {"x": (int, 2)}], "default changed from 1 to 2"),
    ([{}, {"x": (int, 1)}, {"x": int}], "older records lack it"),
    ([{"x": (str, "")}, {}, {"x": (int, 0)}], "from str to int"),
]
SAFE = [
    [{}, {"x": (str, ""), "y": made_by(list[str], list), "z": made_by(Tree, Tree)}],
    [{}, {"x": made_by(dict[Two, int], lambda: dict.fromkeys(Two, 0))}],
    [{"name": str}, {"title": Annotated[str, StoredAs("name")]}],
    [{"x": str}, {"x": (str, "")}, {}, {"y": (int, 0)}],
    [{"x": (int, 1)}, {"x": (int, 2)}, {"x": int}],
    [{"x": Two}, {"x": Three}, {"x": str}, {"x": str | None}, {"x": str | int | None}],
    [{"x": limited(int, gt=0, le=9)}, {"x": limited(int, ge=0, le=10)}, {"x": int}],
    [{"x": limited(Decimal, le=Decimal("9.5"))}, {"x": limited(Decimal, le=Decimal("10"))}],
    [{"x": nested(a=int)}, {"x": nested(b=str) | nested(a=int, c=(int, 0))}],
]
PLACES = {
    "document": lambda fields, **more: declare(**fields, **more),
    "nested": lambda fields, **more: declare(parts=list[nested(**fields)] | None, **more),
}
anywhere = pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)


@anywhere
@pytest.mark.parametrize(("releases", "problem"), UNSAFE)
def test_an_unsafe_change_is_named_until_an_upgrade_covers_it(place, releases, problem):
    *earlier, last = releases
    earlier = list(map(place, earlier))
    assert problem in problems(*earlier, place(last))
    assert problem in problems(*earlier, place(last, meta={"version": 2}))
    assert problem in problems(*earlier, place(last, upgrade=True))
    assert problems(*earlier, place(last, meta={"version": 2}, upgrade=True)) == ""


@anywhere
@pytest.mark.parametrize("releases", SAFE)
def test_a_safe_change_passes(place, releases):
    assert problems(*map(place, releases)) == ""


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"meta": {"group": "x", "version": 3}}, "Meta.group changed"),
        ({"meta": {"key": ["x", "id"], "version": 3}}, "Meta.key changed"),
        ({"meta": {"version": 3}, "id": str}, "note.id: the type changed"),
        ({"meta": {"version": 3}, "body": (str, "")}, "lists would show its default"),
        ({"meta": {"version": 3}, "upgrade": False}, "upgrade() was removed"),
        ({"meta": {"version": 1}}, "Meta.version fell"),
        ({"x": (Detail[str], "")}, "became a Detail"),
    ],
)
def test_a_change_to_where_things_lie_is_unsafe(change, problem):
    first = {"meta": {"version": 2}, "upgrade": True, "x": (str, ""), "body": (Detail[str], "")}
    assert problem in problems(declare(**first), declare(**first | change))


@pytest.mark.parametrize("make", [make_dataclass, lambda name, f: TypedDict(name, dict(f))])
def test_dataclasses_and_typed_dicts_are_looked_into(make):
    before, after = (declare(x=make("Part", [("y", kind)])) for kind in (str, int))
    assert "note.x.y: the type changed" in problems(before, after)


def test_an_alias_counts_only_where_it_is_stored():
    def aliased(alias, **config):
        return declare(x=create_model("Part", y=(int, Field(0, alias=alias)), __config__=config))

    assert problems(aliased("a"), aliased("b")) == ""
    before, after = (aliased(alias, serialize_by_alias=True) for alias in "ab")
    assert 'StoredAs("a")' in problems(before, after)


def test_a_shape_ignores_spelling_and_prose():
    one = declare(
        {"indexes": [Index("name")]},
        name=Annotated[Optional[str], Field(max_length=5, description="Its name")],  # noqa: UP045
        kinds=(set[Two], {Two.B, Two.A}),
        part=create_model("One", __doc__="Prose.", tree=Tree),
    )
    other = declare(
        {"indexes": [Index("title")]},
        title=Annotated[Annotated[str, StringConstraints(max_length=5)] | None, StoredAs("name")],
        kinds=made_by(set[Literal["b", "a"]], lambda: {"a", "b"}),
        part=create_model("Other", tree=Tree),
    )
    assert describe(one) == describe(other)
    assert describe(one)["fields"]["name"] == {"type": "str", "max_length": 5, "null": True}
