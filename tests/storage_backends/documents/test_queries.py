from contextvars import Context
from datetime import timedelta

import pytest

from storage_backends import (
    DetailNotLoaded,
    Document,
    DoesNotExist,
    Index,
    InvalidCursor,
    InvalidQuery,
    MissingIndex,
    bulk_save,
    calls,
    gather,
)
from tests.storage_backends.cards import NOON, Card, Colour, Tally


class Chore(Document):
    home: str
    number: int
    due: int | None

    class Meta:
        group = "home"
        key = ["number"]
        indexes = [Index("-due", sparse=True)]


def deal(deck, count):
    colours = list(Colour)
    bulk_save(
        Card(deck=deck, number=n, colour=colours[n % 3], seen=NOON + timedelta(n // 2), text="t")
        for n in range(count)
    )


def numbers(cards):
    return [card.number for card in cards]


def every_page(query, size):
    page = query.page(size)
    found = page.items
    while page.next:
        page = query.page(size, after=page.next)
        assert page.items
        found += page.items
    return found


def test_get_returns_the_whole_document_and_coerces_its_key(on_each_engine):
    Card(deck="A", number=42, text="long").save()
    assert Card.objects.get(deck="A", number="42").text == "long"
    assert Card.objects.find(deck="x" * 5000, number=1) is None
    with pytest.raises(DoesNotExist, match=r"Card\(deck='A', number=4\)"):
        Card.objects.get(deck="A", number=4)


def test_pages_of_several_groups_merge_in_order_with_ties_kept(on_each_engine):
    for deck in "AB":
        deal(deck, 5)
    query = Card.objects.filter(deck__in=["B", "A", "none"]).order_by("-seen")
    assert [f"{card.deck}{card.number}" for card in every_page(query, 3)] == [
        *("A4", "B4", "A2", "B2", "A3", "B3", "A0", "B0", "A1", "B1")
    ]


@pytest.mark.parametrize(
    "text", ["O'Brien", 'a" or "1" eq "1', "\0\n\x7f\x85", "a/b\\c#?%2F", "𝄞 "]
)
def test_any_text_is_a_key_and_a_filter_value_and_matches_only_itself(on_each_engine, text):
    bulk_save(
        Card(deck=deck, number=n, title=title)
        for deck in (text, text + "x")
        for n, title in enumerate((text, text + "x", text[:-1]))
    )
    assert [(c.deck, c.title) for c in Card.objects.filter(deck=text, title=text)] == [(text, text)]
    assert Card.objects.get(deck=text, number=0).title == text


def test_a_page_and_a_gather_cost_one_call_for_each_range(on_each_engine):
    deal("A", 8)
    Tally(deck="A").save()
    heard = []
    with calls.listen(heard.append):
        page, tally = gather(
            lambda: Card.objects.filter(deck="A", colour="red").order_by("-seen").page(2),
            lambda: Tally.objects.get(deck="A"),
        )
    assert (numbers(page.items), tally.total) == ([6, 3], 0)
    assert sorted(call.operation for call in heard) == ["get", "range"]


def test_listings_leave_details_unread_unless_asked(on_sqlite):
    deal("A", 2)
    cards = Card.objects.filter(deck="A")
    with pytest.raises(DetailNotLoaded, match="with_details"):
        cards.first().text  # noqa: B018
    assert [card.text for card in cards.with_details()] == ["t", "t"]
    assert [card.text for card in cards.order_by("-seen").with_details()] == ["t", "t"]


def test_an_index_is_narrowed_by_further_filters(on_sqlite):
    bulk_save(Card(deck="A", number=n, tags=["x"] * (n % 100 == 0)) for n in range(450))
    query = Card.objects.filter(deck="A", tags__contains="x").order_by("number")
    assert numbers(every_page(query, 2)) == [0, 100, 200, 300, 400]


def test_comparisons_bound_the_range_that_is_read(on_sqlite):
    deal("A", 40)
    heard = []
    with calls.listen(heard.append):
        recent = Card.objects.filter(
            deck="A", seen__gt=NOON + timedelta(2), seen__lte=NOON + timedelta(4)
        )
        assert numbers(recent) == [8, 9, 6, 7]
    assert sum(call.entities for call in heard) == 4


@pytest.mark.parametrize(
    ("lookups", "ordering", "advice"),
    [
        ({"deck": "A"}, ["seen"], 'Index("seen")'),
        ({"deck": "A", "picture": None}, [], 'Index("picture")'),
        ({"deck": "A", "colour": "red"}, ["-title"], 'Index("colour", "-title")'),
        ({"colour": "red"}, [], "by its group"),
    ],
)
def test_a_query_that_no_index_serves_names_the_remedy(on_sqlite, lookups, ordering, advice):
    with pytest.raises(MissingIndex) as caught:
        Card.objects.filter(**lookups).order_by(*ordering).first()
    assert advice in str(caught.value)


def test_a_scan_is_explicit_and_covers_every_group(on_sqlite):
    for deck in "CAB":
        deal(deck, 4)
    found = every_page(Card.objects.filter(colour="red").scan(), 4)
    assert [f"{card.deck}{card.number}" for card in found] == ["A0", "A3", "B0", "B3", "C0", "C3"]


@pytest.mark.parametrize(
    "lookups",
    [{"nope": 1}, {"number": "x"}, {"number__like": 1}, {"text": ""}, {"deck__in": "AB"}],
)
def test_a_mistaken_filter_is_refused(on_sqlite, lookups):
    with pytest.raises(InvalidQuery):
        Card.objects.filter(**lookups)


def test_a_cursor_serves_only_its_own_query(on_sqlite):
    deal("A", 6)
    query = Card.objects.filter(deck="A")
    cursor = query.page(2).next
    for other in (query.order_by("-seen"), query.filter(number__gt=1), Card.objects.scan()):
        with pytest.raises(InvalidCursor):
            other.page(2, after=cursor)
    for damaged in (cursor[:-1], "x" + cursor, "é", "a:\ud800"):
        with pytest.raises(InvalidCursor):
            query.page(2, after=damaged)


def test_whole_keys_are_fetched_together_and_in_order(on_sqlite):
    deal("A", 30)
    heard = []
    with calls.listen(heard.append):
        query = Card.objects.filter(deck="A", number__in=[20, 3, 99, 11])
        assert numbers(query) == numbers(query.order_by("number")) == [3, 11, 20]
    assert [(call.operation, call.entities) for call in heard] == [("get", 3)] * 2


def test_a_sparse_index_serves_only_queries_that_leave_out_none(on_sqlite):
    bulk_save(Chore(home="A", number=n, due=n or None) for n in range(3))
    chores = Chore.objects.filter(home="A").order_by("-due")
    assert numbers(chores.filter(due__gte=0)) == [2, 1]
    for query in (chores, chores.filter(due__in=[1, None])):
        with pytest.raises(MissingIndex):
            query.first()


def test_a_document_that_changes_between_two_ranges_is_on_a_page_once(on_sqlite):
    Card(deck="A", number=1, colour="blue").save()

    def recolour():
        with on_sqlite.request():
            card = Card.objects.get(deck="A", number=1)
            card.colour = "red"
            card.save()

    query = Card.objects.filter(deck="A", colour__in=["blue", "red"]).order_by("-seen")
    with calls.listen(lambda call: Context().run(recolour)):
        assert numbers(query.page(9).items) == [1]


@pytest.mark.parametrize("order", ["-seen", "number"])
def test_a_shortlist_gives_the_same_pages_and_cursors_from_fewer_rows(on_sqlite, order):
    cards = [
        Card(deck=deck, number=n, seen=NOON + timedelta(n // 2), tags=["x"] * (n % 150 < 2))
        for deck in "ABC"
        for n in range(450)
    ]
    bulk_save(cards)
    query = Card.objects.filter(deck__in=["A", "B"], tags__contains="x").order_by(order)
    # It may hold documents that do not match, of other groups too.
    some = [card for card in Card.objects.scan() if card.number % 150 < 5]
    short = query.with_shortlist(lambda: some)
    assert every_page(short, 3) == every_page(query, 3) == list(query)
    assert short.page(5).next == query.page(5).next
    assert every_page(query.with_shortlist(lambda: None), 3) == list(query)

    def rows_read(query):
        with calls.listen((made := []).append):
            assert len(query.page(20).items) == 12
        return sum(call.entities for call in made)

    assert rows_read(short) < 250 < 900 <= rows_read(query)


def test_a_shortlist_is_not_asked_for_while_matches_are_common(on_sqlite):
    bulk_save(Card(deck="A", number=n, tags=["x"] * (n % 8 == 0)) for n in range(400))
    query = Card.objects.filter(deck="A", tags__contains="x").order_by("-seen")
    assert len(query.with_shortlist(pytest.fail).page(40).items) == 40


def test_find_takes_one_call_whether_or_not_the_document_is_there(on_each_engine):
    Card(deck="A", number=1, text="whole").save()
    with calls.listen((made := []).append):
        assert Card.objects.find(deck="A", number=1).text == "whole"
        assert Card.objects.find(deck="A", number=2) is None
    assert len(made) == 2
