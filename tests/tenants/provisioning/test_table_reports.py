"""Faults that others have met on Table Storage, and that Freehold is built not to have."""

import pytest
import requests

from tests.storage_backends.cards import Card, Tally


@pytest.fixture
def on_tables(configure, storage_accounts, make_workspace):
    configure(PROFILE="tables", STORAGE_ACCOUNTS=storage_accounts)
    return make_workspace("acme")


def test_an_insert_whose_reply_was_lost_is_not_reported_as_a_conflict(on_tables, monkeypatch):
    """https://github.com/DataBiosphere/toil/issues/579"""
    send, lost = requests.Session.send, []

    def lose_one_reply(session, request, **options):
        reply = send(session, request, **options)
        if request.method == "POST" and not lost:
            lost.append(reply.content)
            reply.status_code = 500
        return reply

    monkeypatch.setattr(requests.Session, "send", lose_one_reply)
    with on_tables.enter():
        Card(deck="A", number=1).save()
        assert [card.number for card in Card.objects.filter(deck="A")] == [1]
    assert b"HTTP/1.1 204" in lost[0] or b"HTTP/1.1 201" in lost[0]


def test_integers_beyond_32_bits_are_stored_and_found(on_tables):
    """https://github.com/Azure/azure-sdk-for-python/issues/35554"""
    numbers = [2**31 - 1, 2**31, 2**32 - 1, 2**53 + 1]
    with on_tables.enter():
        for number in numbers:
            Card(deck="A", number=number).save()
        Tally(deck="A", total=2**63 - 1).save()
        assert [Card.objects.get(deck="A", number=each).number for each in numbers] == numbers
        assert Tally.objects.get(deck="A").total == 2**63 - 1


def test_a_move_finds_its_place_by_key_and_never_by_timestamp(on_tables, monkeypatch):
    """https://github.com/Azure/azure-sdk-for-python/issues/45046"""
    with on_tables.enter():
        Card(deck="A", number=1).save()
    send, urls = requests.Session.send, []

    def note(session, request, **options):
        urls.append(request.url)
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", note)
    on_tables.move("bronze")
    filters = [url for url in urls if "filter=" in url]
    assert filters
    assert all("RowKey" in url and "Timestamp" not in url for url in filters)
    with on_tables.enter():
        assert Card.objects.filter(deck="A").count() == 1
