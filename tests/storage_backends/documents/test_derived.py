"""Numbers, unique values, references, links and totals change with their documents."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import pytest
from django.db import IntegrityError, models
from pydantic import ValidationError

from storage_backends import (
    Conflict,
    DoesNotExist,
    Duplicate,
    InvalidCommit,
    InvalidQuery,
    MissingReference,
    ProtectedError,
    TooLarge,
    atomic,
    bulk_delete,
    bulk_save,
    close_numbers,
    keys,
    restart_numbers,
    transact,
)
from storage_backends.calls import listen
from storage_backends.documents import entries, heads
from storage_backends.errors import ConditionFailed, ReplyLost
from storage_backends.routes import IndexStates
from storage_backends.slots import HEADS
from storage_backends.sqlite.partition import SQLitePartition
from storage_backends.store import current_store
from tests.storage_backends.documents.billing import Bill, BillItem, Dispute, Payer, Sale, Till


def saved(document):
    document.save()
    return document


def cells(cls, at, group=None):
    found = heads.cells(current_store(), cls.__schema__.totals[at], keys.part(group))
    return {cell.values: (cell.count, *cell.sums.values()) for cell in found}


def stored(prefix):
    return list(current_store().scan(prefix))


def test_numbers_count_up_and_are_never_reused(on_each_engine):
    first, second = saved(Payer()), saved(Payer())
    assert (first.id, second.id) == (1, 2)
    second.delete()
    assert saved(Payer()).id == 3
    saved(Payer(id=10))
    assert saved(Payer()).id == 11


def test_each_group_has_its_own_numbers(on_sqlite):
    bulk_save([Till(code="a"), Till(code="b")])
    bulk_save(sales := [Sale(till=code) for code in "abab"])
    assert [sale.id for sale in sales] == [1, 1, 2, 2]


def test_a_number_is_usable_inside_its_block(on_each_engine):
    with atomic():
        bill = saved(Bill(payer=saved(Payer())))
        items = [saved(BillItem(bill=bill)) for _ in range(2)]
        assert (bill.number, [item.id for item in items]) == (1, [1, 2])
    assert BillItem.objects.get(id=2).bill.payer.id == 1
    assert heads.read_head(current_store(), keys.part(None)).hold is None


def test_a_failed_block_leaves_no_gap(on_sqlite):
    payer, inner = Payer(), Payer()
    with suppress(KeyError), atomic():
        payer.save()
        raise KeyError
    assert payer.id == 0
    with atomic():
        with suppress(KeyError), atomic():
            inner.save()
            raise KeyError
        payer.save()
    assert (payer.id, inner.id, saved(inner).id) == (1, 0, 2)


def test_a_bulk_save_numbers_parents_before_their_children(on_sqlite):
    payers = [Payer() for _ in range(120)]
    bulk_save(each for payer in payers for each in (payer, Bill(payer=payer)))
    assert [bill.payer_id for bill in Bill.objects] == list(range(1, 121))


def test_concurrent_writers_get_gapless_numbers_and_no_conflict(routes):
    def in_block():
        with atomic():
            return saved(Payer())

    ways = [lambda: saved(Payer()), in_block, lambda: transact(None, lambda: saved(Payer()))]

    def write(at):
        with routes.request():
            return ways[at % 3]().id

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(write, range(18))) == list(range(1, 19))


def test_a_late_attempt_that_lands_decides_the_number(on_sqlite, monkeypatch):
    get, commit, delayed = SQLitePartition.get, SQLitePartition.commit, []

    def lose(self, writes):
        monkeypatch.setattr(SQLitePartition, "commit", commit)
        delayed.append(writes)
        raise ReplyLost("No reply.")

    def land_before_the_head_is_read(self, key):
        if delayed and key.startswith(HEADS):
            commit(self, delayed.pop())
        return get(self, key)

    monkeypatch.setattr(SQLitePartition, "commit", lose)
    monkeypatch.setattr(SQLitePartition, "get", land_before_the_head_is_read)
    assert (saved(Payer(email="a")).id, saved(Payer()).id) == (1, 2)


def test_a_duplicate_is_reported_as_one_whatever_replies_are_lost(on_sqlite, monkeypatch):
    saved(Payer(email="a"))
    commit = SQLitePartition.commit

    def unanswered(self, writes):
        with suppress(ConditionFailed):
            commit(self, writes)
        raise ReplyLost("No reply.")

    monkeypatch.setattr(SQLitePartition, "commit", unanswered)
    with pytest.raises(Duplicate):
        Payer(email="a").save()


def test_a_block_that_outlasts_its_hold_cannot_reuse_a_number(on_sqlite, monkeypatch):
    def rival():
        with on_sqlite.request():
            saved(Payer()).delete()

    @atomic()
    def slow():
        saved(Payer())
        monkeypatch.setattr(heads, "HOLD_SECONDS", 0)
        with ThreadPoolExecutor() as pool:
            pool.submit(rival).result()

    with pytest.raises(Conflict, match="took this block's numbers"):
        slow()
    assert saved(Payer()).id == 2


def test_a_unique_value_has_one_holder(on_each_engine):
    first = saved(Payer(email="a@example.com"))
    with pytest.raises(IntegrityError, match="Payer with this email") as caught:
        (second := Payer(email="a@example.com")).save()
    assert (caught.value.fields, second.id) == (("email",), 0)
    first.email = "b@example.com"
    first.save()
    assert saved(second).id == 2
    with atomic():
        first.email, second.email = second.email, first.email
        first.save()
        second.save()
    bulk_delete(Payer.objects)
    assert stored(heads.CLAIMS) == []


def test_one_commit_cannot_claim_a_value_twice_but_none_is_no_value(on_sqlite):
    bulk_save([Payer(), Payer()])
    with pytest.raises(Duplicate):
        bulk_save([Payer(email="a"), Payer(email="a")])


def test_a_reference_needs_its_parent(on_each_engine):
    with pytest.raises(MissingReference) as caught:
        Bill(payer_id=7).save()
    assert caught.value.fields == ("payer",)
    with pytest.raises(MissingReference):
        Bill(payer=Payer()).save()
    with pytest.raises(ValidationError, match="not a Till"):
        Bill(payer=Till(code="a"))


def test_a_listed_child_can_be_given_another_parent(on_sqlite):
    saved(Bill(payer=saved(Payer()), note="kept"))
    [bill] = Bill.objects
    bill.payer = saved(Payer(email="second"))
    bill.save()
    bill = Bill.objects.get(number=1)
    assert (bill.payer.email, bill.payer_id, bill.note) == ("second", 2, "kept")
    bill.payer_id = 1
    assert bill.payer.email is None


def test_protect_refuses_until_the_children_have_gone(on_each_engine):
    bill = saved(Bill(payer=(payer := saved(Payer()))))
    with pytest.raises(models.ProtectedError, match=r"Bill\.payer"):
        payer.delete()
    with atomic():
        payer.delete()
        bill.delete()
    assert not Payer.objects.exists()


def test_cascade_and_set_null_go_in_the_parents_commit(on_each_engine):
    payer, gone = saved(Payer()), saved(Payer())
    saved(Payer(introducer=gone))
    bill = saved(Bill(payer=payer, copied_to=[payer, gone]))
    saved(BillItem(bill=bill))
    gone.delete()
    assert Payer.objects.get(id=3).introducer is None
    bill = Bill.objects.get(number=1)
    assert (bill.copied_to_ids, bill.copied_to) == ([1], (payer,))
    bill.delete()
    assert not BillItem.objects.exists()


@pytest.mark.parametrize("items", [1, 100])
def test_protect_beneath_a_cascade_refuses_it_all(on_sqlite, items):
    bill = saved(Bill(payer=saved(Payer())))
    bulk_save(BillItem(bill=bill) for _ in range(items))
    saved(Dispute(item=items))
    with pytest.raises(ProtectedError):
        bill.delete()
    assert BillItem.objects.count() == items


def test_a_bulk_delete_cascades_at_once_where_each_parent_fits_a_commit(on_sqlite):
    payer = saved(Payer())
    bulk_save(bills := [Bill(payer=payer) for _ in range(20)])
    bulk_save(BillItem(bill=bill) for bill in bills * 5)
    bulk_delete(Bill.objects)
    assert not BillItem.objects.exists()


def test_a_bulk_delete_may_include_what_its_earlier_commits_cascade_to(on_sqlite):
    bulk_save(payers := [Payer() for _ in range(100)])
    later, bill = saved(Payer(introducer=payers[0])), saved(Bill(payer=saved(Payer())))
    item = saved(BillItem(bill=bill))
    bulk_delete([bill, *payers, later, item])
    assert Payer.objects.count() == 1


def test_a_large_cascade_is_refused_inside_a_block(on_sqlite):
    till = saved(Till(code="a"))
    bulk_save(Sale(till=till) for _ in range(100))
    with pytest.raises(TooLarge, match="outside atomic"), atomic():
        till.delete()


def test_a_reference_across_groups_reads_as_missing(on_sqlite):
    payer = saved(Payer())
    saved(Sale(till=saved(Till(code="a")), payer=payer))
    payer.delete()
    sale = Sale.objects.get(till="a", id=1)
    assert (sale.payer, sale.payer_id) == (None, 1)


def test_totals_follow_saves_and_deletes(on_each_engine):
    payer = saved(Payer())
    bills = [Bill(payer=payer, amount=each, tags=["x", "x"]) for each in ("0.1", "0.2", None)]
    bulk_save(bills)
    assert cells(Bill, 0) == {("draft",): (3, Decimal("0.3"))}
    bills[0].status = "void"
    bills[0].save()
    bills[1].delete()
    assert cells(Bill, 0) == {("draft",): (1, 0), ("void",): (1, Decimal("0.1"))}
    assert cells(Bill, 1) == {("x",): (1,)}


def test_totals_hold_any_number_of_values_in_a_small_head(on_sqlite, monkeypatch):
    monkeypatch.setattr(heads, "PAGE", 50)
    payer = saved(Payer())
    bulk_save(Bill(payer=payer, tags=[f"t{at}", f"t{at + 1}"]) for at in range(600))
    counts = cells(Bill, 1)
    assert (len(counts), counts["t0",], counts["t300",]) == (601, (1,), (2,))
    assert len(stored(HEADS)[0].detail) < 2000
    bulk_delete(Bill.objects)
    assert (cells(Bill, 1), stored(heads.LINKS)) == ({}, [])


def test_replacing_twenty_tags_fits_one_commit(on_each_engine):
    bill = saved(Bill(payer=saved(Payer()), tags=[f"old{at}" for at in range(20)]))
    for name in ("new", "newer"):
        bill.tags = [f"{name}{at}" for at in range(20)]
        bill.save()
    assert set(cells(Bill, 1)) == {(tag,) for tag in bill.tags}
    assert len(stored(heads.LINKS)) == 20 - entries.OWN_KEYS


def test_one_element_needs_no_link_and_none_moves_between_a_link_and_its_record(on_each_engine):
    payer = saved(Payer())
    # These four letters fall in one shard, in which a record has one key.
    order = Bill.__schema__.lists[0]
    assert len({order.shard(keys.part(tag)) for tag in "aipx"}) == 1
    bill = saved(Bill(payer=payer, tags=["i"]))
    for tags, linked in [("ai", "a"), ("a", "a"), ("ap", "a"), ("p", ""), ("", "")]:
        bill.tags = list(tags)
        bill.save()
        assert [link.key.split("!")[4] for link in stored(heads.LINKS)] == list(linked)
        found = [tag for tag in "aip" if list(Bill.objects.filter(tags__contains=tag))]
        assert found == list(tags)
    # Runs of links and of records' own keys, on pages that end inside each.
    ids = [saved(Bill(payer=payer, tags=["a", "x"] if n % 5 < 3 else ["x"])).pk for n in range(9)]
    query, found, cursor = Bill.objects.filter(tags__contains="x"), [], ""
    while cursor is not None:
        page = query.page(2, after=cursor or None)
        found, cursor = found + [each.pk for each in page.items], page.next
    assert (found, query.count()) == ([each.pk for each in query], 9)
    assert sorted(found) == ids


def test_a_few_elements_in_different_shards_need_no_links(on_each_engine):
    bill = saved(Bill(payer=saved(Payer()), tags=["a", "b", "c"]))
    assert stored(heads.LINKS) == []
    assert [list(Bill.objects.filter(tags__contains=tag)) for tag in "abcd"] == [[bill]] * 3 + [[]]


def test_an_edit_that_changes_no_total_leaves_the_head_alone(on_sqlite):
    bill = saved(Bill(payer=saved(Payer())))
    [before] = stored(HEADS)
    bill.note = "edited"
    bill.save()
    assert stored(HEADS)[0].version == before.version


def test_a_closed_group_takes_no_number_until_it_is_restarted(on_each_engine):
    till = saved(Till(code="A"))
    sale = saved(Sale(till=till))
    with atomic():
        sale.delete()
        close_numbers("A")
    for number in (0, 1, 7):
        with pytest.raises(DoesNotExist, match="closed"):
            Sale(till=till, id=number).save()
    with pytest.raises(InvalidCommit, match="after changing a document"), atomic():
        restart_numbers("A")
    with atomic():
        till.save()
        restart_numbers("A")
    assert saved(Sale(till=till)).id == 1


@pytest.mark.parametrize("built", [True, False])
def test_totals_answer_the_same_while_they_are_being_built(on_sqlite, monkeypatch, built):
    payer = saved(Payer())
    for status, tags in [("sent", ["b", "a", "b"]), ("draft", ["b"]), ("void", ["c"])]:
        saved(Bill(payer=payer, status=status, tags=tags, amount=2))
    monkeypatch.setattr(IndexStates, "is_complete", lambda self, mark: built)
    assert Bill.objects.filter(status="sent").count() == 1
    assert Bill.objects.aggregate(sum=models.Sum("amount")) == {"sum": 6}
    assert len(Bill.objects.values("status").annotate(models.Count("pk"))) == 3
    live = Bill.objects.filter(~models.Q(status="void"))
    assert list(live.count_elements("tags")) == [("a", 1), ("b", 2)]
    assert list(Bill.objects.scan().count_elements("tags")) == [("a", 1), ("b", 2), ("c", 1)]
    with pytest.raises(InvalidQuery, match="not a list"):
        live.count_elements("status")


def test_children_of_consecutive_parents_are_prefetched_in_one_range(on_sqlite):
    payer = saved(Payer())
    bulk_save(Bill(payer=payer) for _ in range(6))
    bulk_save(BillItem(bill=number) for number in (3, 1, 6, 4, 1, 5))
    bills = Bill.objects.filter(number__in=[1, 2, 3, 5, 6]).prefetch_related("billitem_set")
    with listen((calls := []).append):
        assert [[item.pk for item in bill.billitem_set] for bill in bills] == [
            [2, 5],
            [],
            [1],
            [6],
            [3],
        ]
    assert [call.entities for call in calls if call.operation == "range"] == [3, 2]
