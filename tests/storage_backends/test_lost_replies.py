"""Settling a commit that got no reply. The simulation covers the general case."""

from contextvars import Context

import pytest
from django.core.files.base import ContentFile

from storage_backends import atomic, save_file, transact
from storage_backends.errors import ReplyLost
from storage_backends.sqlite.partition import SQLitePartition
from tests.storage_backends.cards import Card, Tally
from tests.support.stores import MemoryRoutes


def add_card():
    tally = Tally.objects.get(deck="A")
    tally.total += 1
    tally.save()
    Card(deck="A", number=tally.total).save()


def add_card_and_drop_a_file():
    """Dropping a file gives a commit a marker."""
    add_card()
    cover = Card.objects.get(deck="A", number=0)
    cover.picture = None
    cover.save()


@pytest.mark.parametrize("work", [add_card, add_card_and_drop_a_file])
def test_a_rival_that_lands_between_two_reads_is_only_a_conflict(place, monkeypatch, work):
    routes = MemoryRoutes(place("sqlite"))
    commit, get_many = SQLitePartition.commit, SQLitePartition.get_many

    def rival():
        with routes.request(), atomic():
            add_card()

    def lose(partition, writes):
        monkeypatch.setattr(SQLitePartition, "commit", commit)
        monkeypatch.setattr(SQLitePartition, "get_many", tear)
        raise ReplyLost("No reply.")

    def tear(partition, keys):
        """Read the tally before the rival's commit and the card after it, as point reads may."""
        monkeypatch.setattr(SQLitePartition, "get_many", get_many)
        before = get_many(partition, keys)
        Context().run(rival)
        return [old or new for old, new in zip(before, get_many(partition, keys), strict=True)]

    with routes.request():
        Tally(deck="A").save()
        Card(deck="A", number=0, picture=save_file(ContentFile(b"cover"))).save()
        monkeypatch.setattr(SQLitePartition, "commit", lose)
        transact("A", work)
        assert Tally.objects.get(deck="A").total == 2
        assert [card.number for card in Card.objects.filter(deck="A")] == [0, 1, 2]
