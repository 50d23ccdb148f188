"""A day's mix of requests: four default lists, four details, one create and one close.

It is played on 400 open issues with up to two labels. Their bodies are under 2 KB, and mostly
short, except that three in a hundred are near 20 KB.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

from benchmarks import data
from storage_backends import calls
from storage_backends.documents import cache

WEIGHTS = {"list": 4, "detail": 4, "create": 1, "close": 1}
ISSUES, ROUNDS = 400, 48


def issues() -> Iterator[dict]:
    chance = random.Random(1)
    for number in count():
        size = 20_000 if number % 33 == 16 else int(2000 * chance.random() ** 2)
        yield {
            "title": " ".join(chance.choices(data.WORDS, k=chance.randint(4, 9))).capitalize(),
            "body": " ".join(chance.choices(data.WORDS, k=size // 6))[:size].strip(),
            "status": chance.choice(data.STATUSES[:3]),
            "priority": chance.choice(data.PRIORITIES),
            "labels": chance.sample(data.LABELS, number % 3),
        }


class Bill:
    """The request units and entities of each kind of work."""

    def __init__(self):
        self.calls, self.times = defaultdict(list), defaultdict(int)

    @contextmanager
    def under(self, name):
        self.times[name] += 1
        with calls.listen(self.calls[name].append):
            yield

    def averages(self, measure):
        """Return the mean of each action, of the mix, and of upkeep for each request of the mix."""
        total = {name: sum(getattr(c, measure) for c in made) for name, made in self.calls.items()}
        requests = sum(self.times[name] for name in WEIGHTS)
        return {
            **{name: total[name] / self.times[name] for name in WEIGHTS},
            "mix": sum(total[name] for name in WEIGHTS) / requests,
            "upkeep": total["upkeep"] / requests,
        }


def play(client, upkeep=lambda: None, size=ISSUES, rounds=ROUNDS, processes=2):
    """Fill a client, which has a method for each action, and return the mix's Bill.

    `upkeep()` does all the background work that the requests so far have left. The requests come
    in random order, each to one of `processes` that have just started and so have cached nothing.
    """
    bill, chance, new = Bill(), random.Random(2), issues()
    for _ in range(size):
        client.create(next(new))
    upkeep()
    closing = iter(chance.sample(range(1, size + 1), rounds))
    actions = {
        "list": client.list,
        "detail": lambda: client.detail(chance.randint(1, size)),
        "create": lambda: client.create(next(new)),
        "close": lambda: client.close(next(closing)),
    }
    requests = list(Counter(WEIGHTS).elements()) * rounds
    chance.shuffle(requests)
    memories, balancer = [cache.Memory() for _ in range(processes)], random.Random(3)
    for name in requests:
        with patch.object(cache, "memory", balancer.choice(memories)), bill.under(name):
            actions[name]()
    with bill.under("upkeep"):
        upkeep()
    return bill


class Api:
    def __init__(self, client, root):
        self.client, self.root = client, root

    def send(self, method, path, body=None):
        options = {} if body is None else {"data": body, "content_type": "application/json"}
        response = getattr(self.client, method)(self.root + path, **options)
        assert response.status_code in (200, 201), response.content


class Tracker(Api):
    def __init__(self, workspace):
        super().__init__(workspace.api(), workspace.url("api/v1/projects"))
        self.send("post", "", {"key": "WEB", "name": "Website"})

    def list(self):
        self.send("get", "/WEB/issues")

    def detail(self, number):
        self.send("get", f"/WEB/issues/{number}")

    def create(self, fields):
        self.send("post", "/WEB/issues", fields)

    def close(self, number):
        self.send("patch", f"/WEB/issues/{number}", {"status": "done"})


class Invoicing(Api):
    """The same mix in examples/invoicing. An invoice has one to three lines, and is paid."""

    def __init__(self, workspace):
        super().__init__(workspace.api(), workspace.url("api/"))
        self.send("post", "customers/", {"name": "Example Bakery", "email": "bakery@example.com"})

    def list(self):
        self.send("get", "invoices/")

    def detail(self, number):
        self.send("get", f"invoices/{number}/")

    def create(self, fields):
        line = {"description": fields["title"], "quantity": "2", "price": "19.50"}
        lines = [line] * (1 + len(fields["labels"]))
        self.send("post", "invoices/", {"customer": 1, "lines": lines})

    def close(self, number):
        self.send("post", f"invoices/{number}/pay/")
