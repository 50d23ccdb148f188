"""People at work: requests that read, list, insert, update, delete and upload."""

from typing import NamedTuple

from django.core.files.base import ContentFile

from storage_backends import (
    Conflict,
    Detail,
    Document,
    DoesNotExist,
    FileName,
    Index,
    OutcomeUnknown,
    Unavailable,
    atomic,
    open_file,
    require,
    save_file,
)
from storage_backends.store import Store, activate
from tests.storage_backends.simulation import history

# With two slots, A and B fall in different ones.
DECKS = "AAB"
NUMBERS = range(5)


class SimulatedNote(Document):
    deck: str
    number: int
    title: str = ""
    picture: FileName | None = None
    text: Detail[str] = ""

    class Meta:
        group = "deck"
        key = ["number"]
        indexes = [Index("title")]


class Content(NamedTuple):
    # New with every save, and repeated in the text.
    title: str
    picture: str | None


class Client:
    def __init__(self, world, process):
        self.world, self.process = world, process
        self.history, self.random = world.history, world.random

    def serve(self, work):
        """Run one request, on the route as it is when the request begins."""
        self.process.request = self.request = self.history.begin()
        catalog = self.world.catalog
        try:
            with activate(Store("tenant", catalog, catalog.read())):
                work()
        except Unavailable as error:
            history.require(self.request.excused, f"A request failed with the stores up: {error}")
        self.process.request = None

    def anything(self):
        deck = self.random.choice(DECKS)
        self.dawdle()
        self.random.choices([self.write, self.read, self.list], [6, 2, 1])[0](deck)

    def everything(self):
        for deck in sorted(set(DECKS)):
            self.list(deck)
            for number in NUMBERS:
                self.read(deck, number)

    def write(self, deck, *numbers):
        numbers = numbers or self.random.sample(NUMBERS, self.random.choice([1, 1, 2, 3]))
        if self.random.random() < 0.2:
            listed = {note.number: note for note in self.list(deck)}
            notes = [listed.get(number) for number in numbers]
        else:
            notes = [self.find(deck, number) for number in numbers]
        steps = [self.plan(deck, number, note) for number, note in zip(numbers, notes, strict=True)]
        self.dawdle()
        self.commit(steps)

    def plan(self, deck, number, note):
        """Decide what becomes of a note, and return the call that does it."""
        name, chance = (deck, number), self.random.random()
        self.request.saw[name] = self.request.wants[name] = _content(note)
        if note and chance < 0.1:
            return lambda: require(note)
        if note and chance < 0.45:
            self.request.wants[name] = None
            return note.delete
        note = note or SimulatedNote(deck=deck, number=number)
        note.title = note.text = self.world.scheduler.token_hex(4)
        if chance > 0.8:
            note.picture = save_file(ContentFile(note.title.encode()))
            self.world.uploads[note.picture] = note.title.encode()
        self.request.wants[name] = _content(note)
        return note.save

    def commit(self, steps):
        request = self.request
        try:
            with atomic():
                for step in steps:
                    step()
        except OutcomeUnknown:
            hard = request.excused or self.history.was_contended(request, request.saw)
            history.require(request.lost_a_reply and hard, "An outcome was left unknown.")
        except Conflict:
            self.history.check_failure(request)
            history.require(self.history.was_contended(request, request.saw), "A false conflict.")
        except Unavailable:
            self.history.check_failure(request)
            raise
        else:
            self.history.check_success(request)

    def read(self, deck, number=None):
        note = self.find(deck, self.random.choice(NUMBERS) if number is None else number)
        if note and note.picture:
            try:
                found = open_file(note.picture).read()
            except DoesNotExist:
                found = None
            name = (deck, note.number)
            dropped = getattr(self.history.latest.get(name), "picture", None) != note.picture
            history.require(found == self.world.uploads[note.picture] or dropped, "A file is lost.")

    def find(self, deck, number):
        note = SimulatedNote.objects.find(deck=deck, number=number)
        history.require(note is None or note.text == note.title, "A note's halves differ.")
        self.history.check_read(self.request, _content(note), lambda m: m.get((deck, number)))
        return note

    def list(self, deck):
        notes = SimulatedNote.objects.filter(deck=deck).order_by("title").page(20).items
        self.history.check_read(
            self.request,
            [_content(note) for note in notes],
            lambda model: sorted(content for name, content in model.items() if name[0] == deck),
        )
        return notes

    def dawdle(self):
        """Let the route grow old."""
        if self.random.random() < 0.15:
            self.world.network.await_movers(self.random.randint(1, 150), timeout=3)


def _content(note):
    return note and Content(note.title, note.picture)
