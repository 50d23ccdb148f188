"""Random operations give the same results on every engine as on a plain dict."""

import random
from datetime import timedelta
from operator import attrgetter

import pytest

from storage_backends import Conflict, atomic
from tests.storage_backends.cards import NOON, Card, Colour
from tests.storage_backends.documents.test_queries import every_page

DECKS = ["A", "A ", "é"]
TITLES = ["", "a", "a!", "A", "ab", "'", "~", "é", "𝄞", "\0", "10", "9"]


class Run:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.model = {}
        # Every copy ever loaded or saved, stale ones too.
        self.copies = []

    def write(self):
        deck = self.random.choice(DECKS)
        cards = {}
        for _ in range(self.random.randint(1, 3)):
            number = self.random.randint(-2, 11)
            copies = [c for c in self.copies if (c.deck, c.number) == (deck, number)]
            cards[number] = self.random.choice([*copies[-2:], Card(deck=deck, number=number)])
        cards = [card.model_copy() for card in cards.values()]
        doomed = [bool(card.revision) and self.random.random() < 0.3 for card in cards]
        stored = [self.model.get((deck, card.number)) for card in cards]
        expected = all(
            c.revision == (s.revision if s else "") for c, s in zip(cards, stored, strict=True)
        )
        try:
            with atomic():
                for card, delete in zip(cards, doomed, strict=True):
                    self.shuffle(card)
                    card.delete() if delete else card.save()
        except Conflict:
            assert not expected
            return
        assert expected
        for card, delete in zip(cards, doomed, strict=True):
            self.copies.append(card)
            self.model[deck, card.number] = None if delete else card

    def shuffle(self, card):
        card.title = card.text = self.random.choice(TITLES)
        card.colour = self.random.choice(list(Colour))
        card.seen = NOON + timedelta(microseconds=self.random.randint(0, 4))

    def get(self):
        deck, number = self.random.choice(DECKS), self.random.randint(-2, 11)
        assert Card.objects.find(deck=deck, number=number) == self.model.get((deck, number))

    def query(self):
        decks = self.random.sample(DECKS, self.random.randint(1, 3))
        colours = self.random.sample(list(Colour), self.random.randint(1, 3))
        title = self.random.choice(TITLES)
        ordering = self.random.choice(["number", "title", "-seen"])
        query = Card.objects.filter(deck__in=decks, colour__in=colours, title__gte=title)
        query = query.order_by(ordering)
        found = every_page(query, self.random.randint(2, 9))
        expected = [
            card
            for card in self.model.values()
            if card and card.deck in decks and card.colour in colours and card.title >= title
        ]
        expected.sort(key=attrgetter("number", "deck"))
        expected.sort(key=attrgetter(ordering.lstrip("-")), reverse=ordering.startswith("-"))
        summary = attrgetter("deck", "number", "title", "revision")
        assert list(map(summary, found)) == list(map(summary, expected))
        assert list(query.with_details()) == expected


@pytest.mark.parametrize("seed", range(3))
def test_random_operations_match_the_model(on_each_engine, seed):
    run = Run(seed)
    for _ in range(100):
        run.random.choice([run.write] * 6 + [run.get, run.query])()
    assert any(run.model.values())
