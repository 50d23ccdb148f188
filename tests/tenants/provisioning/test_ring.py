"""One workspace through all eight models and back, while people work in it."""

from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest
from django.core.files.base import ContentFile
from django.db import connection

from storage_backends import open_file, save_file, transact
from storage_backends.moves import mover
from tenants import enter
from tenants.models import Placement
from tenants.moves.cleanup import purge_retired_placements
from tests.storage_backends.cards import Card, Tally
from tests.support.loopback import endpoints_elsewhere
from tests.tenants.provisioning.conftest import EIGHT

# Crosses between the engines both ways, and between models within each.
RING = [
    "tables_shared_table",
    "tables_table",
    "cosmos_shared_throughput",
    "cosmos_container",
    "cosmos_account",
    "tables_account",
    "cosmos_database",
    "cosmos_partition_key",
]


@pytest.fixture
def eight_tiers(request, transactional_db, configure):
    """By identity and management calls on the stand-ins, or by key on servers elsewhere."""
    request.getfixturevalue("keyed_accounts" if endpoints_elsewhere() else "azure")
    configure(TIERS=EIGHT, RETENTION=0)


def add_card(deck, with_picture=True):
    picture = save_file(ContentFile(deck.encode())) if with_picture else None

    def add():
        tally = Tally.objects.find(deck=deck) or Tally(deck=deck)
        tally.total += 1
        tally.save()
        Card(deck=deck, number=tally.total, picture=picture).save()

    transact(deck, add)


def pictures(tenant, deck):
    with enter(tenant):
        cards = list(Card.objects.filter(deck=deck).order_by("-seen"))
        assert len(cards) == Tally.objects.get(deck=deck).total
        return [
            card.picture and read(card.picture) for card in sorted(cards, key=lambda c: c.number)
        ]


def read(name):
    with open_file(name) as file:
        return file.read().decode()


def test_a_ring_of_moves_loses_no_write_and_no_file(
    eight_tiers, make_workspace, worker, monkeypatch
):
    assert set(RING) == {tier["name"] for tier in EIGHT}
    acme, neighbour = make_workspace("acme"), make_workspace("neighbour")
    with neighbour.enter():
        add_card("A")
    cues, step, seen = {deck: SimpleQueue() for deck in "AB"}, mover.step, set()

    def step_and_cue_writers(routes, term, *others):
        # Each writes as each phase gets under way, so a slow machine is given no more to move.
        progress = step(routes, term, *others)
        if (term, progress.phase) not in seen:
            seen.add((term, progress.phase))
            for cue in cues.values():
                cue.put(True)
        return progress

    def keep_writing(deck):
        done = 0
        try:
            while cues[deck].get():
                with enter(acme.tenant):
                    add_card(deck, with_picture=done % 4 == 0)
                    done += 1
                    assert Tally.objects.get(deck=deck).total == done
        finally:
            connection.close()
        return done

    monkeypatch.setattr(mover, "step", step_and_cue_writers)
    with ThreadPoolExecutor() as pool:
        writers = {deck: pool.submit(keep_writing, deck) for deck in cues}
        try:
            for tier in RING:
                acme.move(tier)
        finally:
            for cue in cues.values():
                cue.put(False)
    purge_retired_placements()
    worker.run()

    for deck, writer in writers.items():
        assert writer.result() >= 2 * len(RING)
        expected = [None if number % 4 else deck for number in range(writer.result())]
        assert pictures(acme.tenant, deck) == expected
    assert pictures(neighbour.tenant, "A") == ["A"]
    assert acme.tenant.placements.filter(state=Placement.State.PURGED).count() == len(RING)
