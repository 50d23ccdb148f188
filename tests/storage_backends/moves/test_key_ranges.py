"""Across a network a slot is copied and verified in key ranges, side by side."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from storage_backends import bulk_save, keys, pacing
from storage_backends.contract import Write
from storage_backends.cosmos import CosmosPlacement
from storage_backends.moves import copy, mover
from storage_backends.moves.mover import Phase
from storage_backends.moves.transfer import Mismatch, Transfer
from storage_backends.slots import Slot, slot_of
from tests.storage_backends.cards import Card
from tests.support.stores import MemoryRoutes

SLOT = slot_of(keys.part("A"))
CARDS = 60


@pytest.fixture
def filled(place, monkeypatch):
    monkeypatch.setattr(copy, "COUNT_PAGE", 7)
    monkeypatch.setattr(copy, "SHORTEST_RANGE", 2)
    routes = MemoryRoutes(place("sqlite"))
    with routes.request():
        bulk_save(Card(deck="A", number=n) for n in range(CARDS))
    return routes


def content(placement):
    return placement.partition(SLOT).key_range(keys.CONTENT, keys.CONTENT_END, 1000)


def test_counting_divides_a_slot_evenly_however_its_pages_fall(filled, place):
    filled.begin_move(target := place("cosmos"))
    filled.step_until(Phase.VERIFYING)
    state, stored = Slot(target, SLOT).state(), [each.key for each in content(target)]
    assert (state.counted, state.copied) == (len(stored), len(stored))
    assert copy.MOST_RANGES / 2 <= len(state.left) <= copy.MOST_RANGES
    assert list(state.cuts) == stored[state.stride :: state.stride]


@pytest.mark.parametrize("engine", ["tables", "cosmos"])
def test_key_ranges_add_up_to_the_whole_slot(filled, place, engine):
    before = content(filled.route.source)
    filled.move(target := place(engine))
    state = Slot(target, SLOT).state()
    assert content(target) == before
    index_rows = sum(len(record.indexes) for record in before) if engine == "tables" else 0
    assert state.verified == state.rows == len(before) + index_rows


def test_a_slot_of_many_key_ranges_is_copied_in_one_step(filled, place):
    target = place("cosmos")
    target.pacer.shared = False
    term = filled.begin_move(target)
    # A step with no time to spare reads one page of each range.
    while not (progress := mover.step(filled, term, 0)).copied:
        pass
    assert progress.copied == progress.total >= CARDS


def test_a_target_of_little_throughput_is_filled_a_page_at_a_time(filled, place):
    target = place("cosmos")
    target.pacer.shared, target.pacer.single_writer = False, True
    term = filled.begin_move(target)
    while not (progress := mover.step(filled, term, 0)).copied:
        pass
    assert progress.copied == Slot(target, SLOT).state().stride < CARDS


def test_a_dedicated_target_is_filled_within_its_throughput(filled, place, monkeypatch):
    made, rests = place("cosmos"), []
    container = replace(made.container, throughput=400)
    target = CosmosPlacement(made.id, made.files, container=container, tenant="t", shared=False)
    term = filled.begin_move(target)
    # A stopped clock, so that every charge is still owed at the last rest.
    monkeypatch.setattr(pacing, "time", SimpleNamespace(sleep=rests.append, monotonic=lambda: 0))
    monkeypatch.setattr(Transfer, "rest_owed", lambda transfer: 0)
    filled.step_until(Phase.VERIFYING, term)
    # No write costs less than 5.5 units.
    assert max(rests) > CARDS * 5.5 / 400


@pytest.mark.parametrize("which", [0, 3, -1])
def test_damage_at_the_edge_of_any_key_range_is_found(filled, place, which):
    filled.begin_move(target := place("cosmos"))
    filled.step_until(Phase.VERIFYING)
    slot = Slot(target, SLOT)
    record = slot.partition.get(slot.state().cuts[which])
    slot.partition.commit([Write(record, replace(record, detail="{}"))])
    with pytest.raises(Mismatch) as found:
        filled.step_until(Phase.ENDED)
    assert found.value.key == record.key
