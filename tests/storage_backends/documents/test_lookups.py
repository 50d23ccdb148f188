"""A lookup finds what saving the same value would have stored."""

from datetime import date
from typing import Annotated
from uuid import UUID

import pytest
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, field_validator

from storage_backends import Document, InvalidQuery
from tests.support.declaring import declare

ID = UUID(int=7)


class Validated(Document):
    @field_validator("email", "tags", check_fields=False)
    @classmethod
    def lower(cls, value):
        return value.lower() if isinstance(value, str) else [each.lower() for each in value]


class Configured(Document, str_to_lower=True, str_strip_whitespace=True):
    pass


def ids(query):
    return [note.id for note in query]


@pytest.mark.parametrize(
    ("base", "hint"),
    [
        (Validated, str),
        (Configured, str),
        (Document, Annotated[str, AfterValidator(str.lower)]),
        (Document, Annotated[str, BeforeValidator(lambda text: text.lower())]),
        (Document, Annotated[str, StringConstraints(to_lower=True)] | None),
    ],
)
def test_a_normalised_key_is_found_as_it_was_given(profile, acme, base, hint):
    note = declare({"key": ["email"]}, base, email=hint)
    given = "Ann@Example.com"
    with acme.enter():
        note(id=1, email=given).save()
        note(id=2, email="Zoe@Example.com").save()
        assert note.objects.get(email=given).id == 1
        assert ids(note.objects.filter(email__in=[given])) == [1]
        assert ids(note.objects.filter(email__lt="B")) == [1]
        assert ids(note.objects.scan().filter(email__contains="Ann@")) == [1]


def test_contains_takes_an_element_in_any_form_that_the_field_does(profile, acme):
    note = declare(
        base=Validated,
        readers=list[UUID] | None,
        days=Annotated[set[date], Field(min_length=2)],
        scores=dict[int, str],
        tags=list[str],
    )
    days = {date(2026, 1, 2), date(2026, 1, 3)}
    with acme.enter():
        note(id=1, readers=[ID], days=days, scores={5: "x"}, tags=["Red"]).save()
        note(id=2, readers=None, days={date.min, date.max}, scores={}, tags=["Reddish"]).save()
        lookups = {"readers": str(ID), "days": "2026-01-02", "scores": "5", "tags": "RED"}
        for name, value in lookups.items():
            assert ids(note.objects.scan().filter(**{f"{name}__contains": value})) == [1], name
        for lookup in ({"readers__contains": "seven"}, {"id__contains": "1"}):
            with pytest.raises(InvalidQuery):
                note.objects.filter(**lookup)


def test_a_constraint_refuses_no_lookup_and_moves_no_bound(profile, acme):
    capped = Annotated[int, Field(ge=1, strict=True), AfterValidator(lambda n: min(n, 10))]
    note = declare(id=capped, code=Annotated[str, Field(pattern="^[a-z]{3}$")] | None)
    with acme.enter():
        note(id=10, code="abc").save()
        assert note.objects.find(id=0) is None
        assert note.objects.get(id="10").code == "abc"
        assert ids(note.objects.filter(id__gt=0, id__lt=100)) == [10]
        assert ids(note.objects.scan().filter(code="too long")) == []
        assert ids(note.objects.scan().filter(code__gte="a")) == [10]


def test_a_validator_that_reads_other_fields_does_not_break_a_lookup(acme):
    same = AfterValidator(lambda value, info: value if info.data["id"] else "")
    note = declare({"key": ["code"]}, code=Annotated[str, same])
    with acme.enter():
        note(id=1, code="abc").save()
        assert note.objects.get(code="abc").id == 1
