"""A file that no document comes to name is deleted, unless its commit may have been applied."""

import pytest
from django.core.files.base import ContentFile

from storage_backends import AlreadyExists, Unavailable, open_file, retry, save_file
from storage_backends.errors import OutcomeUnknown, ReplyLost
from storage_backends.sqlite.partition import SQLitePartition
from tests.storage_backends.cards import Card
from tests.support.stores import MemoryRoutes


@pytest.fixture
def local(place):
    return MemoryRoutes(place("sqlite"))


def files_in(placement):
    return placement.files.listdir("")[1]


def add_card(number=1):
    card = Card(deck="A", number=number, picture=save_file(ContentFile(b"picture")))
    card.save()
    return card


def test_only_the_files_that_were_committed_outlast_a_request(routes):
    with routes.request():
        save_file(ContentFile(b"never named"))
        kept = add_card().picture
    with pytest.raises(AlreadyExists), routes.request():
        add_card()
    assert files_in(routes.route.source) == [kept]


def test_a_file_whose_commit_was_refused_can_be_saved_with_another(local):
    with local.request():
        Card(deck="A", number=1).save()
        name = save_file(ContentFile(b"picture"))
        with pytest.raises(AlreadyExists):
            Card(deck="A", number=1, picture=name).save()
        Card(deck="A", number=2, picture=name).save()
    assert files_in(local.route.source) == [name]


def test_during_a_move_an_unnamed_file_goes_from_both_sides(local, place):
    local.begin_move(place("sqlite"))
    with local.request():
        name = save_file(ContentFile(b"never named"))
        assert files_in(local.route.target) == [name]
    assert files_in(local.route.source) == files_in(local.route.target) == []


@pytest.mark.parametrize(
    ("failure", "raised"), [(ReplyLost, OutcomeUnknown), (TimeoutError, TimeoutError)]
)
def test_a_file_stays_when_its_commit_is_cut_short(local, monkeypatch, failure, raised):
    commit = SQLitePartition.commit

    def apply_and_fail(partition, writes):
        commit(partition, writes)
        raise failure("No verdict.")

    monkeypatch.setattr(retry, "TIMEOUT", 0)
    monkeypatch.setattr(SQLitePartition, "commit", apply_and_fail)
    with pytest.raises(raised), local.request():
        add_card()
    with local.request(), open_file(Card.objects.get(deck="A", number=1).picture) as file:
        assert file.read() == b"picture"


def test_a_file_that_cannot_be_deleted_fails_no_request(local, monkeypatch):
    def refuse(name):
        raise Unavailable("The store is down.")

    monkeypatch.setattr(local.route.source.files, "delete", refuse)
    with local.request():
        name = save_file(ContentFile(b"never named"))
    assert files_in(local.route.source) == [name]
