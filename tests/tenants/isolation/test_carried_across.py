"""Whatever one tenant was given is useless in another."""

import pytest
from django.core.files.base import ContentFile

from storage_backends import (
    DoesNotExist,
    InvalidCommit,
    InvalidCursor,
    NoTenant,
    WrongTenant,
    open_file,
    save_file,
)
from storage_backends.store import current_store
from tests.storage_backends.cards import Card, Remark

AWKWARD = [
    *("a", "ab", "a/", "a|b", "a\0", "a\0b", "A", "", " ", "\n", "\x7f", "\\", "%", "#?", "~"),
    *("'", "''", '"', "' or PartitionKey ne '", '" OR 1=1 --', "@p0"),
    *("é", "e\u0301", "名前", "\u202e", "\uffff", "😀", "\U0010ffff"),
]


def test_queries_documents_and_cursors_stay_with_their_tenant(pair):
    acme, neighbour = pair
    with acme.enter():
        Card(deck="d", number=2).save()
        query = Card.objects.filter(deck="d")
        card, cursor = Card.objects.get(deck="d", number=1), query.page(1).next
    with neighbour.enter():
        for use in (lambda: list(query), lambda: query.page(5), card.save, card.delete):
            with pytest.raises(WrongTenant):
                use()
        with pytest.raises(InvalidCursor):
            Card.objects.filter(deck="d").page(1, after=cursor)
        assert [each.title for each in Card.objects.filter(deck="d")] == ["acme-two"]
    with pytest.raises(NoTenant):
        list(query)


def test_a_file_can_be_neither_opened_named_nor_listed_by_another_tenant(pair):
    acme, neighbour = pair
    with acme.enter():
        name = save_file(ContentFile(b"acme's"))
        Card(deck="d", number=2, picture=name).save()
        placement = current_store().route.source.id
    with neighbour.enter():
        own = save_file(ContentFile(b"the neighbour's"))
        for guess in (name, f"../{placement}/{name}"):
            with pytest.raises(DoesNotExist):
                open_file(guess)
        with pytest.raises(InvalidCommit):
            Card(deck="d", number=2, picture=name).save()
        assert current_store().route.source.files.listdir("") == ([], [own])


def test_any_text_in_a_key_or_filter_matches_only_itself(pair):
    acme, neighbour = pair
    with neighbour.enter():
        for text in AWKWARD[:4]:
            Remark(deck=text, name="the neighbour's").save()
    with acme.enter():
        for number, text in enumerate(AWKWARD):
            Remark(deck=text, name=text).save()
            Card(deck="titles", number=number, title=text).save()
        for number, text in enumerate(AWKWARD):
            assert [each.name for each in Remark.objects.filter(deck=text)] == [text]
            titled = Card.objects.filter(deck="titles", title=text)
            assert [each.number for each in titled] == [number]
    with neighbour.enter():
        for text in AWKWARD[4:]:
            assert list(Remark.objects.filter(deck=text)) == []
