"""Queries in Django's shortcuts, templates, signals and coroutines, and what they cost."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import ClassVar, Self

import pytest
from asgiref.sync import async_to_sync
from django.core.exceptions import ObjectDoesNotExist
from django.core.paginator import Paginator
from django.db.models import CASCADE, Count, F, Prefetch, Sum, signals
from django.http import Http404
from django.shortcuts import get_list_or_404, get_object_or_404
from django.template import Context, Engine
from pydantic import BaseModel, ValidationError

from storage_backends import (
    AutoNumber,
    Conflict,
    Document,
    DoesNotExist,
    Index,
    InvalidQuery,
    Manager,
    MissingIndex,
    NoTenant,
    Query,
    Ref,
    TooLarge,
    WrongTenant,
    atomic,
    bulk_save,
    calls,
)
from storage_backends.documents import running, sorting
from storage_backends.routes import IndexStates
from tests.storage_backends.cards import Card
from tests.storage_backends.documents.billing import Bill, Payer, Sale, Till, Voucher
from tests.storage_backends.documents.test_queries import deal, every_page, numbers
from tests.support.stores import MemoryRoutes


class Address(BaseModel):
    city: str


class PollQuery(Query["Poll"]):
    def popular(self) -> Self:
        return self.filter(votes__gt=1).scan()


class OpenPolls(Manager["Poll"]):
    def get_queryset(self) -> Self:
        return super().get_queryset().filter(closed=False)


class Poll(Document):
    id: AutoNumber
    name: str = ""
    votes: int = 0
    closed: bool = False
    address: Address | None = None
    extra: dict[str, int] = {}

    objects: ClassVar[PollQuery] = PollQuery.as_manager()
    answer_set: ClassVar[Query["Answer"]]
    open: ClassVar[OpenPolls] = OpenPolls()

    class Meta:
        ordering = ["name"]
        indexes = [Index("closed")]


class Answer(Document):
    id: AutoNumber
    poll: Ref[Poll, CASCADE]

    class Meta:
        pass


class Errand(Document):
    house: str
    number: int
    owner: str
    due: int = 0
    tags: list[str] = []

    class Meta:
        group = "house"
        key = ["number"]
        indexes = [Index("owner", "-due", across_groups=True), Index("tags", across_groups=True)]


def cost(read):
    with calls.listen((made := []).append):
        result = read()
    return result, len(made)


def render(source, **context):
    return Engine().from_string(source).render(Context(context))


@pytest.fixture(params=[True, False], ids=["complete", "being built"])
def indexes(request, on_sqlite, monkeypatch):
    monkeypatch.setattr(IndexStates, "is_complete", lambda self, mark: request.param)


def test_shortcuts_take_a_class_or_a_query(on_sqlite):
    poll = Poll.objects.create(name="a")
    assert get_object_or_404(Poll, pk="1") == get_object_or_404(Poll.open, name="a") == poll
    assert get_list_or_404(Poll, name="a") == [poll]
    for source in (Poll, Poll.objects.filter(closed=True)):
        with pytest.raises(Http404):
            get_object_or_404(source, pk=2)


def test_each_class_has_its_own_errors(on_sqlite):
    assert issubclass(Poll.DoesNotExist, DoesNotExist)
    assert issubclass(Poll.DoesNotExist, ObjectDoesNotExist)
    assert not issubclass(Poll.DoesNotExist, Card.DoesNotExist)
    Poll.objects.bulk_create([Poll(name="private"), Poll(name="private")])
    with pytest.raises(Poll.MultipleObjectsReturned) as caught:
        Poll.objects.get(name="private")
    assert "private" not in str(caught.value)


def test_a_key_of_several_fields_is_a_tuple(on_sqlite):
    deal("A", 3), deal("B", 3)
    assert Card.objects.get(pk=("B", 2)).pk == ("B", 2)
    assert list(Card.objects.in_bulk([("A", 1), ("B", 2)])) == [("A", 1), ("B", 2)]


def test_custom_queries_and_managers_chain_in_the_default_order(on_sqlite):
    Poll.objects.bulk_create(
        Poll(name=name, votes=n, closed=n == 2) for n, name in enumerate("dcba")
    )
    assert [each.name for each in Poll.objects.all().popular()] == ["a", "b"]
    assert [each.name for each in Poll.open.all()] == ["a", "c", "d"]
    with pytest.raises(MissingIndex, match=r'Index\("votes"\)'):
        list(Poll.objects.filter(votes=1))
    with pytest.raises(MissingIndex, match=r'Index\("-name"\)'):
        Poll.objects.last()


def test_a_scan_reaches_nested_and_detail_fields(on_sqlite):
    Poll.objects.bulk_create([Poll(address=Address(city="Oslo"), extra={"a": 2}), Poll()])
    assert Poll.objects.scan().get(address__city__istartswith="os", extra__a__gt=1).pk == 1
    assert Poll.objects.scan().get(address__city=None).pk == 2
    bulk_save(Card(deck=deck, number=1, text=text) for deck, text in zip("ABC", "zyx", strict=True))
    cards = Card.objects.scan().exclude(text="y").order_by("text")
    assert ([card.deck for card in cards], cards.count()) == (["C", "A"], 2)


def test_a_scan_sorts_groups_and_pages_more_than_it_holds(on_sqlite, monkeypatch):
    monkeypatch.setattr(sorting, "ITEMS_IN_MEMORY", 4)
    deal("A", 9), deal("B", 9)
    cards = Card.objects.scan().order_by("-number", "deck")
    assert [c.pk for c in every_page(cards, 5)] == [(d, 8 - n) for n in range(9) for d in "AB"]
    assert list(cards.order_by("number").values_list("number").annotate(Count("pk"))) == [
        (n, 2) for n in range(9)
    ]


@pytest.mark.parametrize("order", ["number", "-seen"])
def test_counts_and_slices_load_nothing_that_they_skip(on_sqlite, monkeypatch, order):
    deal("A", 60)
    loaded, load = [], running.load
    monkeypatch.setattr(running, "load", lambda *given: loaded.append(1) or load(*given))
    cards = Card.objects.filter(deck="A")
    page = Paginator(cards.order_by(order).with_details(), 5).page(11)
    assert (page.paginator.count, len(list(page)), len(loaded)) == (60, 5, 5)
    assert (len(list(cards.order_by(order)[57:])), len(loaded)) == (3, 8)


def test_a_list_is_read_once_and_never_from_before_a_write(on_sqlite):
    deal("A", 3)
    cards = Card.objects.filter(deck="A")
    assert cost(lambda: numbers(list(cards))) == ([0, 1, 2], 1)
    loop = "{% for card in cards %}{{ card.number }}{% endfor %}"
    assert cost(lambda: render(loop, cards=cards)) == ("012", 1)
    assert len(cards) == 3
    cards.first().delete()
    assert numbers(cards) == [1, 2]


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("{{ cards|length }} {{ cards.count }} {{ cards.1.number }}", "3 3 1"),
        ("{% for c in cards|slice:':2' reversed %}{{ c.number }}{% endfor %}", "10"),
        ("{% if unindexed and cards %}yes{% endif %}", "yes"),
        ("{% if unindexed.count > 2 and unindexed|length == 3 %}yes{% endif %}", "yes"),
        ("{{ cards.delete }}{{ cards.update }}{{ cards.create }}{{ cards.count }}", "3"),
    ],
)
def test_a_template_is_right(on_sqlite, source, shown):
    deal("A", 3)
    cards = Card.objects.filter(deck="A")
    assert render(source, cards=cards, unindexed=cards.filter(picture=None)) == shown


@pytest.mark.parametrize("source", ["{{ q|length }}", "{% if q %}{% endif %}", "{{ q|last }}"])
def test_a_template_is_otherwise_loud(on_sqlite, source):
    with pytest.raises(InvalidQuery):
        render(source, q=Card.objects.filter(deck="A", picture=None))


def test_a_query_built_outside_any_tenant_runs_in_each(place):
    shared, tenants = Poll.objects.filter(closed=False), []
    for name in "ab":
        tenants.append(routes := MemoryRoutes(place("sqlite")))
        with routes.request():
            Poll.objects.create(name=name)
            assert len(shared) == 1
    for name, routes in zip("ab", tenants, strict=True):
        with routes.request():
            assert [poll.name for poll in shared] == [name]
            bound = shared.all()
    for run in (list, len, bool, Query.count, Query.delete, Query.create):
        with pytest.raises(NoTenant):
            run(shared)
        with tenants[0].request(), pytest.raises(WrongTenant):
            run(bound)


def test_votes_cast_with_f_all_count(on_sqlite):
    Poll.objects.create()

    def vote(n):
        with on_sqlite.request():
            poll = Poll.objects.get(pk=1)
            poll.votes = F("votes") + 1
            poll.save() if n % 2 else Poll.objects.filter(pk=1).update(votes=F("votes") + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(vote, range(20)))
    assert Poll.objects.get().votes == 20


def test_a_partial_save_overwrites_no_other_field(on_sqlite):
    mine, theirs = Poll.objects.create(), Poll.objects.get()
    theirs.name = "theirs"
    theirs.save()
    mine.votes = F("votes") + 1
    with pytest.raises(Conflict):
        mine.save()
    mine.save(update_fields=["votes"])
    with pytest.raises(Conflict):
        mine.save()
    mine.refresh_from_db()
    assert (mine.name, mine.votes) == ("theirs", 1)
    mine.save()


def test_a_large_update_goes_in_steps_unless_it_must_be_atomic(on_sqlite):
    deal("A", 70), deal("B", 3)
    with pytest.raises(TooLarge), atomic():
        Card.objects.filter(deck="A").update(title="x")
    with pytest.raises(ValidationError):
        Card.objects.filter(deck="A").update(colour="plaid")
    assert Card.objects.filter(deck="A", title="").count() == 70
    assert Card.objects.scan().update(title="x") == 73
    assert set(Card.objects.scan().values_list("title", "text")) == {("x", "t")}
    assert Card.objects.scan().delete() == (73, {"tests.Card": 73})


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: Poll.objects.delete(),
        lambda: Poll.objects.update(id=2),
        lambda: Poll.objects.all()[:1].filter(name=""),
        lambda: Poll.objects.select_for_update(),
        lambda: Poll.objects.annotate(Count("votes")),
        lambda: Poll.objects.filter(address__town=""),
        lambda: Poll.objects.filter(name__regex="("),
        lambda: Poll.objects.prefetch_related("name"),
        lambda: Poll.objects.aggregate(Sum("votes")),
    ],
)
def test_what_is_not_served_is_refused(on_sqlite, mistake):
    with pytest.raises(InvalidQuery):
        mistake()


def test_post_signals_wait_for_the_commit(on_sqlite):
    heard = []
    names = {getattr(signals, n): n for n in ("pre_save", "post_save", "pre_delete", "post_delete")}

    def hear(signal, instance, created=None, **details):
        heard.append((names[signal], created))

    for signal in names:
        signal.connect(hear, sender=Poll)
    with atomic():
        poll = Poll.objects.create()
        assert heard == [("pre_save", None)]
    stale = Poll.objects.get()
    poll.save()
    with pytest.raises(Conflict), atomic():
        stale.delete()
    Poll.objects.all().delete()
    assert heard[1:] == [
        *[("post_save", True), ("pre_save", None), ("post_save", False)],
        *[("pre_delete", None), ("pre_delete", None), ("post_delete", None)],
    ]


def test_coroutines_have_the_same_calls(on_sqlite):
    async def work():
        poll = await Poll.objects.acreate(name="a")
        await Poll.objects.aupdate(votes=3)
        await poll.arefresh_from_db()
        poll.name = "b"
        await poll.asave()
        found = [(each.name, each.votes) async for each in Poll.objects.all()]
        await (await Poll.objects.aget(pk=1)).adelete()
        return found, await Poll.objects.acount()

    assert async_to_sync(work)() == ([("b", 3)], 0)


def test_an_index_across_groups_merges_every_slot(indexes):
    bulk_save(
        Errand(house=f"h{n % 20}", number=n, owner="ab"[n % 2], due=n, tags=["x"] * (n < 3))
        for n in range(60)
    )
    mine = Errand.objects.filter(owner="b").order_by("-due")
    assert numbers(every_page(mine, 7)) == list(range(59, 0, -2))
    assert (numbers(mine[2:4]), mine.count()) == ([55, 53], 30)
    assert numbers(mine.filter(house="h1")) == [41, 21, 1]
    assert numbers(Errand.objects.filter(tags__contains="x")) == [0, 1, 2]
    with pytest.raises(MissingIndex, match=r'Index\("due", across_groups=True\)'):
        Errand.objects.filter(due=1).first()


def bills():
    ann, bob = Payer.objects.create(email="ann"), Payer.objects.create(email="bob")
    for n, tags in enumerate([["a"], ["a", "b"], ["b"], []]):
        (ann if n < 3 else bob).bills.create(tags=tags, amount=n, status="ds"[n % 2])
    return ann, bob


def test_a_list_is_found_under_each_element_once(indexes):
    bills()
    tagged = Bill.objects.filter(tags__overlap=["a", "b"]).order_by("-number")
    assert (numbers(every_page(tagged, 1)), tagged.count()) == ([3, 2, 1], 3)
    assert numbers(Bill.objects.filter(tags__contains="a").order_by("-number")[1:]) == [1]
    assert numbers(Bill.objects.filter(tags__contains=["a", "b"])) == [2]


def test_a_unique_value_is_looked_up(indexes):
    ann, _ = bills()
    assert Payer.objects.get_or_create(email="ann") == (ann, False)
    assert list(Payer.objects.in_bulk(["bob", "eve"], field_name="email")) == ["bob"]


def test_totals_answer_in_one_read(on_each_engine):
    bills()
    by_status = Bill.objects.values_list("status").annotate(Sum("amount")).order_by("-status")
    assert cost(lambda: list(by_status)) == ([("s", Decimal(4)), ("d", Decimal(2))], 1)
    assert cost(Bill.objects.exclude(status="s").count) == (2, 1)
    assert cost(Bill.objects.filter(tags__contains="a").exclude(status="void").count) == (2, 1)


def test_totals_add_up_across_groups(on_sqlite):
    for code in "aab":
        Till.objects.get_or_create(code=code)[0].sale_set.create()
    assert (Sale.objects.count(), Sale.objects.filter(till="a").count()) == (3, 2)
    assert list(
        Sale.objects.filter(till__in=["a", "b"]).values_list("till").annotate(Count("pk"))
    ) == [("a", 2), ("b", 1)]


def test_references_are_followed_both_ways(on_sqlite):
    ann, bob = bills()
    for lookup in ({"payer": bob}, {"payer_id": 2}, {"payer__pk": 2}, {"payer__in": [bob]}):
        assert numbers(Bill.objects.filter(**lookup)) == [4]
    assert Bill.objects.filter(payer=bob).update(copied_to=[ann]) == ann.copies.count() == 1
    assert numbers(Bill.objects.filter(copied_to=ann)) == [4]
    assert cost(Bill.objects.scan().filter(payer__email="ann").count) == (3, 3)
    payers = Payer.objects.annotate(Count("bills"), owed=Sum("bills__amount"))
    assert [(each.bills__count, each.owed) for each in payers] == [(3, 3), (1, 3)]
    payers[0].save()


def test_prefetched_documents_cost_no_more_reads(on_sqlite):
    bills()
    assert cost(lambda: [b.payer.pk for b in Bill.objects.prefetch_related("payer")]) == (
        [1, 1, 1, 2],
        2,
    )
    sent = Prefetch("bills", Bill.objects.filter(status="s"), to_attr="sent")
    ann = Payer.objects.prefetch_related("bills__billitem_set", sent).get(pk=1)
    assert cost(lambda: [b.billitem_set.count() for b in ann.bills.all()]) == ([0, 0, 0], 0)
    assert numbers(ann.sent) == numbers(ann.bills.filter(status="s")) == [2]
    assert pickle.loads(pickle.dumps(ann)).model_dump() == Payer.objects.get(pk=1).model_dump()
    ann.bills.create()
    assert ann.bills.count() == 4


def test_deleting_a_query_follows_a_cascade_of_any_size(acme):
    with acme.enter():
        small, large = Poll.objects.create(), Poll.objects.create()
        small.answer_set.create()
        Answer.objects.bulk_create(Answer(poll=large) for _ in range(120))
        assert Poll.objects.all().delete()[0] == 2
        assert (Poll.objects.count(), small.answer_set.count()) == (0, 0)


def test_an_expired_document_is_unseen(on_sqlite):
    past = datetime.now(UTC) - timedelta(1)
    Voucher.objects.bulk_create([Voucher(code="a", owner="x", until=past), Voucher(code="b")])
    assert Voucher.objects.find(code="a") is Voucher.objects.find(owner="x") is None
    assert (Voucher.objects.count(), Voucher.objects.all()[0].code) == (1, "b")
