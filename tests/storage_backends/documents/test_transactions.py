from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from pydantic import BaseModel, ValidationError

from storage_backends import (
    AlreadyExists,
    Conflict,
    Detail,
    Document,
    FileName,
    Index,
    InvalidCommit,
    InvalidCursor,
    NoTenant,
    TooLarge,
    WrongTenant,
    atomic,
    bulk_delete,
    bulk_save,
    calls,
    require,
    save_file,
    transact,
)
from storage_backends.documents.records import origin_of
from tests.storage_backends.cards import Card, Remark, Tally
from tests.support.stores import MemoryRoutes


def saved(**fields):
    card = Card(**{"deck": "A", "number": 1, **fields})
    card.save()
    return card


def reloaded():
    return Card.objects.get(deck="A", number=1)


def test_a_stale_save_or_delete_is_a_conflict_and_changes_nothing(on_each_engine):
    stale = saved(title="first")
    fresh = reloaded()
    fresh.title = "second"
    fresh.save()
    for attempt in (stale.save, stale.delete, lambda: reloaded().expect(stale.revision)):
        with pytest.raises(Conflict):
            attempt()
    with pytest.raises(AlreadyExists):
        saved()
    assert reloaded() == fresh


def test_a_deleted_document_is_not_brought_back_by_a_late_save(on_each_engine):
    late = saved()
    reloaded().delete()
    with pytest.raises(Conflict):
        late.save()


def test_saving_a_listed_document_keeps_its_details(on_each_engine):
    saved(text="long")
    listed = Card.objects.filter(deck="A").first()
    listed.title = "renamed"
    listed.save()
    assert (reloaded().title, reloaded().text) == ("renamed", "long")


def test_an_atomic_block_is_one_commit_and_all_or_nothing(on_each_engine):
    saved()
    heard = []
    with calls.listen(heard.append), atomic():
        Tally(deck="A").save()
        Remark(deck="A", name="kept").save()
    assert [call.operation for call in heard] == ["commit"]
    with pytest.raises(AlreadyExists), atomic():  # noqa: PT012
        Remark(deck="A", name="lost").save()
        saved()
    assert [remark.name for remark in Remark.objects.filter(deck="A")] == ["kept"]


def test_require_guards_a_commit_without_disturbing_other_editors(on_each_engine):
    editor = saved()
    with atomic():
        require(reloaded())
        Remark(deck="A", name="in time").save()
    required = reloaded()
    editor.delete()
    with pytest.raises(Conflict), atomic():  # noqa: PT012
        require(required)
        Remark(deck="A", name="too late").save()
    assert Remark.objects.filter(deck="A").count() == 1


def test_sixteen_threads_counting_at_once_all_succeed(routes):
    def next_number():
        tally = Tally.objects.find(deck="A") or Tally(deck="A")
        tally.total += 1
        tally.save()
        return tally.total

    def client(_):
        with routes.request():
            return transact("A", next_number)

    with ThreadPoolExecutor(16) as pool:
        assert sorted(pool.map(client, range(32))) == list(range(1, 33))


def test_transact_retries_a_lost_race_but_not_its_works_own_errors(on_sqlite):
    saved()
    runs = []

    def work():
        card = reloaded()
        runs.append(card.title)
        if len(runs) == 1:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(interfere).result()
        card.title += "+mine"
        card.save()

    def interfere():
        with on_sqlite.request():
            card = reloaded()
            card.title = "theirs"
            card.save()

    transact("A", work)
    assert (runs, reloaded().title) == (["", "theirs"], "theirs+mine")
    with pytest.raises(Conflict):
        transact("A", lambda: reloaded().expect("stale"))
    with pytest.raises(AlreadyExists):
        transact("A", saved)


def test_a_nested_block_that_raises_takes_back_only_its_own_changes(on_sqlite):
    with atomic():
        saved(number=1)
        with pytest.raises(ZeroDivisionError), atomic():
            saved(number=2).number / 0
        with atomic():
            saved(number=3)
    assert [card.number for card in Card.objects.filter(deck="A")] == [1, 3]


def test_bulk_writes_span_groups_and_commits(on_each_engine):
    bulk_save(Card(deck=deck, number=n) for deck in "AB" for n in range(30))
    assert Card.objects.filter(deck__in=["A", "B"]).order_by("-seen").count() == 60
    bulk_delete(Card.objects.filter(deck="A"))
    assert {card.deck for card in Card.objects.filter(deck__in=["A", "B"])} == {"B"}


def test_changes_that_cannot_be_one_commit_are_refused(on_sqlite):
    card = saved()
    with pytest.raises(InvalidCommit, match="different groups"), atomic():  # noqa: PT012
        saved(number=2)
        saved(deck="B")
    with pytest.raises(InvalidCommit, match="Two copies"), atomic():  # noqa: PT012
        reloaded().save()
        reloaded().save()
    with pytest.raises(InvalidCommit, match="never saved"):
        Card(deck="A", number=1).delete()
    card.number = 2
    with pytest.raises(InvalidCommit, match="cannot change"):
        card.save()


def test_the_strictest_engines_limits_hold_on_sqlite_too(on_sqlite):
    for fields in ({"deck": "é" * 100}, {"tags": ["x" * 13_000]}, {"text": "x" * 430_000}):
        with pytest.raises(TooLarge):
            saved(**fields)
    with pytest.raises(TooLarge, match="bulk_save"), atomic():  # noqa: PT012
        for number in range(25):
            saved(number=number)
    assert not Card.objects.scan().exists()


def test_what_could_not_be_loaded_again_is_never_stored(on_sqlite):
    with pytest.raises(ValidationError):
        saved(title="\ud800")
    card = saved()
    card.tags.append(7)
    with pytest.raises(ValidationError):
        card.save()


def test_with_no_tenant_every_access_fails():
    for access in (lambda: Card.objects.scan().first(), saved, lambda: transact("A", saved)):
        with pytest.raises(NoTenant):
            access()


def test_queries_documents_and_cursors_stay_with_their_tenant(on_sqlite, place):
    card, _ = saved(), saved(number=2)
    query = Card.objects.filter(deck="A")
    cursor, begun = query.page(1).next, iter(query)
    next(begun)
    with MemoryRoutes(place("sqlite")).request():
        for use in (query.first, card.save, card.delete, lambda: next(begun)):
            with pytest.raises(WrongTenant):
                use()
        with pytest.raises(InvalidCursor):
            Card.objects.filter(deck="A").page(1, after=cursor)


def test_a_mistaken_declaration_is_explained():
    with pytest.raises(ImproperlyConfigured, match=r"'nope' is not a field.*'body' is a Detail"):

        class Broken(Document):
            body: Detail[str] = ""

            class Meta:
                key = ["nope"]
                indexes = [Index("body")]


def test_listed_documents_are_saved_in_bulk_in_few_commits(on_sqlite):
    bulk_save(Card(deck="A", number=n, text="long") for n in range(40))
    cards, heard = list(Card.objects.filter(deck="A")), []
    for card in cards:
        card.tags = ["seen"]
    with calls.listen(heard.append):
        bulk_save(cards)
    assert [call.operation for call in heard] == ["get", "commit", "commit"]
    assert (reloaded().tags, reloaded().text) == (["seen"], "long")
    stale = Card.objects.filter(deck="A").first()
    cards[0].save()
    with pytest.raises(Conflict):
        bulk_save([stale])


def test_a_file_is_tracked_however_deeply_it_is_named_and_has_one_owner(on_sqlite):
    class Scan(BaseModel):
        file: FileName

    class Album(Document):
        scans: Detail[dict[str, Scan]] = {}

        class Meta:
            pass

    name = save_file(ContentFile(b"scan"))
    album = Album(scans={"cover": Scan(file=name)})
    album.save()
    assert origin_of(album).record.files == (name,)
    with on_sqlite.request(), pytest.raises(InvalidCommit, match="not this document's"):
        saved(picture=name)
