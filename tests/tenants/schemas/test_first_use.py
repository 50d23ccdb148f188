"""With no snapshot, the catalog records a class's shape when it is first used."""

import asyncio
from unittest.mock import patch

import pytest
from django.core.exceptions import ImproperlyConfigured

from storage_backends import gather
from storage_backends.documents.document import registry
from tenants.models import DocumentShape
from tests.support.declaring import declare


@pytest.fixture
def release():
    """Return a function that declares a class of the app, as a new process would."""

    def start(**fields):
        document = declare(**fields)
        document.__module__ = "shelf.documents"
        registry[document.__schema__.name] = document
        return document

    with patch.dict(registry):
        yield start


def test_an_unsafe_change_is_refused_before_it_reads_or_writes(profile, acme, release):
    with acme.enter():
        release(name=(str, ""))(id=1, name="Kept").save()
        renamed = release(title=(str, ""))
        for use in (renamed(id=2).save, renamed.objects.first, lambda: renamed.objects.get(id=1)):
            with pytest.raises(ImproperlyConfigured, match="StoredAs"):
                use()
        assert [note.name for note in release(name=(str, "")).objects] == ["Kept"]


def test_a_renamed_class_is_refused_even_after_another_was_used(acme, release):
    with acme.enter():
        release(name=str)(id=1, name="Kept").save()
        del registry["note"]
        renamed = release(class_name="Memo", name=str)
        release(class_name="Shelf", width=int).objects.first()
        with pytest.raises(ImproperlyConfigured, match=r'Set Meta.name = "note" on Memo'):
            renamed.objects.first()


def test_the_older_release_runs_on_after_a_safe_change(acme, release):
    with acme.enter():
        release(size=int)(id=1, size=1).save()
        release(size=int | None, stars=(int, 3))(id=2, size=2).save()
        assert release(size=int).objects.count() == 2
        with pytest.raises(ImproperlyConfigured, match="default changed from 3 to 4"):
            release(size=int | None, stars=(int, 4)).objects.count()


def test_a_release_that_never_used_a_class_can_be_rolled_back_to(acme, release):
    with acme.enter():
        release(size=int)
        release(class_name="Shelf", width=int).objects.first()
        release(size=int | None)(id=1, size=1).save()
        assert release(size=int).objects.count() == 1


def test_a_class_that_was_never_used_changes_freely(acme, release):
    with acme.enter():
        release(name=str)
        assert release(title=int).objects.count() == 0


def test_only_the_first_use_costs_statements(acme, release, django_assert_num_queries):
    note = release()
    with acme.enter():
        note.objects.first()
        with django_assert_num_queries(0):
            note(id=1).save()
            note.objects.get(id=1)


def test_the_first_use_may_be_in_a_coroutine_or_beside_other_reads(profile, acme, release):
    async def read():
        return release().objects.first()

    with acme.enter():
        assert asyncio.run(read()) is None
        others = [release(class_name=name, **{name: int}) for name in ("Ant", "Bee", "Cow")]
        assert gather(*(other.objects.first for other in others)) == (None, None, None)
    used = DocumentShape.objects.filter(used=True).values_list("name", flat=True)
    assert sorted(used) == ["ant", "bee", "cow", "note"]
