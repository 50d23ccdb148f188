import time
from functools import cache, partial
from itertools import count
from unittest.mock import patch

from benchmarks import data
from benchmarks.inside.engines import Cosmos, Tables
from benchmarks.inside.moves import PERSON, fill, pauses_under_writers
from benchmarks.report import duration, timed
from benchmarks.web import NEW
from saas.tracker.actions.issues import create_issue, edit_issue
from saas.tracker.documents import Issue, Project
from saas.tracker.inputs import NewIssue, PropertyChanges
from saas.tracker.listing import IssueFilter
from saas.tracker.reading import get_issue
from storage_backends import calls
from storage_backends.slots import SLOTS, Mode, Slot, State
from tenants import Member, Quota, Role
from tenants.moves.tasks import REPORT_EVERY
from tests.support.stores import MemoryRoutes, new_id

PROJECTS = ["WEB", "OPS", "APP", "DOC", "BILL", "SEC", "DATA", "UX"]
MEMBER = Member(PERSON.email, PERSON.name, Role.OWNER, PERSON.email)

_source = None


@cache
def reach(engine, port):
    return {"tables": Tables, "cosmos": Cosmos}[engine](port)


def pauses(engine, port):
    store = reach(engine, port)
    routes = MemoryRoutes(store.placement(store.create(new_id())))
    fill(routes, 40, PROJECTS[:4])
    return pauses_under_writers(routes, store.placement(store.create(new_id())), PROJECTS[:4])


def prepare_copies(engine, port, issues, projects):
    global _source
    store = reach(engine, port)
    _source = store.create(new_id())
    fill(MemoryRoutes(store.placement(_source)), issues, PROJECTS[:projects])


def time_move(engine, port):
    store = reach(engine, port)
    source, target = store.placement(_source), store.create(new_id())
    seconds = timed(partial(MemoryRoutes(source).move, store.placement(target), REPORT_EVERY))
    # Only a benchmark may reopen a placement that was left.
    for slot in SLOTS:
        Slot(source, slot).change(lambda state: State(mode=Mode.OPEN, term=1))
    store.drop(target)
    return seconds


def time_copy(engine, port):
    store = reach(engine, port)
    target = store.create(new_id())
    seconds = timed(partial(store.copy, _source, target))
    store.drop(target)
    return seconds


def time_page(engine, port, plainly):
    routes, plain = _both(engine, port)
    with routes.request():
        page = plain.page if plainly else Issue.objects.filter(project="WEB").page
        return timed(partial(page, 100), 20, time.process_time)


def costs(engine, port):
    routes, plain = _both(engine, port)
    numbers = count(1000), count(1), count(1)
    done = PropertyChanges(status="done", priority="low")
    actions = {
        "list of 50": (
            lambda: IssueFilter(status="all").of_project("WEB", 50, None),
            lambda: plain.page(50),
        ),
        "list of 50 open": (
            lambda: IssueFilter(sort="newest").of_project("WEB", 50, None),
            lambda: plain.page(50),
        ),
        "detail": (lambda: get_issue("WEB", 7), lambda: plain.get(7)),
        "create": (
            lambda: create_issue("WEB", NewIssue(**NEW), MEMBER),
            lambda: plain.add(next(numbers[0]), _flat(Issue(project="WEB", **NEW))),
        ),
        "change status": (
            lambda: edit_issue("WEB", next(numbers[1]), done, MEMBER),
            lambda: plain.close(next(numbers[2])),
        ),
    }
    # These routes have no catalog, and so no tier to set a quota.
    with routes.request(), patch.object(Quota, "limit", return_value=None):
        return {
            name: (_cost(ours), _cost(theirs, True)) for name, (ours, theirs) in actions.items()
        }


@cache
def _both(engine, port):
    store = reach(engine, port)
    routes, plain = MemoryRoutes(store.placement(store.create(new_id()))), store.plain(new_id())
    fill(routes, 120)
    with routes.request():
        Project(key="WEB", name="Website").save()
    for number, fields in enumerate(data.issues(120), 1):
        fields |= {"assignee": fields["assignee"] and PERSON, "reporter": PERSON}
        plain.add(number, _flat(Issue(project="WEB", number=number, **fields)))
    return routes, plain


def _flat(issue):
    fields = issue.model_dump(mode="json", exclude={"revision", "project"})
    return {name: value if isinstance(value, int) else str(value) for name, value in fields.items()}


def _cost(action, sequential=False, times=10):
    action()
    heard = []
    with calls.listen(lambda call: heard.append((time.monotonic(), call))):
        cpu = timed(action, times, time.process_time)
    # The longest run of calls in which each starts after the one before has ended.
    chain, reached = 0, 0.0
    for ended, call in sorted(heard, key=lambda each: each[0]):
        if sequential or ended - call.seconds >= reached:
            chain, reached = chain + 1, ended
    totals = [
        chain,
        len(heard),
        *(sum(getattr(c, name) for _, c in heard) for name in ("entities", "request_units")),
    ]
    return [*(f"{total / times:.3g}" for total in totals), duration(cpu)]
