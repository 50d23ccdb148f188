"""Meta.search, with the classes that docs/search.md shows."""

import random
from inspect import getsource
from pathlib import Path
from textwrap import dedent
from unittest.mock import patch

import pytest
from django.core.exceptions import ImproperlyConfigured

from storage_backends import (
    Detail,
    Document,
    FindsParent,
    Index,
    InvalidQuery,
    bulk_delete,
    bulk_save,
)
from storage_backends.calls import listen
from storage_backends.contrib.search import backlog, index, indexing, segments
from storage_backends.contrib.search.declaration import search_indexes
from storage_backends.documents.document import registry
from storage_backends.store import current_store
from tenants import Tenant
from tenants.lifecycle.search import tidy_search
from tenants.moves.actions import start_move
from tenants.testing.workspace import Workspace
from tests.support.commands import tenant_command
from tests.support.declaring import declare
from tests.support.manual import blocks
from tests.tenants.lifecycle.helpers import sweep

pytestmark = pytest.mark.django_db(transaction=True)

with patch.dict(registry, clear=True):

    class Ticket(Document):
        number: int
        subject: str
        body: Detail[str] = ""
        tags: list[str] = []
        open: bool = True

        class Meta:
            key = ["number"]
            search = ["subject", "body", "tags"]

    class Reply(Document):
        ticket: int
        serial: int
        text: Detail[str] = ""

        class Meta:
            key = ["ticket", "serial"]
            search = FindsParent(Ticket, ["text"], key=["ticket"])

    class Memo(Document):
        desk: str
        number: int
        text: str = ""
        urgent: bool = False

        class Meta:
            group, key, search = "desk", ["number"], ["text", "code"]
            indexes = [Index("urgent")]

        @property
        def code(self):
            return f"memo{self.number}x"

    SEARCHED = dict(registry)

with patch.dict(registry, clear=True):

    class PlainTicket(Document):
        number: int
        subject: str

        class Meta:
            name, key = "ticket", ["number"]


@pytest.fixture(autouse=True)
def declared():
    with patch.dict(registry, SEARCHED):
        yield


def found(text):
    return [ticket.number for ticket in Ticket.objects.search(text)]


def fold(name="ticket"):
    wanted = search_indexes()[name]
    for slot in wanted.slots:
        while indexing.update_index(wanted, slot):
            pass


def manifest():
    tickets = search_indexes()["ticket"]
    return tickets.manifest(tickets.slots[0])


def waiting():
    tickets = search_indexes()["ticket"]
    return len(list(backlog.pending(tickets, tickets.slots[0])))


def entities(work):
    with listen((calls := []).append):
        work()
    return sum(call.entities for call in calls)


def stored_files():
    files = current_store().route.source.files
    return [Path(files.path(name)) for name in files.listdir("")[1]]


def test_the_manuals_example_runs(acme):
    with acme.enter():
        classes, _, example = blocks("search.md", "python")[0].rpartition("\n\n\n")
        assert all(dedent(getsource(each)).strip() in classes for each in (Ticket, Reply))
        exec(example, {"Ticket": Ticket, "Reply": Reply})
        assert found("office") == [1]


def test_search_agrees_with_the_text_through_any_writes_and_merges(acme, monkeypatch):
    monkeypatch.setattr(indexing, "STEP_RECORDS", 3)
    chance, vocabulary = random.Random(3), ["ash", "aspen", "birch", "cedar", "elm", "fir"]
    tickets, replies, most_segments = {}, {}, 0
    with acme.enter():
        for _ in range(250):
            text, number = " ".join(chance.sample(vocabulary, 2)), chance.randrange(12)
            if chance.random() < 0.5:
                held, key, field = tickets, number, "body"
                new = Ticket(number=number, subject="")
            else:
                held, key, field = replies, (number, chance.randrange(3)), "text"
                new = Reply(ticket=number, serial=key[1])
            if key in held and chance.random() < 0.4:
                held.pop(key).delete()
            else:
                setattr(held.setdefault(key, new), field, text)
                held[key].save()
            if chance.random() < 0.3:
                wanted = search_indexes()["ticket"]
                indexing.update_index(wanted, wanted.slots[0])
                most_segments = max(most_segments, len(manifest().segments))
            query = chance.sample([*vocabulary, "as"], chance.randint(1, 3))
            texts = {
                n: " ".join(["", each.body, *(r.text for r in replies.values() if r.ticket == n)])
                for n, each in tickets.items()
            }
            expected = {n for n in texts if all(f" {word}" in texts[n] for word in query)}
            assert sorted(found(" ".join(query))) == sorted(expected)
            assert Ticket.objects.search(" ".join(query)).count() == len(expected)
    assert 1 < most_segments <= 6


def test_whole_values_rank_first_then_the_first_field_and_signs_are_part_of_a_name(acme):
    subjects = ["Stapler", "C++17 and C#", "Crash in a+b, see issue#12"]
    with acme.enter():
        bulk_save(Ticket(number=n, subject=s, body="paper") for n, s in enumerate(subjects, 2))
        Ticket(number=8, subject="Old paper").save()
        Ticket(number=9, subject="Toner", body="not paper").save()
        for _ in range(2):
            assert found("paper") == [4, 3, 2, 8, 9]
            assert found("C++") == found("c#") == found("c++17") == [3]
            assert found("issue 12 b") == [4]
            assert found("+") == found("") == []
            fold()


def test_segments_go_with_a_move_and_are_built_after_a_restore(profile, acme, worker, tmp_path):
    with acme.enter():
        bulk_save(Ticket(number=n, subject=f"Printer {n}") for n in range(3))
        Reply(ticket=1, serial=1, text="toner").save()
        assert found("printer toner") == [1]
    worker.run()
    with acme.enter():
        before = manifest().segments
        assert (waiting(), len(before)) == (0, 1)
        Reply.objects.get(ticket=1, serial=1).delete()
        Reply(ticket=2, serial=1, text="toner").save()
    acme.move("gold")
    with acme.enter():
        assert (found("printer toner"), manifest().segments) == ([2], before)
        segments.Segment.download(before[0].name)
    tenant_command("export", "acme", path := tmp_path / "acme.tar.gz")
    tenant_command("restore", path, "--as", "copy", "--owner", "new@example.com")
    copy = Workspace(Tenant.objects.get(slug="copy"), worker)
    for count in (0, 1):
        with copy.enter():
            assert (len(manifest().segments), found("printer toner")) == (count, [2])
        worker.run()


def test_indexing_goes_on_during_a_move(profile, acme, worker):
    move, saved = start_move(acme.tenant, "gold"), []
    while worker.queue:
        with acme.enter():
            if len(saved) < 6:
                Ticket(number=len(saved), subject="Printer").save()
                saved.insert(0, len(saved))
                fold()
            assert found("printer") == saved
        worker.run_one()
    move.refresh_from_db()
    assert move.phase == move.Phase.DONE
    with acme.enter():
        assert (found("printer"), waiting()) == (saved, 0)


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"damaged")])
def test_a_lost_segment_stops_nothing_and_is_rebuilt(acme, worker, tmp_path, harm):
    with acme.enter():
        bulk_save(Ticket(number=n, subject="Printer") for n in range(3))
        fold()
        [segment] = stored_files()
        harm(segment)
    tenant_command("export", "acme", tmp_path / "acme.tar.gz")
    acme.move("gold")
    with acme.enter():
        assert found("printer") == [2, 1, 0]
    worker.run()
    with acme.enter():
        [rebuilt] = manifest().segments
        assert len([*segments.Segment.download(rebuilt.name).entries()]) == 3
        assert found("printer") == [2, 1, 0]


def test_search_declared_later_or_ignored_by_older_code_is_right_and_then_built(acme, worker):
    for number in (1, 2):
        with acme.enter():
            bulk_delete(PlainTicket.objects.scan())
            PlainTicket(number=number, subject="Printer").save()
        with acme.enter():
            assert found("printer") == [number]
        sweep(worker)
        with acme.enter():
            assert (found("printer"), len(manifest().segments), waiting()) == ([number], 1, 0)
            assert entities(lambda: found("nothing")) <= 1


def test_a_save_is_marked_only_if_its_text_changed_and_writes_no_other_record(acme):
    with acme.enter():
        (ticket := Ticket(number=1, subject="Printer", body="Jammed")).save()
        fold()
        ticket.open = False
        ticket.save()
        assert waiting() == 0
        ticket.open = True
        unmarked = entities(ticket.save)
        ticket.body = "Fixed"
        assert entities(ticket.save) <= unmarked + 1
        listed = Ticket.objects.first()
        listed.open = False
        listed.save()
        assert (waiting(), found("fixed"), found("jammed")) == (1, [1], [])


def test_a_save_during_indexing_stays_pending(acme, monkeypatch):
    def write_late(*args, **kwargs):
        ticket.subject = "Scanner"
        ticket.save()
        return segments.write_segment(*args, **kwargs)

    monkeypatch.setattr(indexing, "write_segment", write_late)
    with acme.enter():
        (ticket := Ticket(number=1, subject="Printer")).save()
        fold()
        assert (found("printer"), found("scanner")) == ([], [1])


def test_many_saves_ask_for_indexing(acme, worker):
    with acme.enter():
        bulk_save(Ticket(number=n, subject="x") for n in range(index.CHANGES_BEFORE_INDEXING))
    worker.run()
    with acme.enter():
        assert waiting() == 0


def test_a_long_thread_takes_space_and_reads_in_proportion_to_its_text(acme):
    chance, read = random.Random(1), 0
    with acme.enter():
        Ticket(number=1, subject="Long").save()
        for start in range(0, 500, 25):
            texts = (
                " ".join(f"w{chance.randrange(5000):06}" for _ in range(128)) for _ in range(25)
            )
            bulk_save(Reply(ticket=1, serial=n, text=text) for n, text in enumerate(texts, start))
            read += entities(fold)
        assert sum(path.stat().st_size for path in stored_files()) < 4 * 500 * 1024
        assert read < 8 * 500


def test_the_daily_sweep_removes_the_words_of_deleted_documents(acme):
    with acme.enter():
        bulk_save(Ticket(number=n, subject="kept" if n else "secret") for n in range(60))
        fold()
        bulk_delete([Ticket.objects.get(number=0)])
        fold()
        assert any(b"secret" in path.read_bytes() for path in stored_files())
        tidy_search()
        assert [b"secret" in path.read_bytes() for path in stored_files()] == [False]


def test_many_groups_share_a_few_segments_in_a_cache_bounded_in_bytes(acme, monkeypatch):
    monkeypatch.setattr(segments, "cache", cache := segments.SegmentCache())
    desks = [f"desk{n}" for n in range(200)]
    with acme.enter():
        bulk_save(Memo(desk=desk, number=n, text="hello") for desk in desks for n in (1, 2))
        fold("memo")
        hits = list(Memo.objects.filter(desk__in=desks).search("hello"))
        assert [memo.number for memo in hits] == [2] * 200 + [1] * 200
        with patch.object(segments, "open_file", side_effect=AssertionError):
            assert Memo.objects.search("memo2x").count() == 200
        monkeypatch.setattr(segments, "CACHE_BYTES", limit := cache.weight // 4)
        assert Memo.objects.search("hello").count() == 400
        assert 0 < cache.weight <= limit


def test_a_filter_that_few_matches_pass_does_not_read_them_all(acme):
    with acme.enter():
        bulk_save(Memo(desk="A", number=n, text="hello") for n in range(1500))
        fold("memo")
        urgent = Memo.objects.filter(desk="A", urgent=True).search("hello")
        assert entities(lambda: urgent.page(10)) < 300
        bulk_save(
            Memo(desk="A", number=-n, text=t, urgent=True) for n, t in [(1, "hello"), (2, "")]
        )
        assert entities(lambda: urgent.page(10)) < 300
        assert [memo.number for memo in urgent] == [-1]


def test_mistakes_are_refused_with_a_remedy(acme):
    for search in ("id", [], ["missing"], FindsParent(PlainTicket, ["id"], key=["id"])):
        with pytest.raises(ImproperlyConfigured, match=r"Meta\.search"):
            declare({"search": search})
    with pytest.raises(ImproperlyConfigured, match="key"):
        declare({"search": FindsParent(Ticket, ["text"], key=[])}, text=(Detail[str], ""))
    with acme.enter():
        with pytest.raises(InvalidQuery, match=r"Meta\.search"):
            PlainTicket.objects.search("x")
        with pytest.raises(InvalidQuery, match="Ticket"):
            Reply.objects.search("x")
