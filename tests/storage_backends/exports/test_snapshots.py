"""An export holds each group as of one moment, however its writers interleave with it."""

import io
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from storage_backends import calls, pacing, save_file, transact
from storage_backends.exports import export, snapshot
from storage_backends.exports.archive import Header
from storage_backends.exports.pieces import Pieces
from storage_backends.exports.restore import checked
from storage_backends.moves import journal
from tests.storage_backends.cards import Card, Tally
from tests.support.stores import MemoryRoutes

DECKS = "AB"


def play(routes, chance):
    """Add, change or remove a card. The tally is always the sum of its deck's tags."""
    deck, number, act = chance.choice(DECKS), chance.randrange(12), chance.random()

    def work():
        tally = Tally.objects.find(deck=deck) or Tally(deck=deck)
        card = Card.objects.find(deck=deck, number=number) or Card(deck=deck, number=number)
        if card.revision and act < 0.2:
            tally.total -= len(card.tags)
            card.delete()
        else:
            tally.total += 1
            card.tags.append("x")
            card.picture = save_file(ContentFile(b"new")) if act > 0.9 else card.picture
            card.save()
        tally.save()

    with routes.request():
        transact(deck, work)


def exported(routes):
    header = Header(name="Test", exported=timezone.now())
    state = export.ExportState(header=header, since=snapshot.begin(routes))
    pieces, output = Pieces(routes.route.source.files, "1"), io.BytesIO()
    while state.stage != "pack":
        export.collect(routes, pieces, state, 1)
    snapshot.end(routes)
    while state.stage != "done":
        export.pack(pieces, state, output, 0)
    return output


def is_consistent(archive, placement):
    copy = MemoryRoutes(placement)
    with checked(archive, 10**9) as content:
        content.write_to(copy.route)
    with copy.request():
        tallies = {tally.deck: tally.total for tally in Tally.objects.scan()}
        sums = {d: sum(len(card.tags) for card in Card.objects.filter(deck=d)) for d in DECKS}
    return tallies == sums


def export_with_writes_between_reads(place, seed):
    routes, chance = MemoryRoutes(place("sqlite")), random.Random(seed)
    for _ in range(20):
        play(routes, chance)

    def interfere(call):
        if call.operation != "commit" and chance.random() < 0.6:
            Context().run(play, routes, chance)

    with calls.listen(interfere):
        archive = exported(routes)
    return is_consistent(archive, place("sqlite"))


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(snapshot, "PAGE", 2)
    monkeypatch.setattr(journal, "PAGE", 4)
    monkeypatch.setattr(pacing, "LONGEST_DELAY", 0)
    monkeypatch.setattr(pacing, "FIRST_DELAY", 0)


@pytest.mark.parametrize("seed", range(8))
def test_a_write_after_any_read_leaves_each_group_whole(place, small_pages, seed):
    assert export_with_writes_between_reads(place, seed)


def test_a_scan_alone_would_not(place, small_pages, monkeypatch):
    monkeypatch.setattr(snapshot, "changes", lambda *arguments: [])
    assert not all(export_with_writes_between_reads(place, seed) for seed in range(12))


def test_an_export_ends_while_writers_never_pause(routes, place):
    done = threading.Event()

    def write(seed):
        chance, count = random.Random(seed), 0
        while not done.is_set():
            play(routes, chance)
            count += 1
        return count

    for seed in range(6):
        play(routes, random.Random(seed))
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, seed) for seed in range(4)]
        try:
            archive = exported(routes)
        finally:
            done.set()
    assert all(writer.result() for writer in writers)
    assert is_consistent(archive, place("sqlite"))


def test_an_export_whose_writers_stopped_journaling_fails(place):
    routes = MemoryRoutes(place("sqlite"))
    since = snapshot.begin(routes)
    with calls.listen(lambda call: snapshot.end(routes)), pytest.raises(snapshot.ExportFailed):
        list(snapshot.changes(routes, 0, since))
