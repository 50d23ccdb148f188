"""A save changes what its caller changed, and nothing that the caller could not see."""

import copy
import pickle
from enum import StrEnum
from typing import Annotated
from unittest.mock import patch
from uuid import uuid4

import pytest
from django.core.cache import cache
from django.core.exceptions import ImproperlyConfigured
from django.template import Context, Template
from django.utils import timezone
from pydantic import BaseModel, Field, WrapValidator, model_validator
from shelf.documents import Book

from storage_backends import (
    Conflict,
    Detail,
    DetailNotLoaded,
    Document,
    Index,
    StoredAs,
    Unreadable,
    Unstorable,
    atomic,
    bulk_delete,
    bulk_save,
    require,
)
from storage_backends.backfill import Cursor, backfill
from storage_backends.documents.document import registry
from storage_backends.documents.records import origin_of
from storage_backends.errors import InvalidArchive
from storage_backends.exports.lines import line_of, record_from
from storage_backends.exports.rebuild import Rebuild
from tenants import Role


@pytest.fixture(autouse=True)
def in_acme(profile, acme):
    with acme.enter(), patch.dict(registry):
        yield


with patch.dict(registry):

    class Note(Document):
        number: int = 1
        title: str = ""
        token: str = Field("", exclude=True)
        body: Detail[str] = ""
        lines: Detail[list[str]] = []

        class Meta:
            key = ["number"]


@pytest.fixture
def note(in_acme):
    Note(token="t", body="Body", lines=["a"]).save()
    return Note.objects.get(number=1)


def cached(document):
    cache.set("note", document)
    return cache.get("note")


def with_revision(document):
    rebuilt = Note()
    rebuilt.revision = document.revision
    return rebuilt


COPIES = [
    lambda note: Note(**note.model_dump()),
    lambda note: Note(**Note(**note.model_dump()).model_dump()),
    lambda note: Note.model_validate(note.model_dump()),
    lambda note: Note.model_validate_json(note.model_dump_json()),
    lambda note: Note.model_construct(**note.model_dump()),
    lambda note: Note(revision=note.revision),
    lambda note: pickle.loads(pickle.dumps(note)),
    Note.model_copy,
    copy.copy,
    copy.deepcopy,
    cached,
    with_revision,
]


def test_no_copy_of_a_document_wipes_what_it_lacks(note):
    for number, make in enumerate(COPIES):
        for read in (Note.objects.first, lambda: Note.objects.get(number=1)):
            duplicate = make(read())
            for title in (f"First {number}", f"Second {number}"):
                duplicate.title = title
                duplicate.save()
                got = Note.objects.get(number=1)
                assert (got.title, got.token, got.body, got.lines) == (title, "t", "Body", ["a"])


def test_a_rebuilt_document_saves_the_details_that_it_is_given(note):
    Note(**Note.objects.first().model_dump(), body="").save()
    got = Note.objects.get(number=1)
    assert (got.body, got.lines) == ("", ["a"])


def test_details_that_were_never_read_cannot_be_added_to_or_cloned(note):
    listed = Note.objects.first()
    with pytest.raises(DetailNotLoaded):
        Note(**listed.model_dump()).lines.append("b")
    by_hand = with_revision(listed)
    by_hand.lines.append("b")
    for document in (by_hand, listed.model_copy(update={"number": 2, "revision": ""})):
        with pytest.raises(DetailNotLoaded):
            document.save()
    assert list(Note.objects.with_details()) == [note]


def test_a_revision_set_by_hand_is_checked(note):
    stale = note.revision
    note.save()
    note.revision = stale
    with pytest.raises(Conflict):
        note.save()


def test_a_document_equals_itself_from_a_list(note):
    listed = Note.objects.first()
    assert note == listed
    assert note in list(Note.objects)
    assert note != note.model_copy(update={"body": "Other"})
    listed.title = "Other"
    assert note != listed


def test_a_template_cannot_write():
    class Audited:
        def delete(self):
            super().delete()

    class Minute(Audited, Document):
        class Meta:
            pass

        def save(self):
            super().save()

    for document in (Minute(), Note()):
        document.save()
        revision = document.revision
        Template("{{ doc.save }}{% if doc.delete %}{% endif %}").render(Context({"doc": document}))
        assert type(document).objects.first().revision == revision


def release(base, number=1, listed_by=()):
    """Return these fields as one release's class for the stored name "recipe"."""
    registry.pop("recipe", None)

    class Recipe(base):
        class Meta:
            name = "recipe"
            version = number
            indexes = [Index(field) for field in listed_by]

    return Recipe


class Step(BaseModel):
    text: str = ""


class RenamedStep(BaseModel):
    words: Annotated[str, StoredAs("text")] = ""


class Old(Document):
    name: str = ""
    steps: list[Step] = []
    notes: Detail[str] = ""


class Renamed(Document):
    title: Annotated[str, StoredAs("name")] | None = ""
    steps: list[RenamedStep] = []
    story: Detail[Annotated[str, StoredAs("notes")]] = ""


def test_two_releases_see_each_others_edits_to_a_renamed_field():
    old, new = release(Old, listed_by=["name"]), release(Renamed, listed_by=["title"])
    old(name="Soup", steps=[Step(text="Boil")], notes="Once").save()
    recipe = new.objects.filter(title="Soup").first()
    recipe.title += "!"
    recipe.steps[0].words += "!"
    recipe.save()
    recipe = old.objects.get()
    assert (recipe.name, recipe.steps[0].text, recipe.notes) == ("Soup!", "Boil!", "Once")
    recipe.name, recipe.notes = "Broth", "Twice"
    recipe.save()
    recipe = new.objects.get()
    recipe.save()
    assert (recipe.title, recipe.story) == ("Broth", "Twice")
    assert "Twice" not in origin_of(recipe).record.value


def test_two_fields_cannot_share_a_stored_name():
    with pytest.raises(ImproperlyConfigured, match="StoredAs"):

        class Clash(Old):
            title: Annotated[str, StoredAs("name")] = ""


def test_older_code_changes_no_record_of_a_newer_version():
    old, new = release(Old, listed_by=["name"]), release(Old, 2)
    new(name="Soup").save()
    record = origin_of(new.objects.get()).record

    def required(recipe):
        with atomic():
            require(recipe)

    writes = [old.save, old.delete, required, lambda r: bulk_save([r]), lambda r: bulk_delete([r])]
    for write in writes:
        for read in (old.objects.get, old.objects.first):
            with pytest.raises(Unreadable, match="newer release"):
                write(read())
    with pytest.raises(Unreadable):
        backfill([old.__schema__], Cursor(), 60)
    with pytest.raises(InvalidArchive, match="newer release"):
        record_from(line_of(record).encode(), {"recipe": old.__schema__}, Rebuild())
    assert origin_of(new.objects.get()).record == record


def test_a_record_that_does_not_fit_is_answered_503_and_never_quoted(acme):
    with patch.dict(registry, clear=True):

        class Newer(Book):
            title: list[str]

            class Meta(Book.Meta):
                name = "book"

    Newer(id=uuid4(), title=["hunter2"], added=timezone.now()).save()
    response = acme.browser(Role.VIEWER).get(acme.url())
    assert response.status_code == 503
    assert "hunter2" not in response.text


class Course(StrEnum):
    STARTER = "starter"


def or_starter(value, handler):
    return handler(value if value in list(Course) else Course.STARTER)


def test_older_code_never_replaces_a_value_that_it_cannot_validate():
    class New(Old):
        course: Detail[str] = ""

    class Strict(Old):
        course: Detail[Course] = Course.STARTER

    class Tolerant(Old):
        course: Detail[Annotated[Course, WrapValidator(or_starter)]] = Course.STARTER

    new, strict, tolerant = release(New), release(Strict), release(Tolerant)
    new(course="dessert").save()
    for attempt in (strict.objects.get, strict.objects.first().save):
        with pytest.raises(Unreadable, match="course") as refusal:
            attempt()
        assert "dessert" not in str(refusal.value)
    recipe = tolerant.objects.get()
    recipe.name = "Pie"
    recipe.save()
    assert (new.objects.get().name, new.objects.get().course) == ("Pie", "dessert")


def test_an_edit_that_a_former_field_would_override_is_refused():
    class Converting(Document):
        title: str = ""

        @model_validator(mode="before")
        @classmethod
        def _convert(cls, data):
            return data | {"title": data["name"]} if "name" in data else data

    release(Old)(name="Soup").save()
    recipe = release(Converting).objects.get()
    recipe.title = "Broth"
    with pytest.raises(Unstorable, match=r"Recipe\.title.*upgrade"):
        recipe.save()
