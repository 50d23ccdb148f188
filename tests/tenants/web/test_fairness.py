"""A workspace that is past its share of the CPU gives way to the others' requests."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from math import inf

import pytest
from cachetools import LRUCache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import RequestFactory

from storage_backends import give_way
from tenants import Tenant
from tenants.signals import work_started
from tenants.web import fairness, precedence


@pytest.fixture
def waits(configure, monkeypatch):
    """Count each wait for precedence, in a process that has served nobody yet."""
    configure(CHARGE_COSTS=True, TIER_OPTIONS={"free": {"request_burst": 10_000}})
    counted = []
    monkeypatch.setattr(fairness, "_debtors", LRUCache(10))
    monkeypatch.setattr(fairness, "_last_served", ("", -inf))
    monkeypatch.setattr(fairness, "HEADROOM", 1000)
    monkeypatch.setattr(fairness, "LATELY", 1000)
    monkeypatch.setattr(precedence, "wait", lambda: counted.append(1) or 0)
    yield counted
    fairness.end()


def books(workspace):
    response = workspace.api().get(workspace.url("api/v1/books"))
    assert response.status_code == 200


def run_into_debt(workspace):
    books(workspace)
    fairness._debtors[workspace.tenant.slug].charge(1001)


def test_only_a_workspace_past_its_share_gives_way(acme, neighbour, waits):
    run_into_debt(acme)
    books(neighbour)
    books(neighbour)
    assert waits == []
    books(acme)
    # On arrival, before each catalog statement, and after its store call.
    assert len(waits) >= 4
    waits.clear()
    books(neighbour)
    assert (waits, connection.execute_wrappers, precedence._holders) == ([], [], {})


def test_a_workspace_with_no_limits_is_given_way_to(acme, neighbour, waits):
    Tenant.objects.filter(pk=neighbour.tenant.pk).update(unlimited=True)
    run_into_debt(acme)
    books(neighbour)
    books(acme)
    assert waits


def test_a_workspace_that_is_alone_never_waits(acme, waits):
    run_into_debt(acme)
    books(acme)
    assert waits == []


def test_a_debt_lasts_a_minute_at_most(acme, waits, monkeypatch):
    monkeypatch.setattr(fairness, "LONGEST_DEBT", -1)
    run_into_debt(acme)
    assert not fairness._debtors[acme.tenant.slug].is_in_debt


def test_an_outsider_runs_up_no_debt_for_a_workspace(acme, neighbour, waits):
    books(acme)
    before = fairness._debtors[acme.tenant.slug].paid_at
    assert neighbour.api().get(acme.url("api/v1/books")).status_code == 404
    assert fairness._debtors[acme.tenant.slug].paid_at == before


def test_a_view_s_own_loop_gives_way_and_outside_a_request_nothing_does(acme, neighbour, waits):
    def compute(**kwargs):
        waits.clear()
        for _ in range(3):
            give_way()
        during.append(len(waits))

    run_into_debt(acme)
    books(neighbour)
    during = []
    work_started.connect(compute)
    books(acme)
    compute()
    assert during == [3, 0]


@pytest.mark.parametrize("is_upload", [False, True])
def test_a_large_form_is_parsed_whole_while_giving_way(neighbour, waits, is_upload):
    books(neighbour)
    text = "[é] " * 30_000
    if is_upload:
        file = SimpleUploadedFile("a.txt", text.encode())
        request = RequestFactory().post("/", {"file": file})
    else:
        form = "body=" + "%5B%C3%A9%5D+" * 30_000
        request = RequestFactory().post("/", form, "application/x-www-form-urlencoded")
    fairness.begin()
    with fairness.serving("another"):
        fairness.bill(request, 10)
        waits.clear()
        fairness.read_body(request)
    found = request.FILES["file"].read().decode() if is_upload else request.POST["body"]
    assert (found, len(waits) >= 3, sys.getprofile()) == (text, True, None)


@pytest.fixture
def holder(monkeypatch):
    """Have another thread take precedence. Yield what runs a function on that thread."""
    monkeypatch.setattr(precedence, "_holders", {})
    monkeypatch.setattr(precedence, "LASTS", 30)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(precedence.take).result()
        yield thread.submit


def test_a_wait_lasts_while_a_thread_with_precedence_computes(holder, monkeypatch):
    events, waiting = [], threading.Event()

    def is_idle_for(seconds, unless):
        waiting.set()
        unless.wait(seconds)
        return False

    def finish():
        assert waiting.wait(20)
        events.append("finished")
        precedence.drop()

    monkeypatch.setattr(precedence, "_is_idle_for", is_idle_for)
    holder(finish)
    events.append(precedence.wait())
    assert events == ["finished", precedence.TURN]


def test_a_thread_with_precedence_that_is_blocked_holds_nobody_up(holder):
    assert (precedence.wait(), len(precedence._holders)) == (precedence.TURN, 1)


def test_a_waiting_thread_is_not_starved(holder, monkeypatch):
    monkeypatch.setattr(precedence, "LASTS", 0.01)
    monkeypatch.setattr(precedence, "_is_idle_for", lambda *_: False)
    assert precedence.wait() == precedence.LONG_TURN


@pytest.mark.parametrize(("ago", "naps"), [(-60, precedence.QUEUE_POLLS), (60, 0)])
def test_a_costly_computation_waits_for_another_only_while_that_runs(monkeypatch, ago, naps):
    slept = []
    monkeypatch.setattr(precedence, "_computing", (-1, precedence.time.monotonic() - ago))
    monkeypatch.setattr(precedence.time, "sleep", slept.append)
    precedence.queue()
    assert (len(slept), precedence._computing[0]) == (naps, threading.get_ident())
