"""A world whose notes are cached, by processes that each serve several clients at once."""

from concurrent.futures import Future
from contextlib import nullcontext
from functools import partial
from zlib import crc32

from greenlet import getcurrent

from storage_backends import gather
from storage_backends.documents import cache, changelog
from tests.storage_backends.simulation.clients import DECKS, Client, SimulatedNote, _content
from tests.storage_backends.simulation.world import World


class Reader(Client):
    def anything(self):
        acts = [self.write, self.read, self.list, self.page, self.side_by_side]
        self.random.choices(acts, [4, 2, 2, 3, 2])[0](self.random.choice(DECKS))

    def page(self, deck):
        order = self.random.choice(["title", "number"])
        notes = list(SimulatedNote.objects.filter(deck=deck).order_by(order)[:2])

        def first_two(model):
            ours = [(number, each) for (its, number), each in model.items() if its == deck]
            ours.sort(key=lambda pair: pair[order == "title"])
            return [content for _, content in ours[:2]]

        self.history.check_read(self.request, list(map(_content, notes)), first_two)

    def side_by_side(self, deck):
        def late():
            self.world.sleep(self.random.random() / 10)
            self.list(deck)

        gather(partial(self.page, deck), partial(self.find, deck, 0), late)


class Caching(World):
    client = Reader

    def install(self, patch):
        super().install(patch)
        world, memories = self, [cache.Memory() for _ in range(self.random.randint(1, 3))]

        class OwnMemory:
            def __getattr__(self, name):
                process = crc32(getcurrent().process.name.encode())
                return getattr(memories[process % len(memories)], name)

        class Awaited(Future):
            def result(self):
                while not self.done():
                    world.scheduler.park() if getcurrent().process.dead else world.sleep(0.001)
                return super().result()

        def counted(*arguments, method=cache.GroupCache._brought_up_to_date):
            answer = method(*arguments)
            self.seen["answers from memory"] += bool(answer)
            self.seen["answers repaired"] += bool(answer and answer.rows != arguments[2].rows)
            return answer

        patch.setattr(SimulatedNote.__schema__, "cached", "simulated_note._cache.log@1")
        patch.setattr(cache, "memory", OwnMemory())
        patch.setattr(cache, "SPARE_ROWS", self.random.randint(0, 2))
        patch.setattr(cache.GroupCache, "_brought_up_to_date", counted)
        patch.setattr(changelog, "LONGEST_LOG", self.random.choice([40, 300]))
        patch.setattr("storage_backends.store.Future", Awaited)
        patch.setattr("storage_backends.documents.derived.fair_lock", lambda *_: nullcontext())

    def watch(self, partition, request, writes):
        # A commit that gives up rewrites the head alone, so that its lost attempt cannot land.
        is_applied = any(write.key.startswith(SimulatedNote.__schema__.prefix) for write in writes)
        super().watch(partition, request if is_applied else None, writes)

    def move(self, *, cancel):
        """Work in a storm first, since nothing is cached during a move."""

        def work():
            client = Reader(self, getcurrent().process)
            for _ in range(10):
                client.serve(client.anything)

        self.network.storm()
        for number in range(3):
            self.spawn(f"reader {number}", work)
        self.sleep(1)
        return super().move(cancel=cancel)


def head_confirms_each_answer(patch):
    """An answer is given from memory as long as this process knows of no later commit."""
    patch.setattr(
        cache.GroupCache, "_latest", lambda self: (cache.memory.get(self._name) or "", 1e9)
    )


def answer_is_dated_before_it_is_read(patch):
    """An answer counts as of the latest commit that is known once it has come."""
    keep = cache.GroupCache._keep

    def dated_late(self, wanted, answer):
        keep(self, wanted, answer._replace(as_of=cache.memory.get(self._name)))

    patch.setattr(cache.GroupCache, "_keep", dated_late)


def repair_uses_the_logged_revisions(patch):
    """A list is repaired with whatever the changed documents are by now."""

    def as_they_are(self, changed):
        return list(filter(None, map(self._to.partition.get, changed)))

    patch.setattr(cache.GroupCache, "_as_saved", as_they_are)


def gap_in_the_log_is_noticed(patch):
    """Commits that have left the head unseen are taken to have changed nothing."""
    changes = cache.GroupCache._changes
    patch.setattr(cache.GroupCache, "_changes", lambda *given: changes(*given) or {})


SAFEGUARDS = [
    head_confirms_each_answer,
    answer_is_dated_before_it_is_read,
    repair_uses_the_logged_revisions,
    gap_in_the_log_is_noticed,
]
