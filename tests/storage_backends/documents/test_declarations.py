"""A declaration means what it says, or is refused."""

import gc
from datetime import date
from enum import Enum
from typing import Annotated, Literal, Optional

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import models
from pydantic import AwareDatetime, BaseModel, NaiveDatetime, PositiveInt

from storage_backends import AutoNumber, Detail, DetailNotLoaded, Document, Index, StoredAs
from storage_backends.documents.checks import mistakes
from tests.support.declaring import declare


@pytest.fixture(autouse=True, scope="module")
def _no_mistaken_class_is_left_for_other_checks():
    yield
    gc.collect()


def mistakes_in(document):
    return " ".join(mistakes(document.__base__))


@pytest.mark.parametrize(
    "hint",
    [Detail[str] | None, Optional[Detail[str]], Detail[str | None], Detail[str] | int | None],  # noqa: UP045
)
def test_an_optional_detail_is_a_detail(profile, acme, hint):
    note = declare(body=(hint, None))
    with acme.enter():
        note(id=1, body="long " * 5000).save()
        assert len(note.objects.get(id=1).body) == 25_000
        with pytest.raises(DetailNotLoaded):
            note.objects.first().body  # noqa: B018


def test_an_optional_detail_that_was_stored_as_listed_stays_whole(profile, acme):
    before = declare(title=(str, ""), body=(str | None, None))
    now = declare(title=(str, ""), body=(Detail[str] | None, None))
    with acme.enter():
        before(id=1, body="Kept").save()
        assert now.objects.get(id=1).body == now.objects.with_details().first().body == "Kept"
        listed = now.objects.first()
        listed.title = "Edited"
        listed.save()
        assert (now.objects.get(id=1).body, before.objects.get(id=1).body) == ("Kept", "Kept")


class Chapter(BaseModel):
    text: Detail[str] = ""


@pytest.mark.parametrize(
    "hint", [list[Detail[str]], dict[str, Detail[str] | None], Chapter, list[Chapter] | None]
)
def test_a_detail_inside_a_field_is_refused(hint):
    assert "'body' has a Detail inside it" in mistakes_in(declare(body=hint))


@pytest.mark.parametrize(
    ("meta", "advice"),
    [
        ({"indices": []}, "did you mean 'indexes'"),
        ({"db_table": "notes"}, "it has group, key"),
        ({"key": "id"}, r'Meta.key must be a list of field names, such as \["id"\]'),
        ({"key": {"id"}}, "Meta.key must be a list"),
        ({"group": ["id"]}, "Meta.group must be one field's name"),
        ({"indexes": Index("id")}, "Meta.indexes must be a list"),
        ({"indexes": ["id"]}, "Meta.indexes must be a list"),
        ({"indexes": [Index(["id"])]}, "Meta.indexes must be a list"),
        ({"indexes": [models.Index(fields=["id"])]}, "with Index from storage_backends"),
        ({"version": "2"}, "Meta.version must be a whole number"),
        ({"name": 5}, "Meta.name must be an ASCII identifier"),
    ],
)
def test_a_mistaken_meta_option_is_refused(meta, advice):
    with pytest.raises(ImproperlyConfigured, match=advice):
        declare(meta)


def test_an_automatic_id_needs_no_meta_and_an_abstract_class_passes_its_options_on(acme):
    class Numbered(Document):
        id: AutoNumber

        class Meta:
            abstract = True
            ordering = ["-id"]

    class Slip(Numbered):
        pass

    class Counterfoil(Document):
        id: AutoNumber

    with acme.enter():
        for document in (Slip, Slip, Counterfoil, Counterfoil):
            document().save()
        assert [[each.id for each in cls.objects] for cls in (Slip, Counterfoil)] == [
            [2, 1],
            [1, 2],
        ]
        for use in (Numbered().save, lambda: Numbered.objects.all()):
            with pytest.raises(AttributeError, match="Numbered is abstract, so it is not stored"):
                use()


def test_a_subclass_with_no_meta_is_not_stored_as_its_parent(acme):
    note = declare()

    class Memo(note):
        urgent: bool = False

    assert "Memo has no Meta" in mistakes_in(note)
    with acme.enter():
        note(id=1).save()
        for use in (Memo(id=2).save, lambda: Memo.objects.get(id=1), lambda: list(Memo.objects)):
            with pytest.raises(ImproperlyConfigured, match="stored as Note"):
                use()
        assert note.objects.count() == 1


@pytest.mark.parametrize(
    "hint",
    [list[bytes], dict[str, int], bytes, NaiveDatetime, Enum("Rate", {"LOW": b"0"})],
)
@pytest.mark.parametrize("meta", [{"key": ["x"]}, {"group": "x"}, {"indexes": [Index("-x")]}])
def test_a_type_that_no_key_can_hold_is_refused(meta, hint):
    assert "cannot be part of a group, key or index" in mistakes_in(declare(meta, x=hint))


@pytest.mark.parametrize("hint", [PositiveInt, bool, date | None, AwareDatetime, Literal["a", 1]])
def test_a_type_that_a_key_can_hold_passes(hint):
    assert mistakes_in(declare({"indexes": [Index("x")]}, x=hint)) == ""


def test_an_indexed_property_is_judged_by_its_return_type():
    class Priced(Document):
        @property
        def price(self) -> bytes:
            return bytes(1)

    assert "'price' is a bytes" in mistakes_in(declare({"indexes": [Index("price")]}, Priced))


def test_a_renamed_field_keeps_its_index(profile, acme):
    before = declare({"indexes": [Index("-name")]}, name=str)
    now = declare({"indexes": [Index("-title")]}, title=Annotated[str, StoredAs("name")])
    assert now.__schema__.marks == before.__schema__.marks
    with acme.enter():
        before(id=1, name="A").save()
        now(id=2, title="B").save()
        assert [note.title for note in now.objects.order_by("-title")] == ["B", "A"]
