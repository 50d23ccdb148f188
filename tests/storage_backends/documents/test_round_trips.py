"""What is saved reads back the same, or the save is refused."""

import math
from collections import deque
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, StrEnum
from itertools import count
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal, NamedTuple
from unittest.mock import patch
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from pydantic import (
    AfterValidator,
    Base64Bytes,
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    Json,
    PlainSerializer,
    RootModel,
    Secret,
    SecretBytes,
    SecretStr,
    TypeAdapter,
    ValidationError,
    create_model,
    field_serializer,
    model_serializer,
    model_validator,
)
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from storage_backends import Detail, Document, StoredAs, Unstorable
from storage_backends.documents.document import registry
from storage_backends.documents.records import origin_of

NOON = TypeAdapter(datetime).validate_python("2026-01-01T12:00Z")
NAMES = (f"Sample{number}" for number in count())


@pytest.fixture(autouse=True)
def _forget_the_tests_classes():
    with patch.dict(registry):
        yield


@pytest.fixture
def in_acme(profile, acme):
    with acme.enter():
        yield


def holding(hint, default=..., **config):
    """Return a new document class with one field, `value`."""
    name = next(NAMES)
    fields = create_model("Fields", __base__=Document, __cls_kwargs__=config, value=(hint, default))

    class Meta:
        pass

    Meta.__qualname__ = f"{name}.Meta"
    return type(name, (fields,), {"__module__": __name__, "__qualname__": name, "Meta": Meta})


class Colour(StrEnum):
    RED = "red"


class Size(Enum):
    SMALL = 1


class Pet(BaseModel):
    name: str = ""


class Dog(Pet):
    tricks: int = 0


class Twin(BaseModel):
    name: str = ""


class Camel(BaseModel, alias_generator=to_camel):
    first_name: str = ""


class ByAlias(BaseModel, alias_generator=to_camel, serialize_by_alias=True):
    first_name: str = ""


class Swapped(BaseModel):
    left: int = Field(0, alias="right")
    right: int = Field(0, alias="left")


class Hidden(BaseModel):
    token: str = Field(exclude=True)
    zero: int = Field(5, exclude_if=lambda value: value == 0)


class Rounded(BaseModel):
    price: float

    @field_serializer("price", when_used="json")
    def _round(self, price):
        return round(price, 1)


class Summarised(BaseModel):
    a: int
    b: int = 0

    @model_serializer
    def _summary(self):
        return {"a": self.a}


class Packed(BaseModel):
    a: int
    b: int

    @model_serializer
    def _pack(self):
        return f"{self.a}/{self.b}"

    @model_validator(mode="before")
    @classmethod
    def _unpack(cls, data):
        return dict(zip("ab", data.split("/"), strict=True)) if isinstance(data, str) else data


class Loose(BaseModel, extra="allow"):
    number: float = 0
    blob: bytes = b""
    key: SecretBytes | None = None


class Renamed(BaseModel, strict=True):
    kind: Annotated[Literal["renamed"], StoredAs("type")] = "renamed"
    when: Annotated[datetime, StoredAs("at")]


class Other(BaseModel):
    kind: Annotated[Literal["other"], StoredAs("type")] = "other"


class Tree(BaseModel):
    branches: Annotated[list["Tree"], StoredAs("children")] = []


@dataclass
class Point:
    x: Annotated[Decimal, StoredAs("across")]
    secret: SecretStr


class Row(TypedDict):
    day: Annotated[date, StoredAs("date")]


class Pair(NamedTuple):
    a: int
    b: UUID


Commas = Annotated[
    list[str],
    PlainSerializer(",".join),
    BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value),
]

STORED = [
    (SecretStr, SecretStr("hunter2")),
    (SecretBytes, SecretBytes(b"\xff\x00")),
    (Secret[int], Secret[int](7)),
    (Annotated[SecretStr, PlainSerializer(lambda _: "hidden")], SecretStr("hunter2")),
    (Annotated[Secret[int], PlainSerializer(lambda _: 0)], Secret[int](7)),
    (Annotated[float, PlainSerializer(round)], 1.25),
    (Annotated[Decimal, PlainSerializer(float)], Decimal("1.10")),
    (Annotated[date, PlainSerializer(lambda day: f"{day:%d %B}")], date(2026, 2, 3)),
    (Commas, ["a", "b"]),
    (Commas, ["a,b"]),
    (Hidden, Hidden(token="kept", zero=0)),
    (Rounded, Rounded(price=1.25)),
    (Summarised, Summarised(a=1, b=2)),
    (Packed, Packed(a=1, b=2)),
    (Camel, Camel(firstName="Ann")),
    (ByAlias, ByAlias(firstName="Ann")),
    (Swapped, Swapped(left=1, right=2)),
    (Loose, Loose(number=-math.inf, blob=b"\xff", key=b"\xfe", more=[1])),
    (Renamed, Renamed(when=NOON)),
    (Annotated[Renamed | Other, Field(discriminator="kind")], Other()),
    (Tree, Tree(branches=[Tree(branches=[Tree()])])),
    (Point, Point(Decimal("0.10"), SecretStr("hunter2"))),
    (Row, {"day": date(2026, 2, 3)}),
    (Pair, Pair(1, UUID(int=5))),
    (RootModel[list[date]], RootModel[list[date]]([date(2026, 2, 3)])),
    (bytes, b"\xff\x00"),
    (str | bytes, b"text"),
    (dict[bytes, int], {b"key": 1}),
    (Decimal, Decimal("1E+3")),
    (int, 2**70),
    (bool | int, 1),
    (str, 'a "b"\x00 😀'),
    (frozenset[Size], frozenset({Size.SMALL})),
    (deque[int], deque([1])),
    (dict[int, Colour], {1: Colour.RED}),
    (dict[UUID, tuple[date, ...]], {UUID(int=1): (date(2026, 2, 3),)}),
    (datetime, NOON.replace(tzinfo=None)),
    (time, time(1, 2, 3, 4)),
    (timedelta, timedelta(days=-400, microseconds=1)),
    (Path, Path("a/b")),
    (HttpUrl, HttpUrl("https://example.com/a")),
    (Any, {"a": [1, 1.0, True, None]}),
]

REFUSED = [
    (Pet, Dog(name="hunter2", tricks=2), "Dog that would read back as a Pet"),
    (Pet | Twin, Twin(name="hunter2"), "discriminator"),
    (str | date, date(2026, 2, 3), "date that would read back as a str"),
    (list[int] | tuple[int, ...], (1,), "tuple"),
    (Any, NOON, "datetime"),
    (Any, Colour.RED, "Colour"),
    (Any, SecretStr("hunter2"), "SecretStr"),
    (Any, object(), "cannot be stored"),
    (dict[str, Any], {"hunter2": (1, 2)}, "in place of Any"),
    (dict[Any, str], {1: "hunter2"}, "exact type"),
    (Loose, Loose(hunter2=Decimal(1)), "Decimal"),
    (Annotated[str, AfterValidator(lambda text: text + "!")], "hunter2", "own result"),
]


def test_every_type_that_can_be_stored_reads_back_the_same(in_acme):
    for hint, value in STORED:
        cls = holding(hint)
        cls(value=value).save()
        for read in (cls.objects.first, cls.objects.get):
            document = read()
            assert (document.value, repr(document.value)) == (value, repr(value)), hint
            document.save()
        assert cls.objects.get().value == value


def test_what_would_change_is_refused_by_field_and_never_quoted(in_acme):
    for hint, value, message in REFUSED:
        cls = holding(hint)
        with pytest.raises(Unstorable, match=rf"{cls.__name__}\.value.*{message}") as refusal:
            cls(value=value).save()
        assert "hunter2" not in str(refusal.value)
        assert refusal.value.__context__ is None
        assert not cls.objects.exists()


def test_a_value_that_would_not_load_is_refused_and_never_quoted(in_acme):
    document = holding(dict[str, int])(value={})
    document.value["hunter2"] = "hunter2"
    with pytest.raises(ValidationError, match=r"value\s+This would not load") as refusal:
        document.save()
    assert "hunter2" not in f"{refusal.value} {refusal.value.errors()}"


def test_values_that_equality_cannot_compare_read_back(in_acme):
    nested, zoned = holding(Loose), holding(datetime)
    nested(value=Loose(number=math.nan)).save()
    assert math.isnan(nested.objects.get().value.number)
    assert nested.objects.get() == nested.objects.first()
    repeated_hour = datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris"))
    zoned(value=repeated_hour).save()
    assert zoned.objects.get().value.isoformat() == "2026-10-25T02:30:00+01:00"


def test_types_that_decode_their_input_read_back(in_acme):
    for hint, given, value in [(Json[list[int]], "[1]", [1]), (Base64Bytes, b"/w==", b"\xff")]:
        cls = holding(hint)
        cls(value=given).save()
        assert cls.objects.get().value == value


def test_a_default_is_given_its_declared_type(in_acme):
    cls = holding(set[str], ("a",))
    document = cls()
    document.save()
    assert document.value == cls.objects.get().value == {"a"}


def test_a_documents_own_aliases_and_serializers_are_for_output(in_acme):
    class Account(Document, alias_generator=to_camel):
        display_name: str
        api_key: Detail[SecretStr] = SecretStr("")

        class Meta:
            pass

        @model_serializer
        def _public(self):
            return {"name": self.display_name}

    Account(displayName="Ann", apiKey="hunter2").save()
    listed = Account.objects.first()
    listed.display_name = "Bo"
    listed.save()
    account = Account.objects.get()
    assert (account.display_name, account.api_key.get_secret_value()) == ("Bo", "hunter2")
    assert account.model_dump() == {"name": "Bo"}


def test_a_documents_extra_fields_are_kept_until_deleted(in_acme):
    cls = holding(int, extra="allow")
    cls(value=1, a=2, b=3).save()
    document = cls.objects.get()
    del document.a
    document.save()
    assert cls.objects.get().model_extra == {"b": 3}


def test_what_read_back_before_is_stored_as_before(in_acme):
    """Earlier releases stored pydantic's JSON, and have to read what this one writes."""
    for hint, value, stored in [
        (Commas, ["a", "b"], '"a,b"'),
        (Packed, Packed(a=1, b=2), '"1/2"'),
        (Camel, Camel(firstName="Ann"), '{"first_name":"Ann"}'),
        (ByAlias, ByAlias(firstName="Ann"), '{"firstName":"Ann"}'),
        (Loose, Loose(number=1.5, blob=b"ab"), '{"number":1.5,"blob":"ab","key":null}'),
        (bytes, b"ab", '"YWI="'),
    ]:
        cls = holding(hint)
        cls(value=value).save()
        assert origin_of(cls.objects.get()).record.value.endswith(f'"value":{stored}}}')


def generated(random, depth):
    """Return a type, a value of it, and whether that has to be storable."""
    if depth == 0:
        storable = random.random() < 0.8
        return *random.choice(STORED if storable else REFUSED)[:2], storable
    hint, value, storable = generated(random, depth - 1)
    other, second, both = generated(random, depth - 1)
    field = random.choice([Field(), Field(exclude=True), Field(serialization_alias="shown")])
    marks = random.choice([[], [StoredAs("old")], [PlainSerializer(lambda _: 0)]])
    model = create_model("Nested", inner=Annotated[hint, field, *marks])
    return random.choice(
        [
            (list[hint], [value, value], storable),
            (dict[date, hint], {NOON.date(): value}, storable),
            (hint | None, value, storable),
            (tuple[hint, other], (value, second), storable and both),
            (model, model(inner=value), storable),
            (other | hint, value, False),
        ]
    )


def test_generated_types_read_back_the_same_or_are_refused(in_acme, profile):
    random, saved = Random(profile), 0
    for _ in range(60):
        hint, value, storable = generated(random, random.randint(1, 3))
        cls = holding(hint)
        document = cls(value=value)
        expected = (document.value, repr(document.value))
        try:
            document.save()
        except (Unstorable, ValidationError):
            assert not storable, hint
            assert not cls.objects.exists()
        else:
            read = cls.objects.get().value
            assert (read, repr(read)) == expected, hint
            saved += 1
    assert saved > 30
