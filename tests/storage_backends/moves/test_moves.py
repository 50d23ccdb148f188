"""The move protocol, step by step, with writes placed where they hurt most."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest
from django.core.files.base import ContentFile

from storage_backends import (
    Conflict,
    DoesNotExist,
    InvalidCommit,
    Unavailable,
    bulk_save,
    calls,
    keys,
    markers,
    open_file,
    pacing,
    save_file,
    transact,
)
from storage_backends.contract import Record, Write
from storage_backends.moves import copy, journal, mover, purge, verify
from storage_backends.moves.handover import hand_over
from storage_backends.moves.mover import Phase
from storage_backends.moves.transfer import Mismatch, Transfer, read_keys
from storage_backends.slots import ARBITER, SLOTS, STATE_KEY, Mode, create_slots, slot_of
from storage_backends.sqlite.database import transaction
from storage_backends.store import current_store
from tests.storage_backends.cards import Card, Tally
from tests.support.stores import MemoryRoutes

SLOT = slot_of(keys.part("A"))


@pytest.fixture
def embedded(place):
    routes = MemoryRoutes(place("sqlite"))
    with routes.request():
        bulk_save(Card(deck="A", number=n) for n in range(5))
    return routes


def rename(number, title):
    card = Card.objects.get(deck="A", number=number)
    card.title = title
    card.save()


def titles(routes):
    with routes.request():
        return [card.title for card in Card.objects.filter(deck="A")]


def all_keys(placement):
    partitions = [placement.partition(slot) for slot in SLOTS]
    return {r.key for partition in partitions for r in partition.key_range("", keys.LAST, 1000)}


def test_a_move_carries_records_indexes_files_revisions_and_cursors(embedded, place, engine):
    with embedded.request():
        Card(deck="B", number=1, picture=save_file(ContentFile(b"\x89PNG")), text="t").save()
        before = list(Card.objects.scan().with_details())
        cursor = Card.objects.filter(deck="A").order_by("-seen").page(2).next
    for target in (place(engine), place("sqlite")):
        old = embedded.route.source
        embedded.move(target)
        purge.retire(old)
        assert purge.purge(old, 60)
        assert (all_keys(old), old.files.listdir("")) == ({STATE_KEY}, ([], []))
        with embedded.request():
            assert list(Card.objects.scan().with_details()) == before
            rest = Card.objects.filter(deck="A").order_by("-seen").page(9, after=cursor)
            assert [card.number for card in rest.items] == [2, 3, 4]
            assert open_file(before[-1].picture).read() == b"\x89PNG"
    with embedded.request():
        before[0].save()


def test_writers_lose_nothing_while_they_are_moved(routes, place, engine):
    stop = threading.Event()

    def add_card(deck):
        tally = Tally.objects.find(deck=deck) or Tally(deck=deck)
        tally.total += 1
        tally.save()
        Card(deck=deck, number=tally.total).save()

    def client(deck):
        done = 0
        while not stop.wait(0.005):
            with routes.request():
                transact(deck, lambda: add_card(deck))
            done += 1
            with routes.request():
                assert Tally.objects.get(deck=deck).total == done
        return done

    with ThreadPoolExecutor(3) as pool:
        clients = {deck: pool.submit(client, deck) for deck in "ABC"}
        try:
            routes.move(place(engine))
        finally:
            stop.set()
    with routes.request():
        for deck, result in clients.items():
            assert Card.objects.filter(deck=deck).order_by("-seen").count() == result.result()


@pytest.mark.parametrize("until", [Phase.VERIFYING, Phase.HANDING_OVER, Phase.ENDED])
def test_a_request_from_before_the_move_still_writes_to_the_right_place(embedded, place, until):
    with embedded.request():
        card = Card.objects.get(deck="A", number=0)
        card.picture = save_file(ContentFile(b"uploaded to the source"))
        term = embedded.begin_move(target := place("sqlite"))
        embedded.step_until(until)
        card.save()
    embedded.step_until(Phase.ENDED, term)
    with embedded.request():
        assert Card.objects.get(deck="A", number=0) == card
    assert target.files.open(card.picture).read() == b"uploaded to the source"


def test_a_stale_edit_is_still_a_conflict_after_a_move(embedded, place):
    with embedded.request():
        stale = Card.objects.get(deck="A", number=0)
        embedded.move(place("sqlite"))
        with embedded.request():
            rename(0, "newer")
        with pytest.raises(Conflict):
            stale.save()


def test_a_writer_finishes_the_handover_of_a_dead_mover(embedded, place):
    embedded.begin_move(place("sqlite"))
    embedded.step_until(Phase.HANDING_OVER)
    with embedded.request():
        for number in range(journal.PAGE + 5):
            rename(1, f"backlog {number}")
    transfer = Transfer(embedded.route, SLOT)
    transfer.source.change(lambda state: state.but(mode=Mode.FROZEN))
    with embedded.request():
        rename(0, "not kept waiting")
    assert transfer.target.state().mode is Mode.OPEN
    assert titles(embedded)[:2] == ["not kept waiting", f"backlog {journal.PAGE + 4}"]


def test_a_cancelled_move_leaves_the_source_in_use_and_nothing_behind(embedded, place):
    source = embedded.route.source
    term = embedded.begin_move(target := place("sqlite"))
    embedded.step_until(Phase.VERIFYING)
    with embedded.request():
        rename(0, "journaled")
    assert mover.cancel(embedded, term)
    assert mover.step(embedded, term, 1).phase is Phase.ENDED
    purge.retire(target)
    assert purge.purge(target, 60)
    assert purge.purge_journals(embedded.route, 60)
    assert not any(key.startswith(journal.ALL_JOURNALS) for key in all_keys(source))
    assert (embedded.route.source, titles(embedded)[0]) == (source, "journaled")


def test_a_move_cancelled_before_it_began_never_begins(embedded, place):
    assert mover.cancel(embedded, 2)
    mover.begin(embedded, place("sqlite"), 2)
    assert embedded.route.target is None


def test_a_move_cannot_be_cancelled_once_it_is_handing_over(embedded, place):
    term = embedded.begin_move(place("sqlite"))
    embedded.step_until(Phase.HANDING_OVER)
    assert not mover.cancel(embedded, term)


def test_writers_that_outrun_the_mover_are_slowed_for_a_while(embedded, place, monkeypatch):
    embedded.begin_move(place("sqlite"))
    embedded.step_until(Phase.VERIFYING)
    numbers = count(100)

    def flood(*_):
        with embedded.request():
            for _ in range(10):
                Card(deck="A", number=next(numbers)).save()

    flood()
    delete = journal.Journal.delete
    monkeypatch.setattr(journal.Journal, "delete", lambda *args: (delete(*args), flood()))
    while embedded.route.write_delay <= pacing.FIRST_DELAY:
        assert mover.step(embedded, embedded.route.term, 0.05).phase is Phase.VERIFYING
    assert time.time() < embedded.route.write_delay_until <= time.time() + pacing.DELAY_LASTS
    monkeypatch.undo()
    embedded.step_until(Phase.ENDED)
    assert embedded.route.write_delay == 0


def test_a_placement_in_use_is_never_retired_by_mistake(embedded):
    with pytest.raises(purge.StillOpen):
        purge.retire(embedded.route.source)
    with embedded.request():
        rename(0, "still writable")
        purge.retire(embedded.route.source, even_if_open=True)
        with pytest.raises(Unavailable, match="closed"):
            rename(0, "refused")


def test_a_long_task_follows_the_tenant_to_its_new_placement(embedded, place, monkeypatch):
    with embedded.request():
        embedded.move(place("sqlite"))
        with embedded.request():
            rename(0, "after the move")
        monkeypatch.setattr("storage_backends.store.ROUTE_TRUSTED_FOR", 0)
        assert Card.objects.get(deck="A", number=0).title == "after the move"


def test_a_dropped_file_is_collected_later_and_never_during_a_move(embedded, place, monkeypatch):
    monkeypatch.setattr(markers, "KEPT_FOR", -5)
    with embedded.request():
        card = Card(deck="A", number=9, picture=save_file(ContentFile(b"x")))
        card.save()
        card.delete()
        term = embedded.begin_move(place("sqlite"))
        markers.collect_garbage(60)
        assert open_file(card.picture).read() == b"x"
        mover.cancel(embedded, term)
        markers.collect_garbage(60)
        with pytest.raises(DoesNotExist):
            open_file(card.picture)
        assert not any(
            key.startswith(markers.PREFIX) for key in all_keys(current_store().route.source)
        )


def test_a_file_name_means_nothing_in_another_tenant(routes, place, engine):
    with routes.request():
        name = save_file(ContentFile(b"private"))
    with MemoryRoutes(place(engine)).request():
        for attempt in (name, f"../{routes.route.source.id}/{name}", ""):
            with pytest.raises(DoesNotExist):
                open_file(attempt)
        with pytest.raises(InvalidCommit):
            Card(deck="A", number=1, picture=name).save()


def test_a_file_belongs_to_one_document(on_sqlite):
    name = save_file(ContentFile(b"x"))
    with pytest.raises(InvalidCommit):
        bulk_save(Card(deck="A", number=n, picture=name) for n in (1, 2))
    Card(deck="A", number=1, picture=name).save()
    with pytest.raises(InvalidCommit):
        Card(deck="A", number=2, picture=name).save()


def test_a_file_that_the_source_lost_does_not_keep_a_slot_frozen(embedded, place):
    embedded.begin_move(place("sqlite"))
    embedded.step_until(Phase.HANDING_OVER)
    with embedded.request():
        Card(deck="A", number=9, picture=(name := save_file(ContentFile(b"x")))).save()
    for placement in (embedded.route.source, embedded.route.target):
        placement.files.delete(name)
    embedded.step_until(Phase.ENDED)
    assert len(titles(embedded)) == 6


def test_a_slot_refuses_writes_for_four_round_trips(embedded, place):
    embedded.begin_move(place("sqlite"))
    embedded.step_until(Phase.HANDING_OVER)
    with embedded.request():
        rename(0, "the last write")
    transfer, made = Transfer(embedded.route, SLOT), []
    states = transfer.source.state(), transfer.target.state()
    with calls.listen(made.append):
        hand_over(transfer, *states)
    # Freeze; the journal; both sides at once; open.
    assert [call.operation for call in made] == ["commit", "range", "get", "get", "commit"]


def test_a_handover_reads_again_when_the_states_in_hand_are_old(embedded, place):
    embedded.begin_move(place("sqlite"))
    embedded.step_until(Phase.HANDING_OVER)
    transfer = Transfer(embedded.route, SLOT)
    source, target = transfer.source.state(), transfer.target.state()
    with embedded.request():
        rename(0, "replayed by another mover")
        transfer.replay(target, transfer.journal.page())
        rename(1, "still in the journal")
    transfer.source.change(lambda state: state)
    assert hand_over(transfer, source, target).mode is Mode.OPEN
    assert titles(embedded)[:2] == ["replayed by another mover", "still in the journal"]


def test_checkpoints_in_hand_serve_only_their_own_target(embedded, place):
    before = embedded.route
    embedded.begin_move(place("sqlite"))
    verified = embedded.step_until(Phase.HANDING_OVER)
    # A restored catalog gives the same term to another move.
    embedded.route = replace(before, term=before.term + 1, target=place("sqlite"))
    create_slots(embedded.route.target)
    assert mover.step(embedded, before.term + 1, 1, verified).phase is Phase.ENDED
    assert (embedded.route.source, embedded.route.handing_over) == (before.source, False)


def test_an_empty_slot_costs_the_target_three_commits(embedded, place):
    made = []
    with calls.listen(made.append):
        embedded.move(place("sqlite"), 60)
    # Its state is inserted, then marked verified, then open. The source's changes twice.
    assert sum(call.operation == "commit" and call.slot == SLOT + 1 for call in made) == 3 + 2


def test_reading_the_checkpoints_is_paced_like_the_copy(embedded, place):
    term, unpaced = embedded.begin_move(place("sqlite")), set()
    with calls.listen(lambda call: calls.is_background() or unpaced.add(call.slot)):
        while mover.step(embedded, term, 0).phase is not Phase.HANDING_OVER:
            pass
    assert unpaced == {ARBITER}


def test_a_stray_record_in_an_empty_slot_is_found(embedded, place):
    embedded.begin_move(target := place("sqlite"))
    target.partition(SLOT + 1).commit([Write(None, Record(keys.join(["d", "x", 1]), "{}"))])
    with pytest.raises(Mismatch):
        embedded.step_until(Phase.ENDED)


@pytest.mark.parametrize("shared", [True, False])
def test_a_mover_rests_only_for_a_shared_target_and_never_while_handing_over(
    embedded, place, monkeypatch, shared
):
    target, rested = place("sqlite"), []
    embedded.route.source.pacer = pacing.Pacer()
    target.pacer.shared = shared
    embedded.begin_move(target)
    monkeypatch.setattr(
        pacing, "time", SimpleNamespace(sleep=rested.append, monotonic=time.monotonic)
    )
    embedded.step_until(Phase.HANDING_OVER)
    assert any(rested) == shared
    rested.clear()
    with embedded.request():
        bulk_save(Card(deck="A", number=n) for n in range(10, 60))
    embedded.step_until(Phase.ENDED)
    assert not rested


def test_a_page_shrinks_for_large_records_and_for_a_slow_store():
    def after(size, seconds):
        return copy.next_page_size([Record("key", "{}", "x" * size)] * 100, seconds)

    assert (after(100, 0.01), after(99_998, 0.01), after(100, 12)) == (4000, 40, 25)


def test_a_backlog_of_neighbouring_keys_is_read_as_ranges(place):
    partition = place("tables").partition(0)
    stored = {key: Record(key, "{}") for key in (keys.join(["d", "x", n]) for n in range(90))}
    partition.commit([Write(None, record) for record in stored.values()])
    missing = keys.join(["d", "x", 95])
    for wanted, round_trips in [([*list(stored)[50:], missing], 1), (list(stored)[::3], 11)]:
        with calls.listen((made := []).append):
            assert read_keys(partition, wanted) == [stored.get(key) for key in wanted]
        assert len(made) == round_trips


def test_an_index_row_that_leads_elsewhere_is_found_on_a_later_page(embedded, place, monkeypatch):
    monkeypatch.setattr(verify, "LISTING_PAGE", 2)
    embedded.begin_move(target := place("sqlite"))
    embedded.step_until(Phase.VERIFYING)
    with transaction(target._path) as database:
        last = "SELECT max(record) FROM entries"
        database.execute(f"UPDATE entries SET record = record - 1 WHERE record = ({last})")
    with pytest.raises(Mismatch, check=lambda error: "row in index" in error.what):
        embedded.step_until(Phase.ENDED)


def test_the_longest_text_can_be_changed_on_table_storage(place):
    record = Record("key", "{}", "a" * 16_000 + "\N{GRINNING FACE}" * 100_000)
    partition = place("tables").partition(SLOT)
    [record.version] = partition.commit([Write(None, record)])
    partition.commit([Write(record, record)])
    assert partition.get("key") == record
