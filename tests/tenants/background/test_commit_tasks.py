"""A task that is sent with a commit runs if the commit lands, and otherwise never."""

import asyncio
from contextlib import contextmanager, suppress
from contextvars import Context
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
from celery import Task
from django.db import OperationalError, connection, transaction
from django.db.models import F
from shelf.documents import Book

from storage_backends import (
    Conflict,
    TooLarge,
    Unavailable,
    atomic,
    commits,
    markers,
    retry,
    transact,
)
from storage_backends.errors import OutcomeUnknown, ReplyLost
from tenants import enter, tenant_task
from tenants.background.tasks import resend_lost_jobs
from tenants.models import Job
from tenants.moves.actions import start_move
from tenants.moves.cleanup import collect_garbage

pytestmark = pytest.mark.django_db(transaction=True)

ran = []


class Killed(BaseException):
    pass


@tenant_task
def announce(*args, **kwargs):
    ran.append((*args, kwargs) if kwargs else args)


@pytest.fixture(autouse=True)
def _fresh():
    ran.clear()


@pytest.fixture
def later(worker):
    """Let half a minute pass, and workers do all that has come due."""

    def later():
        by = timedelta(seconds=30)
        Job.objects.update(created=F("created") - by, due=F("due") - by, overdue=F("overdue") - by)
        resend_lost_jobs()
        worker.run()
        assert not Job.objects.exists()
        return ran

    return later


@pytest.fixture
def next_write(monkeypatch):
    """Hand the next write to the store to a function, which may make it or not."""

    def intercept(fault):
        write = commits.write_fenced

        def once(to, writes):
            monkeypatch.setattr(commits, "write_fenced", write)
            return fault(lambda: write(to, writes))

        monkeypatch.setattr(commits, "write_fenced", once)

    return intercept


def new_book(title="Emma"):
    return Book(id=uuid4(), title=title, added=datetime.now(UTC))


def add_book():
    commit(new_book(), "added")


def commit(book, *announcements):
    with atomic():
        book.save()
        for each in announcements:
            announce.delay(each)


def titles(workspace):
    with workspace.enter():
        return [book.title for book in Book.objects.order_by("-added")]


def land_and(error):
    def fault(write):
        write()
        raise error

    return fault


@contextmanager
def catalog_refuses(after=0):
    """Fail the statements on jobs, but for the first few."""
    seen = []

    def refuse(execute, sql, *rest):
        if "tenants_job" in sql:
            seen.append(sql)
            if len(seen) > after:
                raise OperationalError("down")
        return execute(sql, *rest)

    with connection.execute_wrapper(refuse):
        yield


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def test_task_is_sent_only_when_its_block_has_committed(profile, acme, worker):
    with acme.enter(), atomic():
        new_book().save()
        announce.delay("added")
        worker.run()
        assert not ran
    worker.run()
    assert (ran, Job.objects.count()) == ([("added",)], 0)


def test_failed_blocks_take_their_tasks_back(profile, acme, later):
    with acme.enter():
        with suppress(KeyError), atomic():
            add_book()
            raise KeyError
        with atomic():
            announce.delay("outer")
            with suppress(KeyError), atomic():
                add_book()
                raise KeyError
            with atomic():
                announce.delay("inner")
    assert (later(), titles(acme)) == ([("outer",), ("inner",)], [])


def test_only_the_attempt_that_lands_sends_its_task(profile, acme, later):
    def retitle(title):
        with enter(acme.tenant):
            book = Book.objects.order_by("-added").first()
            book.title = title
            book.save()

    def work():
        book = Book.objects.order_by("-added").first()
        announce.delay(book.title)
        if book.title == "Emma":
            Context().run(retitle, "Persuasion")
        book.save()

    with acme.enter():
        (stale := new_book()).save()
        transact(None, work)
        with pytest.raises(Conflict):
            commit(stale, "stale")
    assert later() == [("Persuasion",)]


@pytest.mark.parametrize("updating", [False, True])
def test_task_outlives_a_crash_after_its_commit_and_a_move(
    profile, acme, later, next_write, updating
):
    with acme.enter():
        book = new_book()
        if updating:
            book.save()
        next_write(land_and(Killed))
        with suppress(Killed):
            commit(book, "saved")
    acme.move("gold")
    assert (later(), titles(acme)) == ([("saved",)], ["Emma"])


def test_lost_reply_sends_the_task_once(profile, acme, later, next_write):
    next_write(land_and(ReplyLost("No reply.")))
    with acme.enter():
        add_book()
    assert (later(), titles(acme)) == ([("added",)], ["Emma"])


@pytest.mark.parametrize("lands_in_time", [True, False])
def test_delayed_commit_lands_with_its_task_or_not_at_all(
    profile, acme, later, next_write, monkeypatch, lands_in_time
):
    delayed = []

    def delay(write):
        delayed.append(write)
        raise ReplyLost("No reply.")

    next_write(delay)
    with monkeypatch.context() as patch, acme.enter():
        patch.setattr(retry, "TIMEOUT", -1)
        with pytest.raises(OutcomeUnknown):
            add_book()
    if lands_in_time:
        delayed[0]()
        assert (later(), titles(acme)) == ([("added",)], ["Emma"])
    else:
        later()
        with pytest.raises(commits.ConditionFailed):
            delayed[0]()
        assert (later(), titles(acme)) == ([], [])


@pytest.mark.parametrize("moving", [False, True])
def test_slow_writer_is_told_that_it_was_fenced(profile, acme, worker, later, next_write, moving):
    def stall(write):
        if moving:
            start_move(acme.tenant, "gold")
            worker.run_one()
        Context().run(later)
        return write()

    next_write(stall)
    with acme.enter(), pytest.raises(Unavailable, match="given up") as raised:
        add_book()
    assert (raised.type, later(), titles(acme)) == (Unavailable, [], [])


def test_marker_is_kept_while_a_task_waits_on_it(profile, acme, later, next_write, monkeypatch):
    next_write(land_and(Killed))
    with acme.enter():
        with suppress(Killed):
            add_book()
        monkeypatch.setattr(markers, "KEPT_FOR", -5)
        Job.objects.update(created=F("created") - timedelta(days=2))
        collect_garbage()
    assert later() == [("added",)]


def test_broker_that_is_down_fails_no_write(profile, acme, later, monkeypatch):
    def refuse(*args, **options):
        raise PermissionError

    with monkeypatch.context() as patch, acme.enter():
        patch.setattr(Task, "apply_async", refuse)
        add_book()
        announce.delay("alone")
    assert sorted(later()) == [("added",), ("alone",)]


def test_catalog_that_fails_before_the_commit_refuses_it(profile, acme, later):
    with acme.enter(), catalog_refuses(), pytest.raises(Unavailable, match="nothing was written"):
        add_book()
    assert (later(), titles(acme)) == ([], [])


def test_catalog_that_fails_after_the_commit_fails_no_write(profile, acme, later):
    with acme.enter(), catalog_refuses(after=1):
        add_book()
        new_book().save()
        announce.delay("alone")
    assert (sorted(later()), titles(acme)) == ([("added",), ("alone",)], ["Emma", "Emma"])


@pytest.mark.parametrize("django_block", [transaction.atomic, rolled_back])
def test_task_follows_its_documents_whatever_django_does(profile, acme, later, django_block):
    with django_block(), acme.enter():
        add_book()
    assert (later(), titles(acme)) == ([("added",)], ["Emma"])


def test_task_outlives_a_rollback_with_the_broker_flushed(
    profile, acme, worker, later, monkeypatch
):
    with acme.enter(), rolled_back():
        add_book()
    worker.queue.clear()
    acme.move("gold")
    monkeypatch.setattr(markers, "KEPT_FOR", -5)
    with acme.enter():
        collect_garbage()
    assert later() == [("added",)]


def test_conflict_inside_a_django_transaction_sends_nothing(profile, acme, later):
    with acme.enter(), transaction.atomic():
        (book := new_book()).save()
        Book.objects.get(id=book.id).save()
        with pytest.raises(Conflict):
            commit(book, "stale")
    assert later() == []


def test_more_tasks_than_a_marker_holds_are_refused_whole(acme, later):
    with acme.enter(), transaction.atomic(), pytest.raises(TooLarge, match="one task"):
        commit(new_book(), *range(200))
    assert (later(), titles(acme)) == ([], [])


@pytest.mark.django_db
@pytest.mark.parametrize("django_block", [suppress, transaction.atomic])
def test_tasks_run_inside_a_test_cases_transaction(acme, worker, django_block):
    with acme.enter(), django_block():
        add_book()
    worker.run()
    assert ran == [("added",)]


def test_fullest_commit_has_room_for_its_task(profile, acme, later):
    with acme.enter(), atomic():
        for _ in range(48):
            new_book().save()
        announce.delay("many")
    assert (later(), len(titles(acme))) == ([("many",)], 48)


def test_async_code_sends_tasks(acme, later):
    async def view():
        add_book()
        announce.delay("alone")

    with acme.enter():
        asyncio.run(view())
    assert later() == [("added",), ("alone",)]


@pytest.mark.parametrize("crash", [False, True])
def test_arguments_arrive_as_they_were_sent(acme, later, next_write, crash):
    values = (uuid4(), Decimal("1.10"), date(2027, 2, 1), datetime.now(UTC), "2027-02-01", None)
    nested = {"$": ["UUID", "text"], "by": {uuid4(): [1.5, True], 7: {}}}
    if crash:
        next_write(land_and(Killed))
    with acme.enter(), suppress(Killed), atomic():
        new_book().save()
        announce.delay(*values, nested=nested)
    assert repr(later()) == repr([(*values, {"nested": nested})])


@pytest.mark.parametrize("value", [object(), {1}, float("nan"), b"bytes", [new_book()]])
def test_argument_that_cannot_be_sent_is_refused_before_the_commit(acme, later, value):
    with acme.enter(), pytest.raises(TypeError, match="Pass ids"):
        commit(new_book(), value)
    assert (later(), titles(acme)) == ([], [])


def test_task_queued_in_the_first_format_runs(acme, later):
    arguments = {"version": 1, "args": [{"$": ["UUID", "text"]}], "kwargs": {"n": 1}}
    Job.objects.create(
        tenant=acme.tenant, task=announce.name, arguments=arguments, overdue=datetime.now(UTC)
    )
    assert later() == [({"$": ["UUID", "text"]}, {"n": 1})]
