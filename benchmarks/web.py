"""Requests over HTTP to two web processes, beside the same tracker on django-tenants."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

from benchmarks.report import compare, per_second, table, timed
from benchmarks.rig import Caller

TENANTS, CLIENTS = 8, 16
NEW = {"title": "The export button does nothing on a phone", "body": "Steps to reproduce. " * 12}
_chance, _forms = random.Random(2), count()

WORK = {
    "API list of 50": lambda caller: caller.get("api/v1/projects/WEB/issues?limit=50"),
    "API detail": lambda caller: caller.get(f"api/v1/projects/WEB/issues/{_number()}"),
    "Page list of 50": lambda caller: caller.get("projects/WEB/"),
    "Page detail": lambda caller: caller.get(f"projects/WEB/issues/{_number()}/"),
    "API create": lambda caller: caller.post("api/v1/projects/WEB/issues", **NEW),
    "Page create": lambda caller: caller.post("projects/WEB/new/", **_unique(NEW)),
}


def run(rig):
    issues = rig.size(500)
    ours = _callers(rig.freehold, "inside.catalog.add_filled_tenant", issues)
    theirs = _callers(rig.peer, "peer.jobs.add_tenant", issues)
    print(f"\n{TENANTS} tenants of {issues:,} issues each.")
    for clients, each, rounds in ((1, 40, 5), (CLIENTS, 8, 3)):
        each = max(2, int(each * rig.scale))
        table(
            f"Requests a second, {clients} at once", "Freehold", "django-tenants", "Ratio", "Target"
        )
        for name, work in WORK.items():
            sides = [partial(_load, work, callers[:clients]) for callers in (ours, theirs)]
            for side in sides:
                side(each // 2)
            target = "≥ 2" if name.startswith("API") else "≥ 1.5"
            measures = (partial(side, each) for side in sides)
            compare(name, *measures, target, rounds=rounds, show=per_second)


def _callers(server, job, issues):
    tenants = [server.call(job, f"t{number}", issues) for number in range(TENANTS)]
    return [Caller(server.port, **tenants[number % TENANTS]) for number in range(CLIENTS)]


def _load(work, callers, each):
    """Return the seconds for each request, while every caller sends one after another."""
    with ThreadPoolExecutor(len(callers)) as clients:
        sent = partial(clients.map, lambda caller: timed(partial(work, caller), each), callers)
        return timed(lambda: list(sent())) / (each * len(callers))


def _unique(form):
    """Freehold answers a repeated form with the first one's response, and creates nothing."""
    return form | {"title": f"{form['title']} {next(_forms)}"}


def _number():
    return _chance.randint(1, 200)
