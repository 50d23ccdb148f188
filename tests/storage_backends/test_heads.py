"""A head in place of the fence and of markers. The simulation covers the races."""

from contextlib import nullcontext
from contextvars import Context

import pytest

from storage_backends import AutoNumber, Document, Unavailable, keys, markers
from storage_backends.backfill import Cursor, backfill
from storage_backends.documents.heads import RECEIPTS_IN_A_HEAD
from storage_backends.errors import ReplyLost
from storage_backends.exports import snapshot
from storage_backends.moves import mover, purge
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import HEADS, Slot, slot_of, term_of
from storage_backends.sqlite.partition import SQLitePartition

GROUP = keys.part(None)
SLOT = slot_of(GROUP)


class Stub(Document):
    id: AutoNumber = 0
    text: str = ""

    class Meta:
        key = ["id"]


def head_in(placement):
    return placement.partition(SLOT).get(HEADS + GROUP)


def next_term(routes):
    """Raise the route's term, and the fence as a writer to another group would."""
    routes.route = ResolvedRoute(routes.route.term + 1, routes.route.source)
    Slot(routes.route.source, SLOT).advance_fence(routes.route.term)


def by_a_move(routes, place):
    routes.move(place("sqlite"))
    assert term_of(head_in(routes.route.source)) == 0


def by_an_export(routes, place):
    list(snapshot.changes(routes, SLOT, snapshot.begin(routes) - 1))


def by_a_backfill(routes, place):
    next_term(routes)
    with routes.request():
        backfill([], Cursor(), 60)


def by_a_purge_of_journals(routes, place):
    next_term(routes)
    purge.purge_journals(routes.route, 60)


@pytest.mark.parametrize("close", [by_a_move, by_an_export, by_a_backfill, by_a_purge_of_journals])
def test_whatever_closes_a_slot_clears_its_heads(on_sqlite, place, close):
    source, first = on_sqlite.route.source, Stub.objects.create()
    assert term_of(head_in(source)) == 1
    close(on_sqlite, place)
    assert term_of(head_in(source)) == 0
    assert Stub.objects.get(id=1).revision == first.revision
    assert Stub.objects.create().id == 2
    assert term_of(head_in(source)) != 1


def test_a_tombstone_shuts_out_a_writer_whose_head_had_a_term(on_sqlite):
    Stub.objects.create()
    purge.retire(on_sqlite.route.source, even_if_open=True)
    with pytest.raises(Unavailable):
        Stub.objects.create()


def test_a_head_takes_no_term_during_a_move(on_sqlite, place):
    on_sqlite.step_until(mover.Phase.VERIFYING, on_sqlite.begin_move(place("sqlite")))
    with on_sqlite.request():
        Stub.objects.create()
    assert term_of(head_in(on_sqlite.route.source)) == 0


def test_numbered_inserts_share_their_markers(on_sqlite):
    for _ in range(2 * RECEIPTS_IN_A_HEAD + 1):
        Stub.objects.create()
    partition = on_sqlite.route.source.partition(SLOT)
    assert len(partition.list_keys(markers.PREFIX, keys.after(markers.PREFIX), 99)) == 2


@pytest.mark.parametrize("landed", [True, False])
def test_a_lost_reply_is_settled_on_a_busy_group_even_after_a_deletion(
    on_sqlite, monkeypatch, landed
):
    commit, rivals = SQLitePartition.commit, 3 * RECEIPTS_IN_A_HEAD

    def crowd():
        with on_sqlite.request():
            for _ in range(rivals):
                Stub.objects.create()
            Stub.objects.get(id=1).delete()

    def lose(partition, writes):
        monkeypatch.setattr(SQLitePartition, "commit", commit)
        if landed:
            commit(partition, writes)
        Context().run(crowd)
        raise ReplyLost("No reply.")

    # The rivals stand for another process.
    monkeypatch.setattr("storage_backends.documents.derived.fair_lock", lambda *_: nullcontext())
    monkeypatch.setattr(SQLitePartition, "commit", lose)
    mine = Stub.objects.create(text="mine")
    stored = [each.id for each in Stub.objects.all() if each.text]
    assert (mine.id, stored) == ((1, []) if landed else (rivals + 1, [rivals + 1]))
