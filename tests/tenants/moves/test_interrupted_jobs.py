"""A move's catalog side, cut short or refused at each point that matters."""

import pytest
from django.utils import timezone

from storage_backends import Unavailable, keys
from storage_backends.moves import journal, mover
from storage_backends.slots import slot_of
from tenants import Refused
from tenants.conf import Core
from tenants.models import Job, Move, Placement, Route
from tenants.moves import cleanup, tasks
from tenants.moves.actions import cancel_move, start_move
from tenants.moves.signals import move_ended
from tenants.provisioning import connect
from tests.storage_backends.cards import Card

pytestmark = pytest.mark.django_db(transaction=True)


class Crash(Exception):
    pass


def failing(error):
    def fail(*args, **kwargs):
        raise error

    return fail


def step_to(move, phase):
    while move.phase != phase:
        tasks._step(move)
        move.refresh_from_db()


def outcome(move):
    move.refresh_from_db()
    return move.phase, move.problem


@pytest.fixture
def move(acme, configure):
    configure(RETENTION=0)
    return start_move(acme.tenant, "gold")


@pytest.fixture
def ended():
    phases = []

    def note(move, **signal):
        phases.append(move.phase)

    move_ended.connect(note)
    yield phases
    move_ended.disconnect(note)


def test_a_crash_after_the_last_swap_heals_as_done(move, worker, ended, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "end_move", failing(Crash))
        with pytest.raises(Crash):
            step_to(move, Move.Phase.DONE)
    assert Route.objects.get().source == move.target
    with pytest.raises(Refused):
        cancel_move(move)
    worker.run()
    assert (outcome(move), len(move.pauses), ended) == (("done", ""), 16, ["done"])
    assert Placement.objects.get(state="retired") == move.source


def test_a_crash_within_a_cancel_cancels_nothing(move, ended, monkeypatch):
    step_to(move, Move.Phase.VERIFYING)
    with monkeypatch.context() as patch:
        patch.setattr(cleanup, "end_move", failing(Crash))
        with pytest.raises(Crash):
            cleanup.stop_move(move, problem="A difference.")
    assert Route.objects.get().target == move.target
    assert cleanup.stop_move(move, problem="A difference.")
    assert (outcome(move), ended) == (("failed", "A difference."), ["failed"])


def test_refused_provisioning_fails_the_move_with_its_reason(move, worker, monkeypatch):
    monkeypatch.setattr(tasks, "provision", failing(Refused("The region is full.")))
    worker.run()
    assert outcome(move) == ("failed", "The region is full.")
    assert Placement.objects.get(state="purged") == move.target


def test_a_store_that_is_down_is_shown_and_waited_for(move, worker, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(mover, "step", failing(Unavailable("The store is silent.")))
        worker.run_one()
    assert outcome(move) == ("provisioning", "The store is silent.")
    worker.run()
    assert outcome(move) == ("done", "")


@pytest.mark.parametrize(("phase", "end"), [("verifying", "failed"), ("handing_over", "done")])
def test_a_bug_fails_a_move_only_before_the_decision(move, worker, monkeypatch, phase, end):
    step_to(move, phase)
    with monkeypatch.context() as patch:
        patch.setattr(mover, "step", failing(Crash))
        with pytest.raises(Crash):
            worker.run_one()
    assert "unexpected error" in outcome(move)[1]
    worker.run()
    assert outcome(move)[0] == end


def test_a_target_made_after_its_cancel_is_removed(move, worker, monkeypatch):
    provision = tasks.provision

    def cancel_and_purge_first(placement):
        cancel_move(move)
        cleanup.purge_retired_placements()
        worker.run()
        assert provision(placement)
        assert list(Core.get().data.rglob(f"{placement.pk}*"))
        return True

    monkeypatch.setattr(tasks, "provision", cancel_and_purge_first)
    worker.run()
    assert Placement.objects.get(state="purged") == move.target
    assert not list(Core.get().data.rglob(f"{move.target_id}*"))


def test_a_cancelled_moves_journal_goes_with_its_target(acme, move, worker):
    partition = connect(move.source).partition(slot_of(keys.part("A")))
    step_to(move, Move.Phase.VERIFYING)
    with acme.enter():
        Card(deck="A", number=1).save()
    assert partition.key_range(journal.ALL_JOURNALS, keys.LAST, 9)
    cancel_move(move)
    cleanup.purge_retired_placements()
    worker.run()
    assert not partition.key_range(journal.ALL_JOURNALS, keys.LAST, 9)
    assert Placement.objects.get(state="purged") == move.target


def test_a_failing_purge_is_sent_once_and_blocks_no_other(acme, move, worker, monkeypatch):
    worker.run()
    second = start_move(acme.tenant, "silver")
    worker.run()
    release = cleanup.release
    monkeypatch.setattr(
        cleanup, "release", lambda each, *args: each != move.source and release(each, *args)
    )
    for _ in range(3):
        cleanup.purge_retired_placements()
    assert Job.objects.filter(task=cleanup.purge_placement.name).count() == 2
    for _ in range(6):
        worker.run_one()
    assert Placement.objects.get(state="purged") == second.source
    assert Placement.objects.get(state="retired").purge_after > timezone.now()
