"""Documents written by one release and read or saved by another."""

import pytest
from django.core.files.base import ContentFile

from storage_backends import Unreadable, save_file
from storage_backends.documents.records import origin_of
from tests.tenants.lifecycle.releases import First, RicherStep, Second, Step, Wider

pytestmark = pytest.mark.usefixtures("in_acme")


@pytest.fixture
def in_acme(acme):
    with acme.enter():
        yield


def got(cls):
    return cls.objects.get(book="A", number=1)


def listed(cls):
    return cls.objects.filter(book="A").first()


either_way = pytest.mark.parametrize("read", [got, listed])


@either_way
def test_an_old_document_is_upgraded_when_read_and_only_once(read):
    First(name="Soup", rank=3, notes="Stir well").save()
    recipe = read(Second)
    assert (recipe.title, recipe.rank) == ("Soup", -3)
    assert got(First).name == "Soup"
    recipe.save()
    assert (got(Second).rank, got(Second).notes) == (-3, "Stir well")
    assert '"name"' not in origin_of(got(Second)).record.value


def test_saving_a_listed_document_keeps_what_its_upgrade_takes_from_details():
    First(name="Soup", notes="Stir well").save()
    recipe = listed(Second)
    for title in ("Broth", "Stock"):
        recipe.title = title
        recipe.save()
        assert (got(Second).title, got(Second).summary) == (title, "Stir")


@either_way
def test_older_code_keeps_newer_fields_and_their_files(read):
    photo = save_file(ContentFile(b"photo"))
    Wider(stars=5, story="Once", photo=photo, notes="Stir").save()
    recipe = read(First)
    recipe.name = "Renamed"
    recipe.save()
    after = got(Wider)
    assert (after.name, after.stars, after.story, after.notes) == ("Renamed", 5, "Once", "Stir")
    assert origin_of(after).record.files == (photo,)
    assert "Once" not in origin_of(after).record.value


@either_way
def test_older_code_keeps_newer_fields_of_nested_models(read):
    steps = [RicherStep(text=text, done=text != "b") for text in "abcd"]
    Wider(lead=RicherStep(text="x", done=True), steps=steps, marks={"a": 1, "b": 2}).save()
    recipe = read(First)
    recipe.lead.text = "y"
    a, b, c, _ = recipe.steps
    c.text = "edited"
    recipe.steps = [b, a, c]
    del recipe.marks["a"]
    recipe.save()
    recipe.steps.insert(0, Step(text="new"))
    recipe.save()
    after = got(Wider)
    assert (after.lead, after.marks) == (RicherStep(text="y", done=True), {"b": 2})
    expected = [("new", False), ("b", False), ("a", True), ("edited", True)]
    assert [(step.text, step.done) for step in after.steps] == expected


@either_way
def test_older_code_cannot_save_over_a_newer_version(read):
    Second(title="Soup", rank=3).save()
    with pytest.raises(Unreadable):
        read(First).save()
    assert (got(Second).title, got(Second).rank) == ("Soup", 3)
