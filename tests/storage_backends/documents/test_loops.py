"""A loop over a query visits each document once, whatever it saves."""

from itertools import islice

import pytest

from storage_backends import Detail, Document, Index, bulk_save, calls
from storage_backends.documents import loops, merge, sorting
from tenants.models import Route

COUNT = 24


class Parcel(Document):
    depot: str
    id: int
    added: int
    note: Detail[str] = ""

    class Meta:
        group = "depot"
        key = ["id"]
        indexes = [Index("added")]


def both_depots():
    return Parcel.objects.filter(depot__in=["A", "B"]).order_by("added")


QUERIES = {
    "merged": both_depots,
    "detailed": lambda: both_depots().with_details(),
    "scanned": lambda: Parcel.objects.scan(),
    "unindexed": both_depots,
}


@pytest.fixture(params=QUERIES)
def query(request, profile, acme, monkeypatch):
    """A query that takes many reads, and more keys than a loop holds in memory."""
    monkeypatch.setattr(loops, "FIRST_READ", 2)
    monkeypatch.setattr(sorting, "ITEMS_IN_MEMORY", 5)
    monkeypatch.setattr(merge, "LARGEST_READ", 4)
    monkeypatch.setattr(merge, "LARGEST_DETAILED_READ", 4)
    if request.param == "unindexed":
        Route.objects.update(indexes="")
    with acme.enter():
        bulk_save(Parcel(depot="AB"[n % 2], id=n, added=n) for n in range(COUNT))
        yield QUERIES[request.param]()


def visited(query, visit):
    found = []
    for parcel in islice(query, 3 * COUNT):
        found.append(parcel.id)
        visit(parcel)
    return sorted(found)


def test_a_loop_that_moves_its_documents_ahead_ends(query):
    def postpone(parcel):
        parcel.added += 1000
        parcel.save()

    assert visited(query, postpone) == list(range(COUNT))


def test_a_loop_does_not_visit_what_it_inserts(query):
    def copy(parcel):
        Parcel(depot=parcel.depot, id=parcel.id + 1000, added=parcel.added + 1000).save()

    assert visited(query, copy) == list(range(COUNT))


def test_a_document_that_the_loop_moves_behind_itself_is_still_visited(query):
    def hurry_the_last(parcel):
        if parcel.id == 0:
            last = Parcel.objects.get(depot="A", id=COUNT - 2)
            last.added = -1
            last.save()

    assert visited(query, hurry_the_last) == list(range(COUNT))


def test_a_long_loop_ends_and_one_that_is_left_early_reads_little(acme):
    with acme.enter():
        bulk_save(Parcel(depot="A", id=n, added=n) for n in range(1300))
        query, heard = Parcel.objects.filter(depot="A").order_by("added"), []
        with calls.listen(heard.append):
            next(iter(query))
        assert len(heard) == 1

        def postponed():
            for parcel in islice(query, 3000):
                parcel.added += 10_000
                yield parcel

        bulk_save(postponed())
        assert [parcel.added for parcel in query] == list(range(10_000, 11_300))
