"""New indexes: built without being asked for, and never trusted before they are whole."""

from contextlib import nullcontext

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from storage_backends import Unavailable, backfill, bulk_save, calls, retry
from storage_backends.documents import merge
from tenants import Tenant, enter
from tenants.indexes import CatalogIndexes
from tenants.lifecycle import backfills
from tenants.lifecycle.exports import request_export
from tenants.lifecycle.tasks import start_due_work
from tenants.models import Operation, Route
from tenants.moves.actions import start_move
from tenants.testing.workspace import Workspace
from tests.support.commands import tenant_command
from tests.tenants.lifecycle.helpers import pass_time, sweep
from tests.tenants.lifecycle.releases import Cached, First, Second, Wider, release

pytestmark = pytest.mark.django_db(transaction=True)

BY_RANK = [7, 6, 5, 4, 3, 2, 1, 0]


@pytest.fixture
def tiny_steps(monkeypatch):
    monkeypatch.setattr(backfills, "STEP", 0)
    monkeypatch.setattr(backfill, "PAGE", 2)


def cook(workspace, cls=First):
    with workspace.enter():
        bulk_save(cls(book="AB"[n % 2], number=n, rank=n) for n in range(8))


def by_rank(cls=Wider):
    return cls.objects.filter(book__in=["A", "B"]).order_by("-rank")


def ranking(workspace, cls=Wider):
    with enter(workspace.tenant):
        return [recipe.number for recipe in by_rank(cls)]


def is_built(workspace, cls=Wider):
    [mark] = cls.__schema__.marks
    route = Route.objects.get(pk=workspace.tenant)
    return CatalogIndexes(route.pk, route.indexes).is_complete(mark)


def test_every_tenant_gets_a_new_index_and_keeps_its_revisions(profile, acme, neighbour, worker):
    cook(acme)
    cook(neighbour)
    with acme.enter():
        opened_before = Wider.objects.get(book="A", number=0)
        first_page = by_rank().page(3)
    with release(Wider):
        sweep(worker)
    assert (is_built(acme), is_built(neighbour), Operation.objects.count()) == (True, True, 0)
    assert ranking(neighbour) == BY_RANK
    with acme.enter():
        opened_before.save()
        rest = by_rank().page(9, after=first_page.next)
    assert [recipe.number for recipe in first_page.items + rest.items] == BY_RANK


def test_queries_are_whole_after_every_step_and_then_cost_nothing_extra(acme, worker, tiny_steps):
    cook(acme)
    steps = 0
    with release(Wider):
        start_due_work()
        while worker.queue:
            assert ranking(acme) == BY_RANK
            worker.run_one()
            steps += 1
    assert steps > 16
    heard = []
    with acme.enter(), calls.listen(heard.append), CaptureQueriesContext(connection) as statements:
        page = Wider.objects.filter(book="A").order_by("-rank").page(1)
        assert [(call.operation, call.entities) for call in heard] == [("range", 2)]
        Wider(number=9).save()
    assert (page.items[0].number, len(heard), len(statements)) == (6, 2, 0)


@pytest.mark.parametrize("steps_before", [0, 12, 1000])
def test_older_code_may_write_at_any_time(acme, worker, tiny_steps, steps_before):
    cook(acme)
    # Its route is from before the index was announced.
    with release(Wider), acme.enter():
        start_due_work()
        for _ in range(steps_before):
            if worker.queue:
                worker.run_one()
        for book, number in (("A", 8), ("B", 9)):
            First(book=book, number=number, rank=number).save()
        First.objects.get(book="A", number=0).save()
    assert ranking(acme) == [9, 8, *BY_RANK]
    with release(Wider):
        sweep(worker)
    assert (is_built(acme), ranking(acme)) == (True, [9, 8, *BY_RANK])


@pytest.mark.parametrize("change", ["save", "delete"])
def test_no_cached_answer_outlives_a_write_by_code_that_logs_nothing(cosmos, acme, worker, change):
    def names():
        with acme.enter():
            return [each.name for each in Cached.objects.filter(book="A")]

    with acme.enter():
        First(name="Soup").save()
    with release(Cached):
        sweep(worker)
    assert (is_built(acme, Cached), names(), names()) == (True, ["Soup"], ["Soup"])
    with acme.enter():
        recipe = First.objects.get(book="A", number=1)
        recipe.name = "Stew"
        getattr(recipe, change)()
    assert names() == (expected := ["Stew"] if change == "save" else [])
    with release(Cached):
        sweep(worker)
    assert (is_built(acme, Cached), names()) == (True, expected)


def test_a_new_tenant_needs_no_backfill_unless_older_code_writes_to_it(make_workspace):
    with release(Wider):
        workspace = make_workspace("fresh")
    cook(workspace, Wider)
    assert is_built(workspace)
    with workspace.enter():
        First(number=8, rank=8).save()
    assert (is_built(workspace), ranking(workspace)) == (False, [8, *BY_RANK])


def test_a_new_version_rebuilds_indexes_from_upgraded_values(acme, worker):
    cook(acme)
    for cls, order in [(Wider, BY_RANK), (Second, BY_RANK[::-1]), (Wider, BY_RANK)]:
        assert ranking(acme, cls) == order
        with release(cls):
            sweep(worker)
        assert (is_built(acme, cls), ranking(acme, cls)) == (True, order)


def test_a_backfill_gives_way_to_moves_and_exports(acme, worker, tiny_steps):
    cook(acme)
    with release(Wider):
        start_due_work()
        for begin in (lambda: start_move(acme.tenant, "gold"), lambda: request_export(acme.tenant)):
            for _ in range(5):
                worker.run_one()
            begin()
            worker.run()
            assert not is_built(acme)
            start_due_work()
        worker.run()
    assert (is_built(acme), ranking(acme)) == (True, BY_RANK)


@pytest.mark.parametrize("restorer", [Wider, None])
def test_an_older_archive_is_indexed_by_the_release_that_knows_it(acme, worker, tmp_path, restorer):
    cook(acme)
    tenant_command("export", "acme", tmp_path / "old")
    with release(restorer) if restorer else nullcontext():
        tenant_command("restore", tmp_path / "old", "--as", "copy", "--owner", "new@example.com")
    copy = Workspace(Tenant.objects.get(slug="copy"), worker)
    assert (is_built(copy), ranking(copy)) == (restorer is Wider, BY_RANK)
    with release(Wider):
        sweep(worker)
    assert (is_built(copy), ranking(copy)) == (True, BY_RANK)


def test_a_record_that_cannot_be_indexed_holds_up_only_its_tenant(acme, neighbour, worker):
    cook(neighbour)
    with acme.enter():
        First(rank=10**30).save()
    with release(Wider):
        sweep(worker)
        assert (is_built(acme), is_built(neighbour)) == (False, True)
        assert "cannot be indexed" in acme.tenant.operations.get().problem
        with acme.enter():
            First.objects.get(book="A", number=1).delete()
        pass_time(hours=2)
        sweep(worker)
    assert is_built(acme)


def test_a_group_too_large_to_sort_in_time_is_refused_rather_than_cut(acme, monkeypatch):
    cook(acme)
    monkeypatch.setattr(merge, "LARGEST_READ", 2)
    assert ranking(acme) == BY_RANK
    monkeypatch.setattr(retry, "TIMEOUT", 0)
    with pytest.raises(Unavailable, match="being prepared"):
        ranking(acme)
