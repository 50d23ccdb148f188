"""Meta.cached: the same answers as the store's, in any process, for fewer reads."""

from contextlib import contextmanager
from random import Random
from unittest.mock import patch

import pytest

from storage_backends import (
    Conflict,
    Detail,
    Document,
    Index,
    atomic,
    bulk_save,
    calls,
    gather,
    require,
)
from storage_backends.documents import cache, changelog
from storage_backends.moves import mover
from tests.support.stores import MemoryRoutes


class Ticket(Document):
    queue: str = "A"
    number: int
    state: str = "open"
    rank: int = 0
    text: Detail[str] = ""

    class Meta:
        group = "queue"
        key = ["number"]
        indexes = [Index("state", "number"), Index("state", "-number"), Index("-rank")]
        cached = True


@pytest.fixture(params=["tables", "cosmos"])
def engine(request):
    return request.param


@pytest.fixture
def process(routes):
    """Enter the tenant as the process with this name, and yield the operations that it sends."""
    memories = {}

    @contextmanager
    def enter(name):
        heard, memory = [], memories.setdefault(name, cache.Memory())
        with (
            patch.object(cache, "memory", memory),
            routes.request(),
            calls.listen(lambda call: heard.append(call.operation)),
        ):
            yield heard

    return enter


@pytest.fixture
def warm(process):
    """Twenty tickets, whose first page the process `reader` has asked for."""
    with process("writer"):
        bulk_save(Ticket(number=number) for number in range(20))
    with process("reader"):
        assert first_page() == [0, 1, 2]


def first_page(order="number"):
    page = Ticket.objects.filter(queue="A", state="open").order_by(order).page(3)
    return [ticket.number for ticket in page.items]


def edit(number, **changes):
    ticket = Ticket.objects.get(queue="A", number=number)
    vars(ticket).update(changes)
    ticket.save()


def test_an_unchanged_list_and_document_share_one_read_of_the_head(process, warm):
    def both():
        return gather(first_page, lambda: Ticket.objects.get(queue="A", number=7).number)

    with process("reader"):
        both()
    with process("reader") as heard:
        assert (both(), heard) == (([0, 1, 2], 7), ["get"])


@pytest.mark.parametrize(
    ("change", "page", "reads"),
    [
        (lambda: edit(1, state="closed"), [0, 2, 3], 2),
        (lambda: Ticket(number=-1).save(), [-1, 0, 1], 2),
        (lambda: Ticket.objects.get(queue="A", number=0).delete(), [1, 2, 3], 1),
        (lambda: edit(19, state="closed"), [0, 1, 2], 1),
        (lambda: Ticket(queue="B", number=-1).save(), [0, 1, 2], 1),
    ],
)
def test_another_process_s_change_shows_at_once_with_no_query(process, warm, change, page, reads):
    with process("writer"):
        change()
    with process("reader") as heard:
        assert (first_page(), heard) == (page, ["get"] * reads)


def test_a_process_need_not_read_what_it_has_saved(process, warm):
    with process("reader"):
        edit(1, state="closed")
    with process("reader") as heard:
        assert (first_page(), heard) == ([0, 2, 3], ["get"])


def test_a_save_inside_a_gather_shows_in_its_later_reads(process, warm):
    def close_one():
        first_page()
        edit(1, state="closed")
        return first_page()

    with process("reader"):
        assert gather(close_one) == ([0, 2, 3],)


def test_more_changes_than_the_head_lists_take_a_query(process, warm, monkeypatch):
    monkeypatch.setattr(changelog, "LONGEST_LOG", 30)
    with process("writer"):
        for number in (0, 18, 19):
            edit(number, state="closed")
    with process("reader") as heard:
        assert (first_page(), heard) == ([1, 2, 3], ["get", "range"])


def test_a_document_from_memory_saves_after_its_version_has_changed(process, warm):
    with process("reader"):
        Ticket.objects.get(queue="A", number=1)
    with process("writer"), atomic():
        require(Ticket.objects.get(queue="A", number=1))
    with process("reader"):
        edit(1, text="Saved")
        stale = Ticket.objects.get(queue="A", number=1)
    with process("writer"):
        assert Ticket.objects.get(queue="A", number=1).text == "Saved"
        edit(1, text="Again")
    with process("reader"), pytest.raises(Conflict):
        stale.save()


def test_changing_a_document_without_saving_it_changes_no_later_answer(process, warm):
    with process("reader"):
        Ticket.objects.get(queue="A", number=1).text = "Unsaved"
        assert Ticket.objects.get(queue="A", number=1).text == ""


def test_tenants_with_the_same_keys_do_not_share_answers(routes, place, engine):
    with routes.request():
        Ticket(number=1, text="Ours").save()
        assert first_page() == [1]
    with MemoryRoutes(place(engine)).request():
        assert (first_page(), Ticket.objects.find(queue="A", number=1)) == ([], None)


def test_answers_follow_a_move(process, warm, routes, place, engine):
    term = routes.begin_move(place(engine))
    with process("writer"):
        edit(0, state="closed")
    with process("reader"):
        assert first_page() == [1, 2, 3]
    routes.step_until(mover.Phase.ENDED, term)
    with process("writer"):
        edit(1, state="closed")
    with process("reader"):
        assert first_page() == [2, 3, 4]


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(cache, "CAPACITY", 10 * cache.LARGEST_ANSWER)
    memory = cache.Memory()
    for number in range(20):
        memory.put(number, "kept", cache.LARGEST_ANSWER)
    memory.put("too large", "kept", cache.LARGEST_ANSWER + 1)
    assert [name for name in [*range(20), "too large"] if memory.get(name)] == [*range(11, 20)]


@pytest.mark.parametrize("engine", ["cosmos"])
def test_any_history_reads_as_it_would_with_no_cache(process, monkeypatch):
    monkeypatch.setattr(cache, "SPARE_ROWS", 1)
    chance, model = Random(1), {}
    questions = [
        (Ticket.objects.filter(queue="A", state="open").order_by("number"), "open", lambda t: t[0]),
        (Ticket.objects.filter(queue="A", state="x").order_by("-number"), "x", lambda t: -t[0]),
        (Ticket.objects.filter(queue="A").order_by("-rank"), None, lambda t: (-t[2], t[0])),
        (Ticket.objects.filter(queue="A").with_details(), None, lambda t: t[0]),
    ]
    for _ in range(250):
        number = chance.randint(-3, 12)
        with process(chance.choice("abc")):
            ticket = Ticket.objects.find(queue="A", number=number)
            assert (ticket and (number, ticket.state, ticket.rank)) == model.get(number)
            if ticket and chance.random() < 0.1:
                ticket.delete()
                del model[number]
            elif chance.random() < 0.4:
                ticket = ticket or Ticket(number=number)
                ticket.state, ticket.rank = chance.choice(["open", "x"]), chance.randint(0, 5)
                ticket.save()
                model[number] = number, ticket.state, ticket.rank
            query, state, order = chance.choice(questions)
            wanted = sorted((t for t in model.values() if state in (None, t[1])), key=order)
            assert [(t.number, t.state, t.rank) for t in query[:3]] == wanted[:3]


def test_the_log_keeps_its_stored_form():
    log = changelog.appended([], "0123456789ab", {"d!ticket!A!a1!": True, "d!note!A!": False})
    log = changelog.appended(log, "abcdefghijkl", None)
    assert log == ["", "0123456789 ticket!a1! -note!", "abcdefghij *"]
    assert list(changelog.commits(log, "A!")) == [
        ("0123456789", "", {"d!ticket!A!a1!": "0123456789", "d!note!A!": None}),
        ("abcdefghij", "0123456789", None),
    ]
